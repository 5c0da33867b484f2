//! Self-attention, in memory linear in the length.
//!
//! Everything is transposed so that *queries* lie along the lanes: `Sᵀ = K·Qᵀ` and `Oᵀ = Vᵀ·Pᵀ`. The
//! softmax then runs down columns with no horizontal step, and a head as narrow as 16 still fills every
//! vector. A tile's width of queries meets one block of keys at a time, within the first-level cache, and
//! each block's result is merged into a running one.

// As in the tile: constant bounds let these loops unroll into registers.
#![allow(clippy::needless_range_loop)]

mod head;

use head::{Arithmetic, Head, KEYS, VALUE_ROWS};

use crate::buffer::Buffer;
use crate::gemm::Pair;
use crate::gemm::tile::{self, ROWS};
use crate::isa::{Isa, dispatch};
use crate::math;
use crate::simd::{Simd, Vector};
use crate::view::{MatMut, MatRef};

impl Isa {
    /// `out = softmax(queries·keysᵀ / √width)·values`, for one head of one sequence, on the calling thread.
    /// All four are `length × width`, and none is transposed.
    pub fn attend(self, inputs: [MatRef<'_, f32>; 3], out: MatMut<'_, f32>) {
        dispatch!(self, simd => attend::<_, f32>(simd, inputs, out))
    }

    /// [`Isa::attend`] with both products in 16-bit integers. Its error is a few parts in 10,000 of the
    /// largest value.
    pub fn attend_i16(self, inputs: [MatRef<'_, f32>; 3], out: MatMut<'_, f32>) {
        if dispatch!(self, simd => simd.fuses_pairs()) {
            dispatch!(self, simd => attend::<_, Pair<true>>(simd, inputs, out))
        } else {
            dispatch!(self, simd => attend::<_, Pair<false>>(simd, inputs, out))
        }
    }
}

/// Room for one tile's width of queries.
struct Work<E> {
    /// The transposed queries, and then their transposed outputs.
    block: Buffer<f32>,
    queries: Buffer<E>,
    scores: Buffer<f32>,
    weights: Buffer<E>,
}

#[inline(always)]
fn attend<S: Simd, E: Arithmetic>(
    simd: S,
    [queries, keys, values]: [MatRef<'_, f32>; 3],
    mut out: MatMut<'_, f32>,
) {
    let (length, width, step) = (out.rows(), out.cols(), tile::width::<S, f32>(simd));
    assert!(
        [queries, keys, values].iter().all(|m| (m.rows(), m.cols()) == (length, width)),
        "attention's shapes differ"
    );
    if length == 0 || width == 0 {
        return;
    }
    E::check(simd);
    let head = Head::<E>::new(simd, keys, values);
    let mut work = Work {
        block: Buffer::scratch(head.width * step),
        queries: Buffer::scratch(head.width / E::TERMS * step),
        scores: Buffer::scratch(KEYS * step),
        weights: Buffer::scratch(KEYS / E::TERMS * step),
    };
    for first in (0..length).step_by(step) {
        let rows = first..length.min(first + step);
        // A head's rows are far apart, and no hardware prefetcher follows them.
        for i in rows.clone() {
            for row in [out.view().row(i), queries.row((i + step).min(length - 1))] {
                [&row[0], &row[width - 1]].into_iter().for_each(|end| simd.prefetch(end));
            }
        }
        work.block.fill(0.0);
        MatMut::new(&mut work.block, head.width, step)
            .block(..width, ..rows.len())
            .copy_from(queries.block(rows.clone(), ..).t());
        match rows.len().div_ceil(simd.lanes()) {
            1 => attend_block::<S, E, 1>(simd, &head, &mut work),
            3 if S::TILE_VECTORS == 4 => attend_block::<S, E, 3>(simd, &head, &mut work),
            4 if S::TILE_VECTORS == 4 => attend_block::<S, E, 4>(simd, &head, &mut work),
            _ => attend_block::<S, E, 2>(simd, &head, &mut work),
        }
        out.block(rows.clone(), ..)
            .copy_from(MatRef::new(&work.block, head.width, step).block(..width, ..rows.len()).t());
    }
}

/// `2ˣ`, with a floor that keeps products of weights clear of subnormal numbers.
#[inline(always)]
fn weight<S: Simd, E: Arithmetic>(simd: S, x: S::F32) -> S::F32 {
    let x = simd.splat(-60.0).max(x);
    if E::IS_FLOAT { math::exp2(simd, x) } else { math::rough_exp2(simd, x) }
}

/// Replaces `V` vectors of transposed queries in `work.block` with their transposed outputs.
#[inline(always)]
fn attend_block<S: Simd, E: Arithmetic, const V: usize>(simd: S, head: &Head<E>, work: &mut Work<E>) {
    let (lanes, step, stride) = (simd.lanes(), tile::width::<S, f32>(simd), V * simd.lanes());
    let (out, scores, weights) =
        (&mut *work.block, &mut work.scores[..KEYS * stride], &mut work.weights[..KEYS / E::TERMS * stride]);
    let mut to_exponent = [simd.splat(0.0); V];
    for j in 0..V {
        to_exponent[j] = head.pack_queries(simd, &out[j * lanes..], &mut work.queries[j * lanes..], step);
    }
    let queries = MatRef::new(&work.queries, head.width / E::TERMS, step);
    out.fill(0.0);

    let (mut highest, mut totals) = ([simd.splat(f32::MIN); V], [simd.splat(0.0); V]);
    for block in 0..head.length.div_ceil(KEYS) {
        let count = KEYS.min(head.length - block * KEYS);
        let mut top = [simd.splat(f32::MIN); V];
        for (strip, scores) in scores.chunks_exact_mut(ROWS * stride).take(count.div_ceil(ROWS)).enumerate() {
            let sums = tile::sums::<S, E, ROWS, V>(
                simd,
                head.keys(block * KEYS + strip * ROWS).into(),
                queries,
                ROWS,
            );
            for i in 0..ROWS {
                for j in 0..V {
                    let score = E::output::<S>(sums[i][j]);
                    top[j] = top[j].max(score);
                    score.store(&mut scores[i * stride + j * lanes..][..lanes]);
                }
            }
        }
        // Keys are taken two at a time, and an odd one's partner must weigh nothing.
        scores[count * stride..count.next_multiple_of(2) * stride].fill(f32::MIN);

        // Weights are relative to the block's own top, so that integers resolve them however low that is.
        let (mut offsets, mut sums) = (top, [simd.splat(0.0); V]);
        for j in 0..V {
            top[j] = top[j] * to_exponent[j];
            offsets[j] = simd.splat(E::WEIGHT_BITS) - top[j];
        }
        let pairs = scores.chunks_exact(2 * stride).zip(weights.chunks_exact_mut(2 / E::TERMS * stride));
        for (scores, weights) in pairs.take(count.div_ceil(2)) {
            for j in 0..V {
                let first = weight::<S, E>(
                    simd,
                    simd.load(&scores[j * lanes..][..lanes]).mul_add(to_exponent[j], offsets[j]),
                );
                let second = weight::<S, E>(
                    simd,
                    simd.load(&scores[stride + j * lanes..][..lanes]).mul_add(to_exponent[j], offsets[j]),
                );
                sums[j] = sums[j] + (first + second);
                E::store_rows::<S>([first, second], &mut weights[j * lanes..], stride, lanes);
            }
        }

        let (mut old, mut new) = (top, top);
        for j in 0..V {
            let both = highest[j].max(top[j]);
            (old[j], new[j]) =
                (weight::<S, f32>(simd, highest[j] - both), weight::<S, f32>(simd, top[j] - both));
            (highest[j], totals[j]) = (both, totals[j].mul_add(old[j], sums[j] * new[j]));
        }
        let depth = count.next_multiple_of(2) / E::TERMS;
        let weights = MatRef::new(&weights[..depth * stride], depth, stride);
        for (strip, out) in out.chunks_exact_mut(VALUE_ROWS * step).enumerate() {
            let (values, scales) = head.values(block, depth, strip * VALUE_ROWS);
            let sums = tile::sums::<S, E, VALUE_ROWS, V>(simd, values.into(), weights, VALUE_ROWS);
            for i in 0..VALUE_ROWS {
                for j in 0..V {
                    let slot = &mut out[i * step + j * lanes..][..lanes];
                    let part = E::output::<S>(sums[i][j]) * simd.splat(scales[i]);
                    simd.load(slot).mul_add(old[j], part * new[j]).store(slot);
                }
            }
        }
    }
    for j in 0..V {
        let inverse = simd.splat(1.0) / totals[j];
        for row in out.chunks_exact_mut(step) {
            let slot = &mut row[j * lanes..][..lanes];
            (simd.load(slot) * inverse).store(slot);
        }
    }
}
