//! Softmax.

use crate::isa::{Isa, dispatch};
use crate::math;
use crate::simd::{Simd, Vector, for_lanes};

impl Isa {
    /// Turns `logits` into probabilities, and returns `ln Σ eˣ`. A logit of -∞ gets probability zero.
    /// The absolute error of a probability is under 3e-7.
    pub fn softmax(self, logits: &mut [f32]) -> f32 {
        dispatch!(self, simd => softmax(simd, logits))
    }
}

#[inline(always)]
fn softmax<S: Simd>(simd: S, values: &mut [f32]) -> f32 {
    let largest = crate::reduce::largest(simd, values);
    let mut sums = simd.splat(0.0);
    for_lanes!(lanes in values.len(), S::F32::LANES => {
        let values = &mut values[lanes];
        math::exp(simd, simd.load(values) - simd.splat(largest)).store(values);
        // Loaded again, so that lanes past the end count as zero.
        sums = sums + simd.load(values);
    });
    let sum = sums.sum();
    values.iter_mut().for_each(|value| *value /= sum);
    largest + sum.ln()
}
