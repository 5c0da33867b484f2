//! QR factorisation by Householder reflections.

use super::add_scaled;
use super::reflectors::{self, BLOCK};
use crate::tensor::{self, MatRef, Tensor};

/// `A = Q·R`, for a matrix with at least as many rows as columns. It holds at any rank.
#[derive(Clone, Debug)]
pub struct Qr {
    /// `Qᵀ`: one orthonormal row for each column of `A`.
    pub basis: Tensor<f64>,
    /// `R`, which is upper triangular.
    pub r: Tensor<f64>,
}

impl Qr {
    /// Factorises `a`.
    pub fn new(a: MatRef<'_, f64>) -> Self {
        let (m, n) = (a.rows(), a.cols());
        assert!(m >= n, "QR of a {m}×{n} matrix, which is wider than tall");
        // Each column of `a` is a row here, and becomes its own reflector.
        let (mut v, mut r) = (Tensor::from_matrix(a.t()), Tensor::zeros([n, n]));
        for first in (0..n).step_by(BLOCK) {
            let end = n.min(first + BLOCK);
            for j in first..end {
                let (done, column) = v[..(j + 1) * m].split_at_mut(j * m);
                for reflector in done[first * m..].chunks(m).map(|reflector| &reflector[first..]) {
                    let share = tensor::dot(reflector, &column[first..]);
                    add_scaled(&mut column[first..], -share, reflector);
                }
                (0..j).for_each(|i| r.row_mut(i)[j] = std::mem::take(&mut column[i]));
                r.row_mut(j)[j] = reflectors::make(&mut column[j..]);
            }
            let (done, mut rest) = v.matrix_mut().split_rows(end);
            reflectors::apply(done.view().block(first.., first..), rest.block(.., first..));
        }
        let mut basis = Tensor::identity(n, m);
        reflectors::accumulate(v.matrix(), basis.matrix_mut());
        Self { basis, r }
    }
}
