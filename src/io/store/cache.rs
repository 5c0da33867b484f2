//! The store that all runs share, within a cap on its size.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use super::{EXTENSION, Store, files_in, resumable};
use crate::embed::Embedder;
use crate::io::{InFile, user_cache, variable};
use crate::{Error, Result};

const DEFAULT_GIGABYTES: f64 = 10.0;

/// A [`Store`] and the checkpoints of long jobs. When it outgrows its cap, it drops the files that were used
/// longest ago.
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
        (self.files().flat_map(|file| file.metadata()).map(|file| file.len()).sum(), self.cap)
    }

    pub(in crate::io) fn store<'a>(&self, embedder: &'a Embedder, weights: &str) -> Result<Store<'a>> {
        self.create()?;
        Store::open(&self.folder, embedder, weights)
    }

    pub(super) fn create(&self) -> Result<()> {
        fs::create_dir_all(&self.folder)
            .in_file(&self.folder)
            .map_err(|error| error.at("the cache (see --no-cache)"))
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        files_in(&self.folder, &[EXTENSION, resumable::EXTENSION])
    }

    /// A run that has a dropped log open keeps reading it.
    pub(in crate::io) fn trim(&self) {
        let described =
            |log: PathBuf| log.metadata().ok().map(|file| (Reverse(file.modified().ok()), file.len(), log));
        let (mut logs, mut kept) = (Vec::from_iter(self.files().filter_map(described)), 0);
        logs.sort();
        for (_, size, log) in logs {
            if kept + size <= self.cap { kept += size } else { _ = fs::remove_file(log) }
        }
    }
}
