//! Attention over tokens of width 1, `yᵢ = Σⱼ softmaxⱼ(qᵢ·kⱼ)·vⱼ`, without its n×n scores.
//!
//! Queries are put in bins. With keys centred and scaled to `|k| ≤ 1`, a query at `c + t` in the bin around `c` has
//! `exp(q·k) = exp(c·k)·Σₚ tᵖkᵖ/p!`. For `|t| ≤ 1`, twelve terms leave a relative error under 2e-8. So a bin needs
//! one pass over the keys, whatever it holds, and a query needs only a polynomial.

// Constant bounds let these loops unroll into registers.
#![allow(clippy::needless_range_loop)]

use crate::isa::{Isa, dispatch};
use crate::math::exp;
use crate::simd::{Simd, Vector, for_lanes};

const TERMS: usize = 12;
type Series = [f32; TERMS];

const INVERSE_FACTORIALS: Series = {
    let (mut values, mut p) = ([1.0; TERMS], 1);
    while p < TERMS {
        values[p] = values[p - 1] / p as f32;
        p += 1;
    }
    values
};

/// The queries whose scaled values lie within 1 of `centre`.
struct Bin<'a> {
    centre: f32,
    /// Their places, and their distances `t` from it.
    places: &'a [u32],
    offsets: &'a [f32],
}

/// One sequence of tokens, made ready.
struct Tokens {
    keys: Vec<f32>,
    /// What the keys were divided by, and the queries multiplied by.
    radius: f32,
    /// Each query's place, by bin; its `t`; and each bin's centre and end.
    places: Vec<u32>,
    offsets: Vec<f32>,
    bins: Vec<(f32, usize)>,
}

impl Tokens {
    fn new(queries: &[f32], keys: &[f32]) -> Self {
        let (low, high) =
            keys.iter().fold((f32::INFINITY, f32::NEG_INFINITY), |(low, high), &k| (low.min(k), high.max(k)));
        let (middle, radius) = (low.midpoint(high), (0.5 * (high - low)).max(1e-20));
        let bin = |q: f32| (0.5 * q * radius + 0.5).floor() as i32;
        let mut order = Vec::from_iter(queries.iter().zip(0_u32..).map(|(&q, place)| (bin(q), place)));
        order.sort_by_key(|&(bin, _)| bin);
        let mut bins = Vec::new();
        for group in order.chunk_by(|a, b| a.0 == b.0) {
            bins.push((
                2.0 * group[0].0 as f32,
                bins.last().map_or(0, |last: &(f32, usize)| last.1) + group.len(),
            ));
        }
        Self {
            keys: keys.iter().map(|k| (k - middle) / radius).collect(),
            radius,
            places: order.iter().map(|&(_, place)| place).collect(),
            offsets: order
                .iter()
                .map(|&(bin, i)| (queries[i as usize] * radius - 2.0 * bin as f32).clamp(-1.0, 1.0))
                .collect(),
            bins,
        }
    }

    fn bins(&self) -> impl Iterator<Item = Bin<'_>> {
        let starts = [0].into_iter().chain(self.bins.iter().map(|bin| bin.1));
        self.bins.iter().zip(starts).map(|(&(centre, end), start)| Bin {
            centre,
            places: &self.places[start..end],
            offsets: &self.offsets[start..end],
        })
    }

    /// Fills `weights` with `exp(centre·k)` over its largest, and returns the series in `t` of the softmax's
    /// denominator and of its numerator.
    #[inline(always)]
    fn series<S: Simd>(&self, simd: S, centre: f32, values: &[f32], weights: &mut [f32]) -> [Series; 2] {
        let mut sums = [[simd.splat(0.0); TERMS]; 2];
        for_lanes!(lanes in values.len(), simd.lanes() => {
            let (k, v) = (simd.load(&self.keys[lanes.clone()]), simd.load(&values[lanes.clone()]));
            exp(simd, (k - simd.splat(centre.signum())) * simd.splat(centre)).store(&mut weights[lanes.clone()]);
            // Loaded again, so that lanes past the end count as zero.
            let mut term = simd.load(&weights[lanes]);
            for p in 0..TERMS {
                (sums[0][p], sums[1][p], term) = (sums[0][p] + term, term.mul_add(v, sums[1][p]), term * k);
            }
        });
        let mut series = [INVERSE_FACTORIALS; 2];
        for p in 0..TERMS {
            series[0][p] *= sums[0][p].sum();
            series[1][p] *= sums[1][p].sum();
        }
        series
    }
}

