//! Reduction of a symmetric matrix to tridiagonal form, a panel of reflectors at a time.

use protlens_kernels::Isa;
use rayon::prelude::*;

use crate::linalg::reflectors::{self, BLOCK};
use crate::linalg::{add_gram, add_scaled};
use crate::tensor::{self, MatRef, Real, Tensor};

/// Entries of a matrix for each band that its product is cut into: some microseconds of work.
const BAND_AREA: usize = 1 << 17;

/// `A = Bᵀ·T·B`.
pub(super) struct Tridiagonal<T: Real> {
    pub(super) diagonal: Vec<f64>,
    /// Entry `i` stands between rows `i` and `i + 1`. The last is zero.
    pub(super) beside: Vec<f64>,
    /// `B`, which is orthogonal.
    pub(super) basis: Tensor<T>,
}

/// Reflecting by `v` takes `A` to `A - vᵀw - wᵀv`, with `w = A·v - ½(v·A·v)·v`. A panel's updates wait in
/// `pairs`, as `v` and `w` by turns, and then go into the rest of the matrix as one product.
pub(super) fn reduce<T: Real>(mut a: Tensor<T>) -> Tridiagonal<T> {
    let n = a.rows();
    let (mut diagonal, mut beside) = (vec![0.0; n], vec![0.0; n]);
    for first in (0..n).step_by(BLOCK / 2) {
        let end = n.min(first + BLOCK / 2);
        let mut pairs = Tensor::zeros([2 * (end - first), n]);
        for k in first..end {
            let (waiting, next) = pairs.split_at_mut(2 * (k - first) * n);
            let waiting = || waiting.chunks(2 * n).map(|pair| pair.split_at(n));
            let row = a.row_mut(k);
            for (v, w) in waiting() {
                Isa::active()
                    .zip(&mut row[k..], [&v[k..], &w[k..]], |a, [vj, wj]| *a = *a - (v[k] * wj + w[k] * vj));
            }
            diagonal[k] = row[k].into();
            row[..=k].fill(T::ZERO);
            if k + 1 == n {
                break;
            }
            beside[k] = reflectors::make(&mut row[k + 1..]);

            let (v, w) = next[..2 * n].split_at_mut(n);
            v.copy_from_slice(row);
            let (v, w) = (&v[k + 1..], &mut w[k + 1..]);
            add_symmetric_product(a.matrix().block(k + 1.., k + 1..), v, w);
            for (old_v, old_w) in waiting().map(|(v, w)| (&v[k + 1..], &w[k + 1..])) {
                let (on_v, on_w) = (T::from_f64(tensor::dot(old_w, v)), T::from_f64(tensor::dot(old_v, v)));
                Isa::active()
                    .zip(w, [old_v, old_w], |w, [old_v, old_w]| *w = *w - (on_v * old_v + on_w * old_w));
            }
            add_scaled(w, T::from_f64(-0.5 * tensor::dot(w, v)), v);
        }
        let mut swapped = Tensor::scratch([pairs.rows(), n - end]);
        (0..pairs.rows()).for_each(|i| swapped.row_mut(i).copy_from_slice(&pairs.row(i ^ 1)[end..]));
        add_gram(
            a.matrix_mut().block(end.., end..),
            -T::ONE,
            pairs.matrix().block(.., end..),
            swapped.matrix(),
        );
    }
    let mut basis = Tensor::identity(n, n);
    if n > 1 {
        reflectors::accumulate(a.matrix().block(..n - 1, 1..), basis.matrix_mut().block(1.., 1..));
    }
    Tridiagonal { diagonal, beside, basis }
}

/// `y += A·x`. Bands of rows with equal areas are summed apart, and then in order.
fn add_symmetric_product<T: Real>(a: MatRef<'_, T>, x: &[T], y: &mut [T]) {
    let (isa, n) = (Isa::active(), x.len());
    let bands = (n * n / BAND_AREA).min(16).next_power_of_two();
    if bands == 1 {
        return isa.add_symmetric_product(a, x, y);
    }
    let start = |band: usize| n - (n as f64 * (1.0 - band as f64 / bands as f64).sqrt()) as usize;
    let mut sums = Tensor::scratch([bands, n]);
    sums.par_chunks_mut(n).enumerate().for_each(|(band, sum)| {
        let (first, end) = (start(band), start(band + 1));
        sum.fill(T::ZERO);
        isa.add_symmetric_product(a.block(first..end, first..), &x[first..], &mut sum[first..]);
    });
    sums.chunks(n).for_each(|sum| tensor::add(y, sum));
}
