//! Embeddings on disk, so that none is computed twice.
//!
//! A store is a folder with one log for each kind of embedding. A log's name is a hash of everything that
//! changes the numbers, and within it a protein is found by the hash of its residues. A run may be killed at
//! any moment, and several may share one store.

mod cache;
mod log;
mod residues;
mod resumable;

use std::borrow::Borrow;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

pub use cache::Cache;
use log::Log;
use protlens_kernels::Isa;
pub(super) use residues::StoredResidues;
pub use resumable::Resumable;

use super::floats::Float;
use super::{InFile, digest};
use crate::embed::{Embedder, NUMERICS_VERSION};
use crate::protein::Sequence;
use crate::tensor::Tensor;
use crate::{Error, Progress, Result};

const EXTENSION: &str = "embeddings";
/// Per-residue values that may be under way at once.
const CHUNK_VALUES: usize = 32 << 20;

/// Names a sequence in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key([u8; 16]);

/// One embedder's view of a store.
pub struct Store<'a> {
    /// `None` for a temporary one.
    folder: Option<PathBuf>,
    embedder: &'a Embedder,
    weights: String,
    /// One for each of its layers.
    logs: Vec<Log>,
    /// As many again, if residues are kept beside the means.
    halves: Vec<Log>,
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
        Self::new(Some(folder.into()), embedder, weights)
    }

    /// A store without a name, which vanishes with this process however that ends.
    ///
    /// # Errors
    /// If no temporary file can be made.
    pub fn temporary(embedder: &'a Embedder) -> Result<Self> {
        Self::new(None, embedder, "")
    }

    fn new(folder: Option<PathBuf>, embedder: &'a Embedder, weights: &str) -> Result<Self> {
        let empty = Self { folder, embedder, weights: weights.into(), logs: Vec::new(), halves: Vec::new() };
        Ok(Self { logs: empty.open_logs(embedder.settings().per_residue, Float::F32)?, ..empty })
    }

    /// Makes it keep each residue too, in `f16`.
    pub(super) fn with_residues(self) -> Result<Self> {
        Ok(Self { halves: self.open_logs(true, Float::F16)?, ..self })
    }

    /// What [`Store::with_residues`] kept of `sequences`, in each layer.
    pub(super) fn into_residues(
        self,
        sequences: &[Sequence],
    ) -> impl Iterator<Item = StoredResidues> + use<> {
        let (width, keys) =
            (self.embedder.width(), Vec::from_iter(sequences.iter().map(|sequence| self.key(sequence))));
        self.halves.into_iter().map(move |log| StoredResidues { log, width, keys: keys.clone() })
    }

    fn open_logs(&self, per_residue: bool, float: Float) -> Result<Vec<Log>> {
        let Self { folder, embedder, weights, .. } = self;
        let (precision, window, isa) =
            (embedder.settings().precision, embedder.window().unwrap_or(0), Isa::active());
        let open = |layer: &usize| {
            let Some(folder) = folder else { return Log::temporary(float) };
            let kind = format!(
                "{weights} {layer} {precision} {per_residue} {float:?} {window} {isa} {NUMERICS_VERSION}"
            );
            Log::open(
                &folder.join(digest::hex(&digest::sha256(kind.as_bytes())[..16])).with_extension(EXTENSION),
                float,
            )
        };
        embedder.layers().iter().map(open).collect()
    }

    /// The key of `sequence`. It hashes the residues that are embedded, and so covers the length limit.
    pub fn key(&self, sequence: &Sequence) -> Key {
        Key(*digest::sha256(self.embedder.residues(sequence)).first_chunk().expect("a hash has 32 bytes"))
    }

    /// The number of rows stored under `key`, if every layer is there.
    pub fn rows(&self, key: Key) -> Option<usize> {
        self.halves
            .iter()
            .chain(&self.logs)
            .try_fold(0, |_, log| Some(log.count(key)? / self.embedder.width()))
    }

    /// The residues that [`Store::fill`] would embed.
    ///
    /// # Errors
    /// The first among `sequences`.
    pub(crate) fn residues_left(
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
        let (embedder, mut seen) = (self.embedder, HashSet::new());
        let mut missing = Vec::from_iter(
            sequences.iter().filter_map(|sequence| Some((self.new_key(sequence, &mut seen)?, sequence))),
        );
        let (per_residue, mut most) = (embedder.settings().per_residue, usize::MAX);
        let needs_residues = per_residue || !self.halves.is_empty();
        if needs_residues {
            // Proteins of like length keep the rows of a recurrent model full.
            missing.sort_by_key(|(_, sequence)| sequence.len());
            most = CHUNK_VALUES / (embedder.width() * self.logs.len());
        }
        let mut residues = 0;
        let same_chunk = |(_, sequence): &(Key, &Sequence), _: &_| {
            residues = if residues + sequence.len() > most { 0 } else { residues + sequence.len() + 1 };
            residues > 0
        };
        for chunk in missing.chunk_by(same_chunk) {
            embedder.run(
                &Vec::from_iter(chunk.iter().map(|missing| missing.1)),
                needs_residues,
                progress,
                |i, found| {
                    let own =
                        self.logs.iter_mut().zip(if per_residue { &found.residues } else { &found.means });
                    let mut lacking = own
                        .chain(self.halves.iter_mut().zip(&found.residues))
                        .filter(|(log, _)| log.count(chunk[i].0).is_none());
                    lacking.try_for_each(|(log, values)| log.put(chunk[i].0, values))
                },
            )?;
        }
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
        self.folder.iter().flat_map(|folder| files_in(folder, &[EXTENSION]))
    }
}

fn files_in(folder: &Path, extensions: &'static [&str]) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| {
        path.extension().is_some_and(|own| extensions.iter().any(|&extension| own == extension))
    })
}
