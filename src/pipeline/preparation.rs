//! The steps before a head, fitted on one training set.

use super::data::Features;
use crate::fuse::{self, Fusion};
use crate::heads::Standardiser;
use crate::linalg::{InMemory, Rows};
use crate::tensor::Tensor;
use crate::{Result, Silent};

/// Fusion, then standardisation.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Preparation {
    pub(super) fusion: Fusion,
    pub(super) standardiser: Standardiser,
}

fn with_rows<T>(features: &Features, job: impl FnOnce(&mut Rows<'_>) -> Result<T>) -> Result<T> {
    job(&mut Rows::new(&mut InMemory::new(features.matrices.iter().map(Tensor::matrix))?, &Silent))
}

impl Preparation {
    /// Also returns the prepared training rows.
    pub(super) fn fit(features: &Features, recipe: fuse::Recipe) -> Result<(Self, Tensor)> {
        let fusion = with_rows(features, |rows| Fusion::fit(rows, recipe))?;
        let fused = with_rows(features, |rows| fusion.apply(rows))?;
        let standardiser = Standardiser::fit(&fused);
        let x = standardiser.apply(fused);
        Ok((Self { fusion, standardiser }, x))
    }

    pub(super) fn apply(&self, features: &Features) -> Result<Tensor> {
        Ok(self.standardiser.apply(with_rows(features, |rows| self.fusion.apply(rows))?))
    }
}
