//! Eigenvalues and eigenvectors of symmetric matrices.

mod ql;
mod tridiagonal;

use crate::Result;
use crate::error::ensure;
use crate::tensor::{self, Real, Tensor};

/// `A = Σ valueᵢ·vectorᵢᵀ·vectorᵢ`.
#[derive(Clone, Debug, PartialEq)]
pub struct Eigen<T: Real = f64> {
    /// Largest first.
    pub values: Vec<f64>,
    /// One unit row for each value.
    pub vectors: Tensor<T>,
}

impl<T: Real> Eigen<T> {
    /// All of them, by reduction to tridiagonal form and the QL algorithm.
    ///
    /// # Errors
    /// If `a` holds NaN or infinity.
    pub fn new(mut a: Tensor<T>) -> Result<Self> {
        let largest = (0..a.rows())
            .flat_map(|i| &a.row(i)[i..])
            .map(|&x| x.into().abs())
            .max_by(f64::total_cmp)
            .unwrap_or(0.0);
        ensure!(largest.is_finite(), "a matrix with NaN or infinity has no eigenvalues");
        // At unit scale no square overflows, and "negligible" can be a constant.
        let scale = largest.max(f64::MIN_POSITIVE);
        a.iter_mut().for_each(|x| *x = T::from_f64((*x).into() / scale));
        let (values, vectors) = ql::diagonalise(tridiagonal::reduce(a))?;
        Ok(Self { values: values.iter().map(|value| value * scale).collect(), vectors })
    }

    /// Keeps the first `count`.
    pub fn truncate(mut self, count: usize) -> Self {
        self.values.truncate(count);
        Self { vectors: Tensor::from_matrix(self.vectors.matrix().block(..self.values.len(), ..)), ..self }
    }

    /// Keeps those whose value is above `tolerance` times the largest.
    pub fn above(self, tolerance: f64) -> Self {
        let count = self
            .values
            .iter()
            .take_while(|&&value| value > 0.0 && value > tolerance * self.values[0])
            .count();
        self.truncate(count)
    }
}

impl Eigen {
    /// Each vector divided by the root of its value. Its sign, which is otherwise left to rounding, makes its
    /// product with a fixed ramp positive.
    pub(crate) fn whitening(&self) -> Tensor<f64> {
        let (mut rows, width) = (self.vectors.clone(), self.vectors.cols());
        let ramp = Tensor::from_fn([width], |i| ((i + 1) as f64).sqrt());
        for (row, value) in rows.chunks_mut(width).zip(&self.values) {
            let factor = value.sqrt().recip().copysign(tensor::dot(row, &ramp));
            row.iter_mut().for_each(|x| *x *= factor);
        }
        rows
    }
}
