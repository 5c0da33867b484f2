//! Embeddings on disk, so that none is computed twice.
//!
//! A store is a folder with one log for each kind of embedding. A log's name is a hash of everything that
//! changes the numbers, and within it a protein is found by the hash of its residues. A run may be killed at
//! any moment, and several may share one store.

mod cache;
mod log;

use std::borrow::Borrow;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

pub use cache::Cache;
use log::Log;
use protlens_kernels::Isa;

use super::{InFile, digest};
use crate::embed::{Embedder, NUMERICS_VERSION};
use crate::protein::Sequence;
use crate::tensor::Tensor;
use crate::{Error, Progress, Result};

const EXTENSION: &str = "embeddings";

/// Names a sequence in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key([u8; 16]);

/// One embedder's view of a store.
pub struct Store<'a> {
    /// `None` for a temporary one.
    folder: Option<PathBuf>,
    embedder: &'a Embedder,
    /// One for each of its layers.
    logs: Vec<Log>,
}

impl<'a> Store<'a> {
    /// Opens or creates the store in `folder`. `weights` is the embedder's [`hash`](super::checkpoint::Checkpoint::hash).
    ///
    /// # Errors
    /// If the folder cannot be made or read. Its parent must exist.
    pub fn open(folder: &Path, embedder: &'a Embedder, weights: &str) -> Result<Self> {
        fs::create_dir(folder)
            .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
            .in_file(folder)?;
        let (settings, window, isa) = (embedder.settings(), embedder.window().unwrap_or(0), Isa::active());
        let (precision, per_residue) = (settings.precision, settings.per_residue);
        let open = |layer: &usize| {
            let kind =
                format!("{weights} {layer} {precision} {per_residue} {window} {isa} {NUMERICS_VERSION}");
            Log::open(
                &folder.join(digest::hex(&digest::sha256(kind.as_bytes())[..16])).with_extension(EXTENSION),
            )
        };
        Ok(Self {
            folder: Some(folder.into()),
            embedder,
            logs: embedder.layers().iter().map(open).collect::<Result<_>>()?,
        })
    }

    /// A store without a name, which vanishes with this process however that ends.
    ///
    /// # Errors
    /// If no temporary file can be made.
    pub fn temporary(embedder: &'a Embedder) -> Result<Self> {
        Ok(Self {
            folder: None,
            embedder,
            logs: embedder.layers().iter().map(|_| Log::temporary()).collect::<Result<_>>()?,
        })
    }

    /// The key of `sequence`. It hashes the residues that are embedded, and so covers the length limit.
    pub fn key(&self, sequence: &Sequence) -> Key {
        Key(*digest::sha256(self.embedder.residues(sequence)).first_chunk().expect("a hash has 32 bytes"))
    }

    /// The number of rows stored under `key`, if every layer is there.
    pub fn rows(&self, key: Key) -> Option<usize> {
        self.logs.iter().try_fold(0, |_, log| Some(log.count(key)? / self.embedder.width()))
    }

    /// The residues that [`Store::fill`] would embed.
    ///
    /// # Errors
    /// The first among `sequences`.
    pub fn residues_left(
        &self,
        mut sequences: impl Iterator<Item = Result<impl Borrow<Sequence>>>,
    ) -> Result<u64> {
        let mut seen = HashSet::new();
        sequences.try_fold(0, |total, sequence| {
            let sequence = sequence?;
            let is_new = self.new_key(sequence.borrow(), &mut seen).is_some();
            Ok(total + if is_new { self.embedder.residues(sequence.borrow()).len() as u64 } else { 0 })
        })
    }

    /// The key of `sequence`, if it is neither stored nor `seen` already.
    fn new_key(&self, sequence: &Sequence, seen: &mut HashSet<Key>) -> Option<Key> {
        Some(self.key(sequence)).filter(|&key| self.rows(key).is_none() && seen.insert(key))
    }

    /// Embeds those of `sequences` that are not stored yet, each once, and returns how many that was.
    ///
    /// # Errors
    /// Those of the embedder and of the disk. What was finished stays in the store.
    pub fn fill(&mut self, sequences: &[Sequence], progress: &dyn Progress) -> Result<usize> {
        let mut seen = HashSet::new();
        let (keys, missing): (Vec<Key>, Vec<&Sequence>) = sequences
            .iter()
            .filter_map(|sequence| Some((self.new_key(sequence, &mut seen)?, sequence)))
            .unzip();
        self.embedder.embed_each(&missing, progress, |i, layers| {
            self.logs.iter_mut().zip(&layers).try_for_each(|(log, values)| log.put(keys[i], values))
        })?;
        Ok(missing.len())
    }

    /// The embedding under `key`, as [`Embedder::embed`] gives it.
    ///
    /// # Errors
    /// If it is not stored, or cannot be read.
    pub fn get(&self, key: Key) -> Result<Vec<Tensor>> {
        let (width, per_residue) = (self.embedder.width(), self.embedder.settings().per_residue);
        let layer = |log: &Log| {
            let values =
                log.get(key)?.ok_or_else(|| Error::invalid("an embedding is missing from the store"))?;
            let rows = values.len() / width;
            Ok(if per_residue { values.reshape([rows, width]) } else { values })
        };
        self.logs.iter().map(layer).collect()
    }

    /// Whether it holds no work, of this embedder or any other.
    pub fn is_empty(&self) -> bool {
        self.files().all(|log| log.metadata().is_ok_and(|log| log.len() == 0))
    }

    /// Deletes the store as far as it can, with every embedder's part of it. Other files in its folder stay.
    pub fn remove(mut self) {
        self.logs.clear();
        // Another run may be removing it too, and nothing is lost if some of it stays.
        self.files().for_each(|log| _ = fs::remove_file(log));
        self.folder.into_iter().for_each(|folder| _ = fs::remove_dir(folder));
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.folder.iter().flat_map(|folder| logs_in(folder))
    }
}

fn logs_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
}
