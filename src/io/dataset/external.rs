//! Other tools' embeddings, matched to proteins by id.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::error::ensure;
use crate::ids::{Index, UniqueNames};
use crate::io::embeddings::Joined;
use crate::io::store::StoredResidues;
use crate::linalg::{Source, Sources, columns};
use crate::protein::Protein;
use crate::tensor::Tensor;

pub(super) struct External {
    joined: Joined,
    index: Index,
    /// The fingerprint of the sequence that each place has stood for.
    sequences: HashMap<usize, u64>,
}

impl External {
    pub(super) fn new(joined: Joined) -> Result<Self> {
        ensure!(joined.has_ids(), "the embedding files have no ids, so they cannot be matched to proteins");
        let index = Index::new((0..joined.count()).map(|place| joined.label(place)));
        Ok(Self { joined, index, sequences: HashMap::new() })
    }

    pub(super) fn sources(&self) -> &[Source] {
        self.joined.sources()
    }

    /// Its own proteins. A repeated id becomes `ID (2)`, and from now on each id finds only its own row.
    pub(super) fn proteins(&mut self) -> Vec<Protein> {
        let mut names = UniqueNames::default();
        let ids =
            Vec::from_iter((0..self.joined.count()).map(|place| names.claim(&self.joined.label(place))));
        self.index = Index::new(&ids);
        ids.into_iter().map(|id| Protein { id, ..Protein::default() }).collect()
    }

    /// A matrix for each source, with zeros for the proteins that the files lack.
    pub(super) fn means(&mut self, proteins: &[&Protein]) -> Result<Vec<Tensor>> {
        let (columns, (rows, places)): (_, (Vec<_>, Vec<_>)) =
            (columns(self.sources()), self.find(proteins)?.into_iter().unzip());
        let mut found = Tensor::scratch([rows.len(), columns.last().map_or(0, |last| last.end)]);
        self.joined.read_rows(&places, found.matrix_mut())?;
        if columns.len() == 1 && rows.len() == proteins.len() {
            return Ok(vec![found]);
        }
        let source = |columns: Range<usize>| {
            let mut matrix = Tensor::zeros([proteins.len(), columns.len()]);
            rows.iter()
                .enumerate()
                .for_each(|(i, &row)| matrix.row_mut(row).copy_from_slice(&found.row(i)[columns.clone()]));
            matrix
        };
        Ok(columns.into_par_iter().map(source).collect())
    }

    /// Copies the residues to temporary files, which are smaller and quicker to read.
    pub(super) fn residues(&mut self, proteins: &[&Protein]) -> Result<Vec<StoredResidues>> {
        let stored =
            self.sources().iter().map(|source| StoredResidues::temporary(source.width, proteins.len()));
        let mut stored = stored.collect::<Result<Vec<_>>>()?;
        for (row, place) in self.find(proteins)? {
            stored
                .iter_mut()
                .zip(self.joined.read_residues(place)?)
                .try_for_each(|(stored, residues)| stored.put(row, &residues))?;
        }
        Ok(stored)
    }

    /// The row and the place of each of `proteins` that the files have.
    pub(super) fn find(&mut self, proteins: &[&Protein]) -> Result<Vec<(usize, usize)>> {
        let mut found = Vec::new();
        for (row, Protein { id, sequence, .. }) in proteins.iter().enumerate() {
            let places @ &[place, ..] = self.index.find(id) else { continue };
            let is_same =
                sequence.fingerprint().is_none_or(|own| *self.sequences.entry(place).or_insert(own) == own);
            ensure!(
                is_same,
                "two different sequences are called {id}, so -x cannot tell their embeddings apart"
            );
            if places.len() > 1 {
                self.joined.check_alike(id, places)?;
            }
            found.push((row, place));
        }
        Ok(found)
    }
}
