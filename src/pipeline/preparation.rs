//! The steps before a head, fitted on one training set.

use protlens_kernels::Isa;

use super::data::Features;
use crate::fuse::{self, Fusion};
use crate::heads::Inputs;
use crate::linalg::{InMemory, Rows, Standardiser};
use crate::tensor::{Tensor, dot};
use crate::{Result, Silent};

/// Fusion, then standardisation.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Preparation {
    pub(super) fusion: Fusion,
    pub(super) standardiser: Standardiser,
    /// The mean of the training proteins' unit rows, source after source. Explanations start from it.
    pub(super) centre: Tensor,
}

pub(super) fn with_rows<T>(features: &Features, job: impl FnOnce(&mut Rows<'_>) -> Result<T>) -> Result<T> {
    job(&mut Rows::new(&mut InMemory::new(features.matrices.iter().map(Tensor::matrix))?, &Silent))
}

fn mean_direction(rows: &Tensor) -> Vec<f32> {
    let mut mean = vec![0.0; rows.cols()];
    for row in rows.chunks(rows.cols()) {
        let weight = 1.0 / (rows.rows() as f64 * dot(row, row).sqrt().max(1e-30));
        Isa::active().zip(&mut mean, [row], |mean, [x]| *mean += weight * f64::from(x));
    }
    mean.into_iter().map(|mean| mean as f32).collect()
}

impl Preparation {
    /// Also returns the prepared training proteins.
    pub(super) fn fit(features: &Features, recipe: fuse::Recipe) -> Result<(Self, Inputs)> {
        let fusion = with_rows(features, |rows| Fusion::fit(rows, recipe))?;
        let fused = with_rows(features, |rows| fusion.apply(rows))?;
        let standardiser = Standardiser::fit(&fused);
        let inputs = Inputs { rows: standardiser.apply(fused), residues: features.residues.clone() };
        let centre = Vec::from_iter(features.matrices.iter().flat_map(mean_direction));
        Ok((Self { fusion, standardiser, centre: Tensor::from_slice([centre.len()], &centre) }, inputs))
    }

    pub(super) fn apply(&self, features: &Features) -> Result<Inputs> {
        let rows = self.standardiser.apply(with_rows(features, |rows| self.fusion.apply(rows))?);
        Ok(Inputs { rows, residues: features.residues.clone() })
    }
}
