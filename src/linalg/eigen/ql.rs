//! The QL algorithm with implicit shifts.
//!
//! Finding the rotations is cheap, and applying them to the eigenvectors is not. So they are gathered, and
//! each thread takes a narrow strip of the vectors through a great many at once, within its cache.

use protlens_kernels::{Isa, STRIP_BYTES, Sweep};
use rayon::prelude::*;

use super::tridiagonal::Tridiagonal;
use crate::Result;
use crate::error::ensure;
use crate::tensor::{Real, Tensor};

/// Sweeps that are gathered before they are applied.
const BATCH: usize = 64;
/// An eigenvalue takes under two sweeps on average.
const MOST_SWEEPS: usize = 100;

/// The eigenvalues, largest first, and their vectors as rows. The matrix must be near unit scale.
pub(super) fn diagonalise<T: Real>(
    Tridiagonal { diagonal: mut d, beside: mut e, basis }: Tridiagonal<T>,
) -> Result<(Vec<f64>, Tensor<T>)> {
    let (n, width) = (d.len(), STRIP_BYTES / size_of::<T>());
    let columns = |strip: usize| strip * width..n.min((strip + 1) * width);
    let cut = |strip| {
        let mut rows = Tensor::zeros([n, width]);
        rows.matrix_mut()
            .block(.., ..columns(strip).len())
            .copy_from(basis.matrix().block(.., columns(strip)));
        rows
    };
    let mut strips: Vec<Tensor<T>> = (0..n.div_ceil(width)).into_par_iter().map(cut).collect();
    let mut apply = |sweeps: &mut Vec<Sweep>| {
        strips.par_iter_mut().for_each(|strip| Isa::active().rotate_rows(strip, sweeps));
        sweeps.clear();
    };

    let negligible = 0.5 * T::EPSILON * d.iter().zip(&e).map(|(d, e)| d.abs() + e.abs()).fold(0.0, f64::max);
    let mut sweeps = Vec::new();
    for first in 0..n {
        let mut count = 0;
        while let Some(last) = (first..n).find(|&i| e[i].abs() <= negligible).filter(|&last| last > first) {
            count += 1;
            ensure!(count <= MOST_SWEEPS, "the eigenvalues did not converge");
            sweeps
                .push(Sweep { last_row: last, rotations: sweep(&mut d[first..=last], &mut e[first..=last]) });
            if sweeps.len() == BATCH {
                apply(&mut sweeps);
            }
        }
    }
    apply(&mut sweeps);

    let (mut order, mut vectors) = (Vec::from_iter(0..n), basis);
    order.sort_by(|&i, &j| d[j].total_cmp(&d[i]));
    vectors.par_chunks_mut(n.max(1)).zip(&order).for_each(|(vector, &i)| {
        vector
            .chunks_mut(width)
            .zip(&strips)
            .for_each(|(part, strip)| part.copy_from_slice(&strip.row(i)[..part.len()]));
    });
    Ok((order.iter().map(|&i| d[i]).collect(), vectors))
}

/// One step on an unreduced block, shifted by the eigenvalue of its top corner that is nearer `d[0]`.
fn sweep(d: &mut [f64], e: &mut [f64]) -> Vec<(f64, f64)> {
    let last = d.len() - 1;
    let slope = (d[1] - d[0]) / (2.0 * e[0]);
    let mut g = d[last] - d[0] + e[0] / (slope + slope.hypot(1.0).copysign(slope));
    let (mut c, mut s, mut moved, mut rotations) = (1.0, 1.0, 0.0, Vec::with_capacity(last));
    for i in (0..last).rev() {
        let (f, b) = (s * e[i], c * e[i]);
        let r = (f * f + g * g).sqrt();
        e[i + 1] = r;
        // The bulge has vanished, and the block splits here.
        if r < 1e-150 {
            (d[i + 1], e[last]) = (d[i + 1] - moved, 0.0);
            return rotations;
        }
        (s, c) = (f / r, g / r);
        let lower = d[i + 1] - moved;
        let mixed = (d[i] - lower) * s + 2.0 * c * b;
        moved = s * mixed;
        (d[i + 1], g) = (lower + moved, c * mixed - b);
        rotations.push((c, s));
    }
    (d[0], e[0], e[last]) = (d[0] - moved, g, 0.0);
    rotations
}
