//! The leading eigenvectors by subspace iteration from a random start (Halko, Martinsson and Tropp 2011).

use super::Eigen;
use crate::Result;
use crate::linalg::{Cholesky, Qr, gram, multiply};
use crate::random::Random;
use crate::tensor::Tensor;

/// Products with the matrix before the last one. With an eighth more vectors than are wanted, three leave
/// a residual about 1% above the least possible on real embeddings.
const ITERATIONS: usize = 3;

impl Eigen {
    /// The number of vectors with which [`Eigen::randomized`] looks for `count`.
    pub(crate) fn subspace(count: usize) -> usize {
        (count + count / 8 + 10).next_multiple_of(32)
    }

    /// About the first `count`, of a positive semidefinite matrix of which both triangles are given.
    ///
    /// The vectors are orthonormal, and `A` is diagonal in their span, to working precision. The search for
    /// that span runs in `f32`, and cannot resolve values below a millionth of the largest.
    ///
    /// # Errors
    /// As for [`Eigen::new`].
    pub fn randomized(a: &Tensor<f64>, count: usize, random: &mut Random) -> Result<Self> {
        let (n, rounded) = (a.rows(), a.map(|x| x as f32));
        let mut basis = Tensor::<f64>::uniform([Self::subspace(count).min(n), n], 1.0, random);
        for _ in 0..ITERATIONS {
            basis =
                orthonormalise(multiply(basis.map(|x| x as f32).matrix(), rounded.matrix()).map(f64::from));
        }
        let images = multiply(basis.matrix(), a.matrix());
        let small = Self::new(gram(images.matrix().t(), basis.matrix().t()))?.truncate(count);
        Ok(Self { vectors: multiply(small.vectors.matrix(), basis.matrix()), values: small.values })
    }
}

/// Cholesky's route is several times faster, but needs rows that are far from dependent.
fn orthonormalise(mut rows: Tensor<f64>) -> Tensor<f64> {
    let products = gram(rows.matrix().t(), rows.matrix().t());
    let squares: Vec<f64> = (0..rows.rows()).map(|i| products.row(i)[i]).collect();
    let is_sound = |cholesky: &Cholesky| {
        squares.iter().enumerate().all(|(i, square)| cholesky.factor().row(i)[i].powi(2) > 1e-12 * square)
    };
    match Cholesky::new(products).ok().filter(is_sound) {
        Some(cholesky) => cholesky.whiten(rows.matrix_mut()),
        None => rows = Qr::new(rows.matrix().t()).basis,
    }
    rows
}
