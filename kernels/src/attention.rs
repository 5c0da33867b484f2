//! Self-attention, in memory linear in the length.
//!
//! Everything is transposed so that *queries* lie along the lanes: `Sᵀ = K·Qᵀ` and `Oᵀ = Vᵀ·Pᵀ`. The
//! softmax then runs down columns with no horizontal step, and a head as narrow as 16 still fills every
//! vector. One tile's width of queries is taken at a time.

// As in the tile: constant bounds let these loops unroll into registers.
#![allow(clippy::needless_range_loop)]

use std::f32::consts::LOG2_E;

use crate::buffer::Buffer;
use crate::gemm::tile::{self, ROWS};
use crate::isa::{Isa, dispatch};
use crate::math;
use crate::rows::update;
use crate::simd::{Simd, Vector};
use crate::view::{MatMut, MatRef};

/// Keys whose weights stay in the first-level cache between the exponential and the second product.
const KEYS: usize = 96;
/// Rows of `Oᵀ` in one tile. Every common head width is a multiple of it.
const VALUE_ROWS: usize = 4;

impl Isa {
    /// `out = softmax(queries·keysᵀ / √width)·values`, for one head of one sequence, on the calling thread.
    /// All four are `length × width`, and none is transposed.
    pub fn attend(self, [queries, keys, values]: [MatRef<'_, f32>; 3], out: MatMut<'_, f32>) {
        let shape = |matrix: MatRef<'_, f32>| (matrix.rows(), matrix.cols());
        assert_eq!([queries, keys, values].map(shape), [shape(out.view()); 3], "attention's shapes differ");
        if out.rows() > 0 && out.cols() > 0 {
            dispatch!(self, simd => attend(simd, [queries, keys, values], out));
        }
    }

    /// Rotary position embedding. In each head of `row`, whose width is twice that of `cos` and `sin`, the
    /// halves `(a, b)` become `(a·cos - b·sin, b·cos + a·sin)`.
    pub fn rotate(self, row: &mut [f32], cos: &[f32], sin: &[f32]) {
        assert!(
            cos.len() == sin.len() && row.len().is_multiple_of(2 * cos.len()),
            "angles for another head width"
        );
        dispatch!(self, simd => for start in (0..cos.len()).step_by(simd.lanes()) {
            let (half, span) = (cos.len(), start..cos.len().min(start + simd.lanes()));
            let (cos, sin) = (simd.load(&cos[span.clone()]), simd.load(&sin[span.clone()]));
            for head in row.chunks_exact_mut(2 * half) {
                let (first, second) = head.split_at_mut(half);
                let (first, second) = (&mut first[span.clone()], &mut second[span.clone()]);
                let (a, b) = (simd.load(first), simd.load(second));
                (a * cos - b * sin).store(first);
                (b * cos + a * sin).store(second);
            }
        })
    }
}

/// One head's keys and values, gathered so that the tiles read them from few cache lines.
struct Head<'a> {
    /// Padded to whole tiles with copies of the last key, which cannot change a maximum.
    keys: MatRef<'a, f32>,
    /// Padded to whole tiles with columns of zeros.
    values: MatRef<'a, f32>,
}

