//! The two steps of a symmetric eigensolver that are not matrix products.

#![allow(clippy::needless_range_loop)] // As in the tile.

use crate::isa::{Isa, dispatch};
use crate::simd::{Simd, Vector, for_lanes};
use crate::view::MatRef;

/// Columns in a strip that [`Isa::rotate_rows`] takes: 4 to 8 registers.
pub const STRIP: usize = 32;

/// Plane rotations of neighbouring rows, from the bottom up, as one step of the QL algorithm makes them.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    /// The lower row of the first rotation.
    pub last_row: usize,
    /// Each `(c, s)` turns the rows `(a, b)` into `(c·a - s·b, s·a + c·b)`, one row higher than the one before.
    pub rotations: Vec<(f64, f64)>,
}

impl Isa {
    /// `y += A·x` for the part of a symmetric `A` that some of its upper rows stand for. `rows` starts on the
    /// diagonal, and what it holds below the diagonal is not read.
    pub fn add_symmetric_product(self, rows: MatRef<'_, f64>, x: &[f64], y: &mut [f64]) {
        assert!(
            rows.rows() <= rows.cols() && x.len() == rows.cols() && y.len() == x.len(),
            "a product of mismatched shapes"
        );
        let whole = rows.rows() / 4 * 4;
        dispatch!(self, simd => {
            for first in (0..whole).step_by(4) {
                add_rows::<_, 4>(simd, rows.block(first.., first..), &x[first..], &mut y[first..]);
            }
            for first in whole..rows.rows() {
                add_rows::<_, 1>(simd, rows.block(first.., first..), &x[first..], &mut y[first..]);
            }
        })
    }

    /// Applies `sweeps` in order to a strip of rows.
    pub fn rotate_rows(self, strip: &mut [[f64; STRIP]], sweeps: &[Sweep]) {
        dispatch!(self, simd => rotate_rows(simd, strip, sweeps))
    }
}

/// Each of the first `R` rows is read once, for its own sum and for its mirror image's.
#[inline(always)]
fn add_rows<S: Simd, const R: usize>(simd: S, rows: MatRef<'_, f64>, x: &[f64], y: &mut [f64]) {
    for i in 0..R {
        for j in 0..R {
            y[i] += rows[(i.min(j), i.max(j))] * x[j];
        }
    }
    let (head, y) = y.split_at_mut(R);
    let zero = S::F64::splat(simd, 0.0);
    let (mut tails, mut factors, mut sums) = ([&x[..0]; R], [zero; R], [zero; R]);
    for i in 0..R {
        (tails[i], factors[i]) = (&rows.row(i)[R..][..y.len()], S::F64::splat(simd, x[i]));
    }
    let x = &x[R..][..y.len()];
    for_lanes!(lanes in y.len(), S::F64::LANES => {
        let (x, mut mirrored) = (S::F64::load(simd, &x[lanes.clone()]), S::F64::load(simd, &y[lanes.clone()]));
        for i in 0..R {
            let a = S::F64::load(simd, &tails[i][lanes.clone()]);
            (sums[i], mirrored) = (a.mul_add(x, sums[i]), a.mul_add(factors[i], mirrored));
        }
        mirrored.store(&mut y[lanes])
    });
    for i in 0..R {
        head[i] += sums[i].sum();
    }
}

/// The row that two rotations share stays in registers, so each rotation loads one row and stores one.
#[inline(always)]
fn rotate_rows<S: Simd>(simd: S, strip: &mut [[f64; STRIP]], sweeps: &[Sweep]) {
    let (lanes, zero) = (S::F64::LANES, S::F64::splat(simd, 0.0));
    for Sweep { last_row, rotations } in sweeps {
        let rows = &mut strip[last_row - rotations.len()..=*last_row];
        let mut lower = [zero; STRIP / 2];
        for j in 0..STRIP / lanes {
            lower[j] = S::F64::load(simd, &rows[rotations.len()][j * lanes..]);
        }
        for (&(c, s), i) in rotations.iter().zip((0..rotations.len()).rev()) {
            let (c, s, minus_s) = (S::F64::splat(simd, c), S::F64::splat(simd, s), S::F64::splat(simd, -s));
            for j in 0..STRIP / lanes {
                let upper = S::F64::load(simd, &rows[i][j * lanes..]);
                c.mul_add(lower[j], s * upper).store(&mut rows[i + 1][j * lanes..]);
                lower[j] = minus_s.mul_add(lower[j], c * upper);
            }
        }
        for j in 0..STRIP / lanes {
            lower[j].store(&mut rows[0][j * lanes..]);
        }
    }
}
