//! Solving with an upper triangular matrix.

use protlens_kernels::{Epilogue, Isa};

use super::{add_scaled, halve};
use crate::tensor::{self, MatMut, MatRef, Real};

/// Columns of a right-hand side that one thread takes through the whole solve, within its cache.
const COLUMNS: usize = 384;

/// `b ← R⁻ᵀ·b`.
pub(super) fn solve_transposed<T: Real>(r: MatRef<'_, T>, mut b: MatMut<'_, T>) {
    if b.cols() > COLUMNS {
        let cut = halve(b.cols());
        let (left, right) = b.split_cols(cut);
        rayon::join(|| solve_transposed(r, left), || solve_transposed(r, right));
    } else if r.rows() > 8 {
        let cut = halve(r.rows());
        let (mut top, mut bottom) = b.split_rows(cut);
        solve_transposed(r.block(..cut, ..cut), top.reborrow());
        Isa::active().gemm_serial(
            r.block(..cut, cut..).t(),
            top.view(),
            bottom.reborrow(),
            Epilogue::accumulate().scale(-T::ONE),
        );
        solve_transposed(r.block(cut.., cut..), bottom);
    } else {
        for i in 0..r.rows() {
            let (done, mut rest) = b.reborrow().split_rows(i);
            let (row, inverse) = (rest.row_mut(0), T::ONE / r[(i, i)]);
            (0..i).for_each(|k| add_scaled(row, -r[(k, i)], done.view().row(k)));
            Isa::active().zip::<T, T, 0>(row, [], |x, []| *x = *x * inverse);
        }
    }
}

/// `x ← (RᵀR)⁻¹·x`, for one vector.
pub(super) fn solve_both(r: MatRef<'_, f64>, x: &mut [f64]) {
    for i in 0..x.len() {
        x[i] /= r[(i, i)];
        let (done, rest) = x.split_at_mut(i + 1);
        add_scaled(rest, -done[i], &r.row(i)[i + 1..]);
    }
    for i in (0..x.len()).rev() {
        x[i] = (x[i] - tensor::dot(&r.row(i)[i + 1..], &x[i + 1..])) / r[(i, i)];
    }
}
