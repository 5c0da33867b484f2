//! How long jobs report, and how they are stopped.

use crate::Result;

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
}

/// Reports nothing and never stops the job.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {}