/// A series at `x`, and its slope there.
#[inline(always)]
fn evaluate<S: Simd>(simd: S, series: &Series, x: S::F32) -> (S::F32, S::F32) {
    let (mut value, mut slope) = (simd.splat(0.0), simd.splat(0.0));
    for &term in series.iter().rev() {
        (value, slope) = (value.mul_add(x, simd.splat(term)), slope.mul_add(x, value));
    }
    (value, slope)
}

/// Puts each lane of `vector` in its one of `places`.
#[inline(always)]
fn scatter<V: Vector<Scalar = f32>>(vector: V, places: &[u32], out: &mut [f32]) {
    let mut lanes = [0.0; crate::simd::MAX_LANES];
    vector.store(&mut lanes);
    places.iter().zip(lanes).for_each(|(&place, lane)| out[place as usize] = lane);
}

impl Isa {
    /// `outᵢ = Σⱼ softmaxⱼ(qᵢ·kⱼ)·vⱼ` over one sequence. Its time grows with the length times the range of the scores.
    pub fn attend_scalars(self, [queries, keys, values]: [&[f32]; 3], out: &mut [f32]) {
        assert!([keys, values, out].iter().all(|x| x.len() == queries.len()), "tokens of unequal numbers");
        let (tokens, mut weights) = (Tokens::new(queries, keys), vec![0.0; keys.len()]);
        dispatch!(self, simd => for Bin { centre, places, offsets } in tokens.bins() {
            let [below, above] = tokens.series(simd, centre, values, &mut weights);
            for_lanes!(lanes in offsets.len(), simd.lanes() => {
                let t = simd.load(&offsets[lanes.clone()]);
                scatter(evaluate(simd, &above, t).0 / evaluate(simd, &below, t).0, &places[lanes], out)
            });
        })
    }

    /// The gradients of the queries, keys and values of [`Isa::attend_scalars`], given its output's.
    pub fn attend_scalars_gradient(
        self,
        [queries, keys, values]: [&[f32]; 3],
        dy: &[f32],
        [dq, dk, dv]: [&mut [f32]; 3],
    ) {
        assert!(
            [keys, values, dy, dq, dk, dv].iter().all(|x| x.len() == queries.len()),
            "tokens of unequal numbers"
        );
        let (tokens, mut weights) = (Tokens::new(queries, keys), vec![0.0; keys.len()]);
        dk.fill(0.0);
        dv.fill(0.0);
        dispatch!(self, simd => for Bin { centre, places, offsets } in tokens.bins() {
            let [below, above] = tokens.series(simd, centre, values, &mut weights);
            let (dy, radius) = (Vec::from_iter(places.iter().map(|&i| dy[i as usize])), simd.splat(tokens.radius));
            // With p the softmax: dvⱼ = Σᵢ pᵢⱼ·dyᵢ and dkⱼ = Σᵢ pᵢⱼ·dyᵢ·qᵢ·(vⱼ - yᵢ). Each sum is a series in kⱼ.
            let mut sums = [[simd.splat(0.0); TERMS]; 3];
            for_lanes!(lanes in offsets.len(), simd.lanes() => {
                let t = simd.load(&offsets[lanes.clone()]);
                let ((total, total_slope), (sum, sum_slope)) = (evaluate(simd, &below, t), evaluate(simd, &above, t));
                let (y, mut term) = (sum / total, simd.load(&dy[lanes.clone()]) / total);
                scatter(term * radius * (sum_slope - y * total_slope), &places[lanes], dq);
                let q = (t + simd.splat(centre)) / radius;
                for p in 0..TERMS {
                    (sums[0][p], sums[1][p]) = (sums[0][p] + term, term.mul_add(q, sums[1][p]));
                    (sums[2][p], term) = (term.mul_add(q * y, sums[2][p]), term * t);
                }
            });
            let mut series = [INVERSE_FACTORIALS; 3];
            for (series, sums) in series.iter_mut().zip(&sums) {
                for p in 0..TERMS {
                    series[p] *= sums[p].sum();
                }
            }
            for_lanes!(lanes in values.len(), simd.lanes() => {
                let (k, weight) = (simd.load(&tokens.keys[lanes.clone()]), simd.load(&weights[lanes.clone()]));
                let spread = simd.load(&values[lanes.clone()]) * evaluate(simd, &series[1], k).0 - evaluate(simd, &series[2], k).0;
                weight.mul_add(spread, simd.load(&dk[lanes.clone()])).store(&mut dk[lanes.clone()]);
                weight.mul_add(evaluate(simd, &series[0], k).0, simd.load(&dv[lanes.clone()])).store(&mut dv[lanes]);
            });
        })
    }
}
