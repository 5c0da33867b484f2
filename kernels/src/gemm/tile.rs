//! The innermost step: up to six rows of `C`, held in registers for the whole inner dimension.
//!
//! With 4 vectors a row, each step loads 4 vectors of `B` and broadcasts 6 elements of `A` for 24
//! multiply-adds, which leaves the load ports slack on every processor that we run on.

// Indexing with constant bounds is what lets the compiler unroll these loops into registers.
#![allow(clippy::needless_range_loop)]

use std::slice;

use bytemuck::Pod;

use super::epilogue::{Epilogue, Restore};
use super::operand::Lhs;
use crate::activation::Activation;
use crate::simd::{Real, Simd, Vector};
use crate::view::{MatMut, MatRef};

pub(crate) const ROWS: usize = 6;

type Lanes<S, E> = <<E as Element>::Output as Real>::Vector<S>;

/// What a product multiplies.
pub(crate) trait Element: Pod {
    type Output: Real;
    /// A register of elements, or of their running sums.
    type Register<S: Simd>: Copy;
    /// Integers are summed in one pass, and then restored by the epilogue's factors.
    const IS_FLOAT: bool;

    /// Panics unless this processor can multiply it. A kernel calls this before its first tile.
    fn check<S: Simd>(_: S) {}

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Register<S>;
    fn load<S: Simd>(simd: S, values: &[Self]) -> Self::Register<S>;
    fn mul_add<S: Simd>(
        a: Self::Register<S>,
        b: Self::Register<S>,
        sum: Self::Register<S>,
    ) -> Self::Register<S>;
    fn output<S: Simd>(sum: Self::Register<S>) -> Lanes<S, Self>;
}

impl<T: Real> Element for T {
    type Output = T;
    type Register<S: Simd> = T::Vector<S>;
    const IS_FLOAT: bool = true;

    #[inline(always)]
    fn splat<S: Simd>(simd: S, value: T) -> T::Vector<S> {
        Vector::splat(simd, value)
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, values: &[T]) -> T::Vector<S> {
        Vector::load(simd, values)
    }

    #[inline(always)]
    fn mul_add<S: Simd>(a: T::Vector<S>, b: T::Vector<S>, sum: T::Vector<S>) -> T::Vector<S> {
        a.mul_add(b, sum)
    }

    #[inline(always)]
    fn output<S: Simd>(sum: T::Vector<S>) -> T::Vector<S> {
        sum
    }
}

#[inline(always)]
pub(super) fn lanes<S: Simd, T: Real>() -> usize {
    T::Vector::<S>::LANES
}

/// Columns in a full tile, and so in a packed panel.
#[inline(always)]
pub(crate) fn width<S: Simd, T: Real>(_: S) -> usize {
    S::TILE_VECTORS * lanes::<S, T>()
}

/// [`width`], if floating-point products use the tile.
#[inline(always)]
pub(super) fn float_width<S: Simd, T: Real>(simd: S) -> Option<usize> {
    S::TILED.then_some(width::<S, T>(simd))
}

/// A product no larger than the registers. `b` is padded to whole vectors.
pub(super) struct Tile<'a, E: Element> {
    pub(super) a: Lhs<'a, E>,
    pub(super) b: MatRef<'a, E>,
    pub(super) c: MatMut<'a, E::Output>,
    pub(super) epilogue: Epilogue<'a, E::Output>,
}

