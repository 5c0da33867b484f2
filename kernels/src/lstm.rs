//! The element-wise step of an LSTM.

use crate::isa::{Isa, dispatch};
use crate::math::{sigmoid, tanh};
use crate::rows::update;
use crate::simd::{Simd, Vector};

/// The inputs of an LSTM's four gates, before their activations.
#[derive(Clone, Copy, Debug)]
pub struct Gates<'a> {
    /// `i`.
    pub input: &'a [f32],
    /// `f`.
    pub forget: &'a [f32],
    /// `o`.
    pub output: &'a [f32],
    /// `u`.
    pub candidate: &'a [f32],
}

impl Isa {
    /// `cell = clamp(σ(f)·cell + σ(i)·tanh(u), ±clip)`, then `hidden = σ(o)·tanh(cell)`.
    pub fn lstm_step(self, gates: Gates<'_>, clip: f32, cell: &mut [f32], hidden: &mut [f32]) {
        let Gates { input, forget, output, candidate } = gates;
        assert!(
            [input, forget, output, candidate, hidden].iter().all(|x| x.len() == cell.len()),
            "gates of unequal widths"
        );
        dispatch!(self, simd => {
            let (low, high) = (simd.splat(-clip), simd.splat(clip));
            update(simd, cell, [input, forget, candidate], #[inline(always)] |cell, [i, f, u]| {
                high.min(low.max(sigmoid(simd, f).mul_add(cell, sigmoid(simd, i) * tanh(simd, u))))
            });
            update(simd, hidden, [output, cell], #[inline(always)] |_, [o, cell]| sigmoid(simd, o) * tanh(simd, cell));
        })
    }
}
