//! The two steps of a symmetric eigensolver that are not matrix products.

#![allow(clippy::needless_range_loop)] // As in the tile.

use crate::isa::{Isa, dispatch};
use crate::simd::{Real, Simd, Vector, for_lanes};
use crate::view::MatRef;

/// Bytes in a row of the strip that [`Isa::rotate_rows`] takes: 4 to 16 registers.
pub const STRIP_BYTES: usize = 256;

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
    pub fn add_symmetric_product<T: Real>(self, rows: MatRef<'_, T>, x: &[T], y: &mut [T]) {
        assert!(
            rows.rows() <= rows.cols() && x.len() == rows.cols() && y.len() == x.len(),
            "a product of mismatched shapes"
        );
        let whole = rows.rows() / 4 * 4;
        dispatch!(self, simd => {
            for first in (0..whole).step_by(4) {
                add_rows::<_, T, 4>(simd, rows.block(first.., first..), &x[first..], &mut y[first..]);
            }
            for first in whole..rows.rows() {
                add_rows::<_, T, 1>(simd, rows.block(first.., first..), &x[first..], &mut y[first..]);
            }
        })
    }

    /// Applies `sweeps` in order to a strip of rows.
    pub fn rotate_rows<T: Real>(self, strip: &mut [T], sweeps: &[Sweep]) {
        dispatch!(self, simd => rotate_rows(simd, strip, sweeps))
    }
}

/// Each of the first `R` rows is read once, for its own sum and for its mirror image's.
#[inline(always)]
fn add_rows<S: Simd, T: Real, const R: usize>(simd: S, rows: MatRef<'_, T>, x: &[T], y: &mut [T]) {
    for i in 0..R {
        for j in 0..R {
            y[i] += rows[(i.min(j), i.max(j))] * x[j];
        }
    }
    let (head, y) = y.split_at_mut(R);
    let zero = T::Vector::<S>::splat(simd, T::ZERO);
    let (mut tails, mut factors, mut sums) = ([&x[..0]; R], [zero; R], [zero; R]);
    for i in 0..R {
        (tails[i], factors[i]) = (&rows.row(i)[R..][..y.len()], T::Vector::<S>::splat(simd, x[i]));
    }
    let x = &x[R..][..y.len()];
    for_lanes!(lanes in y.len(), T::Vector::<S>::LANES => {
        let (x, mut mirrored) = (T::Vector::<S>::load(simd, &x[lanes.clone()]), T::Vector::<S>::load(simd, &y[lanes.clone()]));
        for i in 0..R {
            let a = T::Vector::<S>::load(simd, &tails[i][lanes.clone()]);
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
fn rotate_rows<S: Simd, T: Real>(simd: S, strip: &mut [T], sweeps: &[Sweep]) {
    let (lanes, width) = (T::Vector::<S>::LANES, STRIP_BYTES / size_of::<T>());
    for Sweep { last_row, rotations } in sweeps {
        let mut rows =
            strip[(last_row - rotations.len()) * width..(last_row + 1) * width].chunks_exact_mut(width).rev();
        let Some(mut below) = rows.next() else { continue };
        let mut lower = [T::Vector::<S>::splat(simd, T::ZERO); STRIP_BYTES / 16];
        for j in 0..width / lanes {
            lower[j] = Vector::load(simd, &below[j * lanes..]);
        }
        for (&(c, s), row) in rotations.iter().zip(rows) {
            let (c, s) = (T::from_f64(c), T::from_f64(s));
            let (c, s, minus_s) = (
                T::Vector::<S>::splat(simd, c),
                T::Vector::<S>::splat(simd, s),
                T::Vector::<S>::splat(simd, -s),
            );
            for j in 0..width / lanes {
                let upper = Vector::load(simd, &row[j * lanes..]);
                c.mul_add(lower[j], s * upper).store(&mut below[j * lanes..]);
                lower[j] = minus_s.mul_add(lower[j], c * upper);
            }
            below = row;
        }
        for j in 0..width / lanes {
            lower[j].store(&mut below[j * lanes..]);
        }
    }
}
