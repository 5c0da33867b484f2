//! The steps before a head, fitted on one training set.

use super::data::Features;
use crate::fuse::{self, Fusion};
use crate::heads::{Inputs, Standardiser};
use crate::linalg::{InMemory, Rows};
use crate::tensor::Tensor;
use crate::{Result, Silent};

/// Fusion, then standardisation.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Preparation {
    pub(super) fusion: Fusion,
    pub(super) standardiser: Standardiser,
}

pub(super) fn with_rows<T>(features: &Features, job: impl FnOnce(&mut Rows<'_>) -> Result<T>) -> Result<T> {
    job(&mut Rows::new(&mut InMemory::new(features.matrices.iter().map(Tensor::matrix))?, &Silent))
}

impl Preparation {
    /// Also returns the prepared training proteins.
    pub(super) fn fit(features: &Features, recipe: fuse::Recipe) -> Result<(Self, Inputs)> {
        let fusion = with_rows(features, |rows| Fusion::fit(rows, recipe))?;
        let fused = with_rows(features, |rows| fusion.apply(rows))?;
        let standardiser = Standardiser::fit(&fused);
        let inputs = Inputs { rows: standardiser.apply(fused), residues: features.residues.clone() };
        Ok((Self { fusion, standardiser }, inputs))
    }

    pub(super) fn apply(&self, features: &Features) -> Result<Inputs> {
        let rows = self.standardiser.apply(with_rows(features, |rows| self.fusion.apply(rows))?);
        Ok(Inputs { rows, residues: features.residues.clone() })
    }
}
