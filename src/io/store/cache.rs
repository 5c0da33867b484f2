//! The store that all runs share, within a cap on its size.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Store, logs_in};
use crate::embed::Embedder;
use crate::io::{InFile, user_cache, variable};
use crate::protein::Sequence;
use crate::tensor::Tensor;
use crate::{Error, Progress, Result};

const DEFAULT_GIGABYTES: f64 = 10.0;

/// A [`Store`] that drops the embedders' layers that were used longest ago when it outgrows its cap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    folder: PathBuf,
    cap: u64,
}

impl Cache {
    /// The one that `PROTLENS_CACHE` and `PROTLENS_CACHE_GB` describe: by default 10 GB in `~/.cache/protlens`.
    ///
    /// # Errors
    /// If the cap is not a number, or there is no folder to use.
    pub fn from_env() -> Result<Self> {
        let folder =
            variable("PROTLENS_CACHE").map(PathBuf::from).or_else(|| Some(user_cache()?.join("protlens")));
        let folder = folder.ok_or_else(|| {
            Error::invalid("there is no home folder for the cache; set PROTLENS_CACHE, or give --no-cache")
        })?;
        let gigabytes = variable("PROTLENS_CACHE_GB").map_or(Ok(DEFAULT_GIGABYTES), |text| text.parse());
        Ok(Self {
            folder,
            cap: (1e9 * gigabytes.map_err(|_| Error::invalid("PROTLENS_CACHE_GB is not a number"))?) as u64,
        })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its size and its cap, in bytes.
    pub fn bytes(&self) -> (u64, u64) {
        (logs_in(&self.folder).flat_map(|log| log.metadata()).map(|log| log.len()).sum(), self.cap)
    }

    /// Hands each sequence's index and embedding to `deliver`, and computes only those that are not cached.
    pub(in crate::io) fn embed(
        &self,
        embedder: &Embedder,
        weights: &str,
        sequences: &[Sequence],
        progress: &dyn Progress,
        mut deliver: impl FnMut(usize, &[Tensor]),
    ) -> Result<()> {
        fs::create_dir_all(&self.folder)
            .in_file(&self.folder)
            .map_err(|error| error.at("the cache (see --no-cache)"))?;
        let mut store = Store::open(&self.folder, embedder, weights)?;
        progress.start("embedding residues", store.residues_left(sequences.iter().map(Ok))?);
        store.fill(sequences, progress)?;
        for (i, sequence) in sequences.iter().enumerate() {
            deliver(i, &store.get(store.key(sequence))?);
        }
        drop(store);
        self.trim();
        Ok(())
    }

    /// A run that has a dropped log open keeps reading it.
    fn trim(&self) {
        let described =
            |log: PathBuf| log.metadata().ok().map(|file| (Reverse(file.modified().ok()), file.len(), log));
        let (mut logs, mut kept) = (Vec::from_iter(logs_in(&self.folder).filter_map(described)), 0);
        logs.sort();
        for (_, size, log) in logs {
            if kept + size <= self.cap { kept += size } else { _ = fs::remove_file(log) }
        }
    }
}