#[inline(always)]
fn attend<S: Simd>(simd: S, [queries, keys, values]: [MatRef<'_, f32>; 3], mut out: MatMut<'_, f32>) {
    let (length, width, step) = (out.rows(), out.cols(), tile::width::<S, f32>(simd));
    let (key_rows, value_cols) = (length.next_multiple_of(ROWS), width.next_multiple_of(VALUE_ROWS));
    let (mut key_data, mut value_data) =
        (Buffer::scratch(key_rows * width), Buffer::zeroed(length * value_cols));
    // The scale of the scores, and the change to base 2, go into the keys.
    let scale = simd.splat(LOG2_E / (width as f32).sqrt());
    for (i, key) in key_data.chunks_exact_mut(width).enumerate() {
        update(
            simd,
            key,
            [keys.row(i.min(length - 1))],
            #[inline(always)]
            |_, [key]| key * scale,
        );
    }
    for (i, value) in value_data.chunks_exact_mut(value_cols).enumerate() {
        update(
            simd,
            &mut value[..width],
            [values.row(i)],
            #[inline(always)]
            |_, [value]| value,
        );
    }
    let head = Head {
        keys: MatRef::new(&key_data, key_rows, width),
        values: MatRef::new(&value_data, length, value_cols),
    };

    let (mut scores, mut block) = (Buffer::scratch(key_rows * step), Buffer::zeroed(value_cols * step));
    for first in (0..length).step_by(step) {
        let rows = first..length.min(first + step);
        MatMut::new(&mut block, value_cols, step)
            .block(..width, ..rows.len())
            .copy_from(queries.block(rows.clone(), ..).t());
        match rows.len().div_ceil(S::F32::LANES) {
            1 => attend_block::<S, 1>(simd, &head, &mut block, &mut scores),
            3 if S::TILE_VECTORS == 4 => attend_block::<S, 3>(simd, &head, &mut block, &mut scores),
            4 if S::TILE_VECTORS == 4 => attend_block::<S, 4>(simd, &head, &mut block, &mut scores),
            _ => attend_block::<S, 2>(simd, &head, &mut block, &mut scores),
        }
        out.block(rows.clone(), ..)
            .copy_from(MatRef::new(&block, value_cols, step).block(..width, ..rows.len()).t());
    }
}

/// Replaces `V` vectors of transposed queries in `block` with their transposed outputs.
#[inline(always)]
fn attend_block<S: Simd, const V: usize>(simd: S, head: &Head<'_>, block: &mut [f32], scores: &mut [f32]) {
    let (lanes, step) = (S::F32::LANES, tile::width::<S, f32>(simd));
    let (length, width, stride) = (head.values.rows(), head.keys.cols(), V * lanes);
    let scores = &mut scores[..head.keys.rows() * stride];

    let queries = MatRef::new(&block[..width * step], width, step);
    let mut largest = [simd.splat(f32::NEG_INFINITY); V];
    for (strip, scores) in scores.chunks_exact_mut(ROWS * stride).enumerate() {
        let keys = head.keys.block(strip * ROWS..(strip + 1) * ROWS, ..);
        let sums = tile::sums::<S, f32, ROWS, V>(simd, keys.into(), queries, ROWS);
        for i in 0..ROWS {
            for j in 0..V {
                largest[j] = largest[j].max(sums[i][j]);
                sums[i][j].store(&mut scores[i * stride + j * lanes..][..lanes]);
            }
        }
    }

    block.fill(0.0);
    let mut totals = [simd.splat(0.0); V];
    for (part, weights) in scores[..length * stride].chunks_mut(KEYS * stride).enumerate() {
        for row in weights.chunks_exact_mut(stride) {
            for j in 0..V {
                let slot = &mut row[j * lanes..][..lanes];
                // The floor keeps products of weights clear of subnormal numbers.
                let weight = math::exp2(simd, simd.splat(-80.0).max(simd.load(slot) - largest[j]));
                totals[j] = totals[j] + weight;
                weight.store(slot);
            }
        }
        let weights = MatRef::new(weights, weights.len() / stride, stride);
        let values = head.values.block(part * KEYS..part * KEYS + weights.rows(), ..).t();
        for (strip, out) in block.chunks_exact_mut(VALUE_ROWS * step).enumerate() {
            let values = values.block(strip * VALUE_ROWS..(strip + 1) * VALUE_ROWS, ..);
            let sums = tile::sums::<S, f32, VALUE_ROWS, V>(simd, values.into(), weights, VALUE_ROWS);
            for i in 0..VALUE_ROWS {
                for j in 0..V {
                    let slot = &mut out[i * step + j * lanes..][..lanes];
                    (simd.load(slot) + sums[i][j]).store(slot);
                }
            }
        }
    }
    for j in 0..V {
        let inverse = simd.splat(1.0) / totals[j];
        for row in block.chunks_exact_mut(step) {
            let slot = &mut row[j * lanes..][..lanes];
            (simd.load(slot) * inverse).store(slot);
        }
    }
}
