//! Per-residue embeddings, which are too many for memory and are read as they are needed.

use std::fmt;
use std::sync::Arc;

use crate::Result;
use crate::tensor::Tensor;

/// Where the residues of some proteins are kept. It is read from many threads.
pub trait ResidueStore: Send + Sync {
    /// `[residues, width]`. Every source that has the protein must give it as many rows; one that lacks it gives none.
    ///
    /// # Errors
    /// Whatever keeps it from being read.
    fn read(&self, source: usize, protein: usize) -> Result<Tensor>;
}

/// In memory: for each source, a matrix for each protein.
impl ResidueStore for Vec<Vec<Tensor>> {
    fn read(&self, source: usize, protein: usize) -> Result<Tensor> {
        Ok(self[source][protein].clone())
    }
}

/// Some sources and proteins of a [`ResidueStore`].
#[derive(Clone)]
pub struct Residues {
    store: Arc<dyn ResidueStore>,
    /// Each one's place in the store, and its width.
    sources: Vec<(usize, usize)>,
    proteins: Vec<usize>,
}

impl Residues {
    /// All of a store, which has sources of these `widths` for `count` proteins.
    pub fn new(store: Arc<dyn ResidueStore>, widths: impl IntoIterator<Item = usize>, count: usize) -> Self {
        Self { store, sources: widths.into_iter().enumerate().collect(), proteins: (0..count).collect() }
    }

    /// These `rows` of these `sources`.
    pub fn select(&self, sources: &[usize], rows: &[usize]) -> Self {
        Self {
            store: Arc::clone(&self.store),
            sources: sources.iter().map(|&i| self.sources[i]).collect(),
            proteins: rows.iter().map(|&i| self.proteins[i]).collect(),
        }
    }

    pub(super) fn widths(&self) -> Vec<usize> {
        self.sources.iter().map(|source| source.1).collect()
    }

    /// One protein's matrix in each source. If any lacks it, each is one row of zeros.
    pub(crate) fn read(&self, row: usize) -> Result<Vec<Tensor>> {
        let read = |&(source, _): &(usize, usize)| self.store.read(source, self.proteins[row]);
        let matrices = self.sources.iter().map(read).collect::<Result<Vec<_>>>()?;
        let is_whole = matrices.iter().all(|matrix| matrix.rows() > 0);
        Ok(if is_whole {
            matrices
        } else {
            self.widths().into_iter().map(|width| Tensor::zeros([1, width])).collect()
        })
    }
}

impl fmt::Debug for Residues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "residues of {} proteins in {} sources", self.proteins.len(), self.sources.len())
    }
}

/// What heads read of some proteins.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// A row of standardised features for each.
    pub rows: Tensor,
    /// Their residues, for a head that [reads those](super::Head::reads_residues).
    pub residues: Option<Residues>,
}

impl From<Tensor> for Inputs {
    fn from(rows: Tensor) -> Self {
        Self { rows, residues: None }
    }
}
