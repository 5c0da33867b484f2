//! Checkpoints as safetensors files in the cache.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Cache;
use crate::io::safetensors::{self, Index};
use crate::io::{Output, variable};
use crate::tensor::{NamedTensors, Tensor};
use crate::{Checkpoints, Error, Progress, Result};

pub(super) const EXTENSION: &str = "checkpoint";
const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);
/// Work goes on for at least this many times as long as its last checkpoint took to write.
const WORK_PER_SAVE: u32 = 50;

/// A [`Progress`] that lets a stopped job go on from its last checkpoint, when it is run again as it was.
pub struct Resumable<'a> {
    cache: Cache,
    progress: &'a dyn Progress,
    interval: Duration,
    state: Mutex<State>,
}

struct State {
    saved: Instant,
    wait: Duration,
    /// The keys that [`Resumable::finish`] removes.
    unfinished: HashSet<u64>,
}

impl<'a> Resumable<'a> {
    /// Reports to `progress`, and saves in `cache` every `PROTLENS_CHECKPOINT_SECONDS`: by default 60.
    ///
    /// # Errors
    /// If that is not a whole number.
    pub fn new(cache: Cache, progress: &'a dyn Progress) -> Result<Self> {
        let interval = variable("PROTLENS_CHECKPOINT_SECONDS")
            .map_or(Ok(DEFAULT_INTERVAL), |text| text.parse().map(Duration::from_secs));
        let interval =
            interval.map_err(|_| Error::invalid("PROTLENS_CHECKPOINT_SECONDS is not a whole number"))?;
        let state = State { saved: Instant::now(), wait: interval, unfinished: HashSet::new() };
        Ok(Self { cache, progress, interval, state: state.into() })
    }

    /// Removes the unfinished work, once the job's result is safe.
    pub fn finish(self) {
        self.state().unfinished.iter().for_each(|&key| _ = fs::remove_file(self.path(key)));
        self.cache.trim();
    }

    fn path(&self, key: u64) -> PathBuf {
        self.cache.folder().join(format!("{key:016x}.{EXTENSION}"))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Resumable<'_> {
    fn start(&self, stage: &str, total: u64) {
        self.progress.start(stage, total);
    }

    fn advance(&self, units: u64) -> Result<()> {
        self.progress.advance(units)
    }

    fn resumed(&self, work: &str) {
        self.progress.resumed(work);
    }

    fn checkpoints(&self) -> Option<&dyn Checkpoints> {
        Some(self)
    }
}

impl Checkpoints for Resumable<'_> {
    fn load(&self, key: u64) -> Option<NamedTensors> {
        let file = File::open(self.path(key)).ok()?;
        Index::read(&file).and_then(|index| index.tensors(&file)).ok()
    }

    fn resume(&self, key: u64) -> Option<NamedTensors> {
        self.load(key).inspect(|_| _ = self.state().unfinished.insert(key))
    }

    fn is_due(&self) -> bool {
        let state = self.state();
        state.saved.elapsed() >= state.wait
    }

    fn save(&self, key: u64, tensors: &[(String, &Tensor)]) -> Result<()> {
        let started = Instant::now();
        self.keep(key, tensors)?;
        let mut state = self.state();
        (state.saved, state.wait) = (Instant::now(), self.interval.max(WORK_PER_SAVE * started.elapsed()));
        state.unfinished.insert(key);
        Ok(())
    }

    fn keep(&self, key: u64, tensors: &[(String, &Tensor)]) -> Result<()> {
        self.cache.create()?;
        safetensors::write(
            tensors.iter().map(|(name, tensor)| (name.as_str(), *tensor)),
            None,
            Output::create(&self.path(key))?,
        )
    }
}
