//! Rounding operands to 16-bit integers, within the bounds that `integer` needs.

use bytemuck::Pod;
use rayon::prelude::*;

use super::pack::Packed;
use super::{Lhs, tile};
use crate::buffer::Buffer;
use crate::conv::Conv;
use crate::isa::{Isa, dispatch};
use crate::rows::{fold, total};
use crate::simd::{Simd, Vector, VectorF32, VectorI32, for_lanes};
use crate::view::MatRef;

const LARGEST_NORM: f32 = 46_000.0;
const DEEPEST: usize = 400_000;
/// Below this, squares underflow and a norm cannot be trusted. Such values count as zeros.
const LEAST_STEP: f32 = 1e-18;

/// Rows in 16-bit integers, and the factor that restores each.
pub(super) struct Quantised {
    pairs: Buffer<i32>,
    pub(super) scales: Buffer<f32>,
    width: usize,
}

impl Quantised {
    pub(super) fn new(isa: Isa, rows: MatRef<'_, f32>, run: usize, threaded: bool) -> Self {
        assert!((1..=DEEPEST).contains(&rows.cols()), "a 16-bit product over {} terms", rows.cols());
        let width = rows.cols().div_ceil(2);
        let (mut pairs, mut scales) = (Buffer::scratch(rows.rows() * width), Buffer::scratch(rows.rows()));
        let fill = |first: usize, pairs: &mut [i32], scales: &mut [f32]| {
            dispatch!(isa, simd => for (i, (pairs, scale)) in pairs.chunks_exact_mut(width).zip(scales).enumerate() {
                *scale = quantise(simd, rows.row(first + i), run, bytemuck::cast_slice_mut(pairs));
            })
        };
        let group = (1 << 16) / rows.cols() + 1;
        if threaded && rows.rows() > group {
            let groups = pairs.par_chunks_mut(group * width).zip(scales.par_chunks_mut(group));
            groups.enumerate().for_each(|(i, (pairs, scales))| fill(i * group, pairs, scales));
        } else {
            fill(0, &mut pairs, &mut scales);
        }
        Self { pairs, scales, width }
    }

    pub(super) fn rounded(&self) -> Rounded<'_> {
        Rounded {
            pairs: MatRef::new(&self.pairs, self.scales.len(), self.width),
            conv: Conv::DENSE,
            scales: &self.scales,
        }
    }
}

/// A left operand in 16-bit integers, whose element type is still to be chosen.
#[derive(Clone, Copy)]
pub(super) struct Rounded<'a> {
    pub(super) pairs: MatRef<'a, i32>,
    pub(super) conv: Conv,
    pub(super) scales: &'a [f32],
}

impl<'a> Rounded<'a> {
    pub(super) fn operand<E: Pod>(&self) -> Lhs<'a, E> {
        Lhs::unfolded(self.pairs.cast(), self.conv.taps, self.conv.dilation)
    }
}

/// Rounds `values` into `out`, which may be one longer, and returns the factor that restores them.
/// That factor is NaN if a value is not finite.
#[inline(always)]
pub(super) fn quantise<S: Simd>(simd: S, values: &[f32], run: usize, out: &mut [i16]) -> f32 {
    let zero = simd.splat(0.0);
    let (mut square, mut sizes, mut finite) = (0.0_f32, zero, true);
    for run in values.chunks(run) {
        let [a, b, c, d] = fold(
            simd,
            run,
            (zero, zero),
            #[inline(always)]
            |(squares, largest), x| (x.mul_add(x, squares), x.abs().max(largest)),
        );
        let sum = total([a.0, b.0, c.0, d.0]);
        (square, finite) = (square.max(sum), finite & sum.is_finite());
        sizes = sizes.max(a.1.max(b.1).max(c.1.max(d.1)));
    }
    let (norm, largest) = (square.sqrt(), sizes.reduce(|a, b| if a > b { a } else { b }));
    let step = (norm / LARGEST_NORM).max(largest / f32::from(i16::MAX)).max(LEAST_STEP);
    let inverse = simd.splat(1.0 / step);
    out[out.len() - 1] = 0;
    for_lanes!(lanes in values.len(), S::F32::LANES => {
        (simd.load(&values[lanes.clone()]) * inverse).store_i16(&mut out[lanes])
    });
    if finite { step } else { f32::NAN }
}

/// Rounds the columns of a row-major `matrix` into panels. Also returns the
/// factor that restores each column, which is NaN if a value is not finite.
pub(super) fn round_columns(isa: Isa, matrix: MatRef<'_, f32>) -> (Packed<i32>, Buffer<f32>) {
    let width = dispatch!(isa, simd => tile::width::<_, f32>(simd));
    assert!((1..=DEEPEST).contains(&matrix.rows()), "a 16-bit product over {} terms", matrix.rows());
    let (pairs, mut scales) = (matrix.rows().div_ceil(2), Buffer::scratch(matrix.cols()));
    // The rows of a wide matrix evict each other from the caches, so they are read only once.
    let mut copy = Buffer::<f32>::scratch(2 * pairs * width);
    copy[matrix.rows() * width..].fill(0.0);
    let packed = Packed::from_panels(
        pairs,
        matrix.cols(),
        width,
        |cols, panel| dispatch!(isa, simd => round_panel(simd, matrix.block(.., cols.clone()), &mut copy, panel, &mut scales[cols])),
    );
    (packed, scales)
}

#[inline(always)]
fn round_panel<S: Simd>(
    simd: S,
    matrix: MatRef<'_, f32>,
    copy: &mut [f32],
    panel: &mut [i32],
    scales: &mut [f32],
) {
    const MOST_VECTORS: usize = 4;
    let (lanes, zero) = (simd.lanes(), simd.splat(0.0));
    let width = S::TILE_VECTORS * lanes;
    assert_eq!(copy.len(), 2 * panel.len());
    let (mut squares, mut largest) = ([zero; MOST_VECTORS], [zero; MOST_VECTORS]);
    for (k, to) in copy.chunks_exact_mut(width).take(matrix.rows()).enumerate() {
        let row = matrix.row(k);
        for j in 0..S::TILE_VECTORS {
            let x = simd.load(if row.len() == width {
                &row[j * lanes..][..lanes]
            } else {
                &row[row.len().min(j * lanes)..]
            });
            (squares[j], largest[j]) = (x.mul_add(x, squares[j]), x.abs().max(largest[j]));
            x.store(&mut to[j * lanes..][..lanes]);
        }
    }
    let mut inverses = [zero; MOST_VECTORS];
    for j in 0..S::TILE_VECTORS {
        let bound = (largest[j] / simd.splat(i16::MAX.into())).max(simd.splat(LEAST_STEP));
        let step = bound.max(squares[j].sqrt() / simd.splat(LARGEST_NORM));
        inverses[j] = simd.splat(1.0) / step;
        let first = scales.len().min(j * lanes);
        // Infinity times zero is NaN.
        step.mul_add(zero, step).store(&mut scales[first..]);
    }
    for (rows, out) in copy.chunks_exact(2 * width).zip(panel.chunks_exact_mut(width)) {
        for j in 0..S::TILE_VECTORS {
            let (low, high) =
                (simd.load(&rows[j * lanes..][..lanes]), simd.load(&rows[width + j * lanes..][..lanes]));
            S::I32::from_pairs(low * inverses[j], high * inverses[j]).store(&mut out[j * lanes..][..lanes]);
        }
    }
}
