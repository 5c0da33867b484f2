//! Giving each feature the training set's zero mean and unit deviation.

use protlens_kernels::Isa;
use rayon::prelude::*;

use crate::tensor::{Tensor, dot};

/// `(x - mean)·scale`, as the two rows of one tensor. A constant feature becomes zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Standardiser(pub(crate) Tensor);

impl Standardiser {
    /// Measures the columns of `x`.
    pub fn fit(x: &Tensor) -> Self {
        let (isa, width, count) = (Isa::active(), x.cols(), x.rows() as f64);
        let (mut mean, mut variance) = (vec![0.0; width], vec![0.0; width]);
        x.chunks(width).for_each(|row| isa.zip(&mut mean, [row], |mean, [x]| *mean += f64::from(x)));
        let mean = Tensor::from_fn([width], |j| (mean[j] / count) as f32);
        x.chunks(width).for_each(|row| {
            isa.zip(&mut variance, [row, &mean], |sum, [x, mean]| *sum += f64::from(x - mean).powi(2))
        });
        let scale = |j: usize| {
            Some((variance[j] / count).sqrt() as f32)
                .filter(|&deviation| deviation > 1e-6 * mean[j].abs() + 1e-20)
                .map_or(0.0, f32::recip)
        };
        Self(Tensor::stack(&[mean.clone(), Tensor::from_fn([width], scale)]))
    }

    /// Standardises rows of the same width.
    pub fn apply(&self, mut x: Tensor) -> Tensor {
        x.par_chunks_mut(self.0.cols()).for_each(|row| self.apply_to(row));
        x
    }

    /// The same, on this thread.
    pub(crate) fn apply_serial(&self, mut x: Tensor) -> Tensor {
        x.chunks_mut(self.0.cols()).for_each(|row| self.apply_to(row));
        x
    }

    /// Takes the factors of standardised rows to those of the rows, and returns the share of the means.
    pub(crate) fn reverse(&self, factors: &mut [f32]) -> f64 {
        let share = |row: &mut [f32]| {
            Isa::active().zip(row, [self.0.row(1)], |factor, [scale]| *factor *= scale);
            -dot(row, self.0.row(0))
        };
        factors.chunks_mut(self.0.cols()).map(share).sum()
    }

    fn apply_to(&self, row: &mut [f32]) {
        Isa::active().zip(row, [self.0.row(0), self.0.row(1)], |x, [mean, scale]| *x = (*x - mean) * scale);
    }
}