impl<E: Element> Tile<'_, E> {
    #[inline(always)]
    pub(super) fn run<S: Simd>(self, simd: S) {
        // Even heights only, which keeps the number of compiled tiles small.
        match self.c.rows() {
            0 => {}
            1 | 2 => self.with_rows::<S, 2>(simd),
            3 | 4 => self.with_rows::<S, 4>(simd),
            _ => self.with_rows::<S, ROWS>(simd),
        }
    }

    #[inline(always)]
    fn with_rows<S: Simd, const R: usize>(self, simd: S) {
        match self.c.cols().div_ceil(lanes::<S, E::Output>()) {
            0 => {}
            1 => self.compute::<S, R, 1>(simd),
            3 if S::TILE_VECTORS == 4 => self.compute::<S, R, 3>(simd),
            4 if S::TILE_VECTORS == 4 => self.compute::<S, R, 4>(simd),
            _ => self.compute::<S, R, 2>(simd),
        }
    }

    /// `R` rows of `V` vectors. Where `c` has one row fewer, its last is computed twice and stored once.
    #[inline(always)]
    fn compute<S: Simd, const R: usize, const V: usize>(self, simd: S) {
        let Self { a, b, mut c, epilogue } = self;
        let lanes = lanes::<S, E::Output>();
        let (rows, cols) = (if c.rows() < R { R - 1 } else { R }, c.cols());
        assert!(c.rows() == rows && cols.div_ceil(lanes) == V);

        // Only a long sum can hide the fetch, and a short one usually finds `c` in the cache.
        if epilogue.accumulate && a.depth() >= 96 {
            for i in 0..rows {
                for j in 0..V {
                    simd.prefetch(&c[(i, j * lanes)]);
                }
            }
        }
        let zero = Lanes::<S, E>::splat(simd, E::Output::ZERO);
        let mut values = [[zero; V]; R];
        let restore = epilogue.restore.filter(|_| !E::IS_FLOAT);
        match restore.filter(|restore| restore.run < a.depth()) {
            None => add_sums::<S, E, R, V>(&mut values, sums::<S, E, R, V>(simd, a, b, rows), true),
            Some(Restore { run, .. }) => {
                for first in (0..a.depth()).step_by(run) {
                    let depths = first..a.depth().min(first + run);
                    let (a, b) = (a.tap(0).block(.., depths.clone()).into(), b.block(depths, ..));
                    add_sums::<S, E, R, V>(&mut values, sums::<S, E, R, V>(simd, a, b, rows), false);
                }
            }
        }

        let mut bias = [zero; V];
        if let Some(values) = epilogue.bias {
            for j in 0..V {
                bias[j] = Vector::load(simd, &values[..cols][j * lanes..]);
            }
        }
        let mut scales = [Lanes::<S, E>::splat(simd, epilogue.scale); V];
        if let Some(restore) = restore {
            for j in 0..V {
                scales[j] = scales[j] * Vector::load(simd, &restore.cols[span::<V>(j, lanes, cols)]);
            }
        }
        for i in 0..R {
            for j in 0..V {
                if let Some(restore) = restore {
                    values[i][j] = values[i][j] * Vector::splat(simd, restore.rows[i.min(rows - 1)]);
                }
                values[i][j] = values[i][j].mul_add(scales[j], bias[j]);
            }
        }
        if epilogue.accumulate {
            add::<S, E::Output, R, V>(simd, &mut values, c.view(), rows, cols);
        }
        if let Some(residual) = epilogue.residual {
            add::<S, E::Output, R, V>(simd, &mut values, residual, rows, cols);
        }
        if epilogue.activation == Activation::Relu {
            for i in 0..R {
                for j in 0..V {
                    values[i][j] = zero.max(values[i][j]);
                }
            }
        }
        for i in 0..R {
            if i < rows {
                let row = c.row_mut(i);
                for j in 0..V {
                    values[i][j].store(&mut row[span::<V>(j, lanes, cols)]);
                }
            }
        }
    }
}

/// `a·b`, for `rows` rows of `a` and the first `V` vectors of `b`. Rows past the last repeat it.
#[inline(always)]
pub(crate) fn sums<S: Simd, E: Element, const R: usize, const V: usize>(
    simd: S,
    a: Lhs<'_, E>,
    b: MatRef<'_, E>,
    rows: usize,
) -> [[E::Register<S>; V]; R] {
    let lanes = lanes::<S, E::Output>();
    assert!(
        a.rows() == rows && rows > 0 && a.depth() == b.rows() && b.col_stride == 1 && b.cols() >= V * lanes
    );
    let mut sums = [[E::splat(simd, E::zeroed()); V]; R];
    let mut b_row = b.ptr;
    for tap in 0..a.taps {
        let mut a_col = a.matrix.ptr.wrapping_add(tap * a.dilation * a.matrix.row_stride);
        for _ in 0..a.matrix.cols() {
            let mut b_vectors = sums[0];
            for j in 0..V {
                // SAFETY: `b` has a row for each column of each tap, and `V` whole vectors in it.
                b_vectors[j] = E::load(simd, unsafe { slice::from_raw_parts(b_row.add(j * lanes), lanes) });
            }
            for i in 0..R {
                // SAFETY: each tap of `a` has `rows` rows.
                let element = E::splat(simd, unsafe { *a_col.add(i.min(rows - 1) * a.matrix.row_stride) });
                for j in 0..V {
                    sums[i][j] = E::mul_add::<S>(element, b_vectors[j], sums[i][j]);
                }
            }
            a_col = a_col.wrapping_add(a.matrix.col_stride);
            b_row = b_row.wrapping_add(b.row_stride);
        }
    }
    sums
}

/// Adds `sums` to `values`, or replaces them if it is the `only` part.
#[inline(always)]
fn add_sums<S: Simd, E: Element, const R: usize, const V: usize>(
    values: &mut [[Lanes<S, E>; V]; R],
    sums: [[E::Register<S>; V]; R],
    only: bool,
) {
    for i in 0..R {
        for j in 0..V {
            let sum = E::output::<S>(sums[i][j]);
            values[i][j] = if only { sum } else { values[i][j] + sum };
        }
    }
}

/// The columns of vector `j`. Only the last can be short, and saying so spares the others a mask.
#[inline(always)]
fn span<const V: usize>(j: usize, lanes: usize, cols: usize) -> std::ops::Range<usize> {
    j * lanes..if j + 1 < V { (j + 1) * lanes } else { cols }
}

#[inline(always)]
fn add<S: Simd, T: Real, const R: usize, const V: usize>(
    simd: S,
    values: &mut [[T::Vector<S>; V]; R],
    term: MatRef<'_, T>,
    rows: usize,
    cols: usize,
) {
    for i in 0..R {
        let row = &term.row(i.min(rows - 1))[..cols];
        for j in 0..V {
            values[i][j] = values[i][j] + Vector::load(simd, &row[span::<V>(j, lanes::<S, T>(), cols)]);
        }
    }
}
