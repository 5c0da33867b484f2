//! Residues in `f16` on disk, for the heads that read them at every epoch.

use std::sync::Arc;

use super::Key;
use super::log::Log;
use crate::Result;
use crate::error::ensure;
use crate::heads::{ResidueStore, Residues};
use crate::io::floats::Float;
use crate::linalg::Source;
use crate::protein::Protein;
use crate::tensor::Tensor;

/// One source's residues of some proteins.
pub(in crate::io) struct StoredResidues {
    pub(super) log: Log,
    pub(super) width: usize,
    /// Of each protein.
    pub(super) keys: Vec<Key>,
}

impl StoredResidues {
    /// Room for `count` proteins in a temporary file.
    pub(in crate::io) fn temporary(width: usize, count: usize) -> Result<Self> {
        let keys = (0..count as u128).map(|protein| Key(protein.to_le_bytes())).collect();
        Ok(Self { log: Log::temporary(Float::F16)?, width, keys })
    }

    pub(in crate::io) fn put(&mut self, protein: usize, residues: &Tensor) -> Result<()> {
        self.log.put(self.keys[protein], residues)
    }

    fn rows(&self, protein: usize) -> usize {
        self.log.count(self.keys[protein]).unwrap_or(0) / self.width
    }

    /// Joins one for each of `sources`, which must agree on the length of each of `proteins`.
    pub(in crate::io) fn join(
        stored: Vec<Self>,
        sources: &[Source],
        proteins: &[&Protein],
    ) -> Result<Residues> {
        for (row, protein) in proteins.iter().enumerate() {
            let mut lengths =
                stored.iter().map(|own| own.rows(row)).zip(sources).filter(|(rows, _)| *rows > 0);
            let Some((length, first)) = lengths.next() else { continue };
            for (rows, source) in lengths {
                ensure!(
                    rows == length,
                    "{} has {length} rows in {} and {rows} in {}; each source needs one for each residue, and none for a start or an end token",
                    protein.id,
                    first.name,
                    source.name
                );
            }
        }
        Ok(Residues::new(Arc::new(stored), sources.iter().map(|source| source.width), proteins.len()))
    }
}

impl ResidueStore for Vec<StoredResidues> {
    fn read(&self, source: usize, protein: usize) -> Result<Tensor> {
        let own = &self[source];
        let values = own.log.get(own.keys[protein])?.unwrap_or_else(|| Tensor::zeros([0]));
        Ok(values.reshape([own.rows(protein), own.width]))
    }
}
