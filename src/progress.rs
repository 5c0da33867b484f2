//! How long jobs report, and how they are stopped.

use crate::{Checkpoints, Result};

/// Follows a long job. It may be called from any thread.
pub trait Progress: Sync {
    /// A stage of `total` units begins.
    fn start(&self, _stage: &str, _total: u64) {}

    /// `units` more are done.
    ///
    /// # Errors
    /// Return one, such as [`Error::Cancelled`](crate::Error::Cancelled), to stop the job with it.
    fn advance(&self, _units: u64) -> Result<()> {
        Ok(())
    }

    /// This much of the work came from a checkpoint.
    fn resumed(&self, _work: &str) {}

    /// Where the job may keep its work, to resume from.
    fn checkpoints(&self) -> Option<&dyn Checkpoints> {
        None
    }
}

/// Reports nothing and never stops the job.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {}

/// One part of a larger job. The part's name comes before that of each of its stages.
pub(crate) struct Within<'a> {
    whole: &'a dyn Progress,
    name: String,
}

impl<'a> Within<'a> {
    pub(crate) fn new(whole: &'a dyn Progress, name: String) -> Self {
        whole.start(&name, 0);
        Self { whole, name }
    }
}

impl Progress for Within<'_> {
    fn start(&self, stage: &str, total: u64) {
        self.whole.start(&format!("{}, {stage}", self.name), total);
    }

    fn advance(&self, units: u64) -> Result<()> {
        self.whole.advance(units)
    }

    fn resumed(&self, work: &str) {
        self.whole.resumed(work);
    }

    fn checkpoints(&self) -> Option<&dyn Checkpoints> {
        self.whole.checkpoints()
    }
}
