//! One step of an optimiser, in one pass over the weights.

use crate::isa::{Isa, dispatch};
use crate::simd::{Simd, Vector, VectorF32, for_lanes};

/// How the slope `scale·gradient + decay·weight` changes a weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Update {
    /// The factor on the gradient.
    pub scale: f32,
    /// The share of a weight that is added to its gradient.
    pub decay: f32,
    /// The learning rate.
    pub rate: f32,
    /// What is remembered between steps.
    pub memory: Memory,
}

/// The running averages of an [`Update`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    /// One for each weight: `v = momentum·v + slope`, then `w -= rate·(slope + momentum·v)`.
    Velocity {
        /// The share of `v` that a step keeps.
        momentum: f32,
    },
    /// Two: the means `m` of the slope and `v` of its square. Then `w = kept·w - rate·m / (√(unbias·v) + epsilon)`.
    Moments {
        /// The shares of `m` and of `v` that a step keeps.
        betas: (f32, f32),
        /// Makes up for `v` having started at zero.
        unbias: f32,
        /// Added to the denominator.
        epsilon: f32,
        /// The share of a weight that a step keeps.
        kept: f32,
    },
}

impl Isa {
    /// Updates `weights`. `state` holds each of their running averages in turn, and starts as zeros.
    pub fn update(self, update: Update, gradient: &[f32], weights: &mut [f32], state: &mut [f32]) {
        assert_eq!(gradient.len(), weights.len(), "a gradient of another size");
        update.apply(self, gradient, update.arrays(weights, state));
    }
}

impl Update {
    /// The weights and their averages. One that is not kept is empty.
    pub(crate) fn arrays<'a>(self, weights: &'a mut [f32], state: &'a mut [f32]) -> [&'a mut [f32]; 3] {
        let averages = if let Memory::Velocity { .. } = self.memory { 1 } else { 2 };
        assert_eq!(state.len(), averages * weights.len(), "an optimiser's state of another size");
        let (first, second) = state.split_at_mut(weights.len());
        [weights, first, second]
    }

    pub(crate) fn apply(self, isa: Isa, gradient: &[f32], arrays: [&mut [f32]; 3]) {
        dispatch!(isa, simd => self.run(simd, gradient, arrays))
    }

    #[inline(always)]
    fn run<S: Simd>(self, simd: S, gradient: &[f32], [weights, first, second]: [&mut [f32]; 3]) {
        let (scale, decay, rate) = (simd.splat(self.scale), simd.splat(self.decay), simd.splat(self.rate));
        let (weights, first) = (&mut weights[..gradient.len()], &mut first[..gradient.len()]);
        match self.memory {
            Memory::Velocity { momentum } => for_lanes!(lanes in gradient.len(), simd.lanes() => {
                let (momentum, w) = (simd.splat(momentum), simd.load(&weights[lanes.clone()]));
                let slope = scale * simd.load(&gradient[lanes.clone()]) + decay * w;
                let v = flush(simd, momentum * simd.load(&first[lanes.clone()]) + slope);
                v.store(&mut first[lanes.clone()]);
                (w - rate * (slope + momentum * v)).store(&mut weights[lanes]);
            }),
            Memory::Moments { betas: (b1, b2), unbias, epsilon, kept } => {
                for_lanes!(lanes in gradient.len(), simd.lanes() => {
                    let w = simd.load(&weights[lanes.clone()]);
                    let slope = scale * simd.load(&gradient[lanes.clone()]) + decay * w;
                    let m = flush(simd, simd.splat(b1) * simd.load(&first[lanes.clone()]) + simd.splat(1.0 - b1) * slope);
                    let v = flush(simd, simd.splat(b2) * simd.load(&second[lanes.clone()]) + simd.splat(1.0 - b2) * slope * slope);
                    m.store(&mut first[lanes.clone()]);
                    v.store(&mut second[lanes.clone()]);
                    let step = rate * m / ((simd.splat(unbias) * v).sqrt() + simd.splat(epsilon));
                    flush(simd, simd.splat(kept) * w - step).store(&mut weights[lanes]);
                })
            }
        }
    }
}

/// The averages of a unit that has gone quiet decay into subnormal numbers, which many processors handle
/// a hundred times slower.
#[inline(always)]
fn flush<S: Simd>(simd: S, x: S::F32) -> S::F32 {
    x.zero_where_less(x.abs(), simd.splat(1e-30))
}
