//! The element-wise step of an LSTM.

use crate::isa::{Isa, dispatch};
use crate::math::{sigmoid, tanh};
use crate::rows::update;
use crate::simd::{Simd, Vector, VectorF32, for_lanes};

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

    /// Back through an unclipped [`Isa::lstm_step`] that took the cell from `before` to `after`. `gates` holds `i`,
    /// `f`, `o` and `u` in turn, and becomes their gradient. `cell_gradient` goes from `after`'s to `before`'s.
    pub fn lstm_step_gradient(
        self,
        gates: &mut [f32],
        [before, after]: [&[f32]; 2],
        hidden_gradient: &[f32],
        cell_gradient: &mut [f32],
    ) {
        let width = after.len();
        assert!(
            gates.len() == 4 * width
                && [before, hidden_gradient, cell_gradient].iter().all(|x| x.len() == width),
            "gates of unequal widths"
        );
        dispatch!(self, simd => for_lanes!(lanes in width, simd.lanes() => {
            let (one, gate) = (simd.splat(1.0), |n: usize| n * width + lanes.start..n * width + lanes.end);
            let (i, f) = (sigmoid(simd, simd.load(&gates[gate(0)])), sigmoid(simd, simd.load(&gates[gate(1)])));
            let (o, u) = (sigmoid(simd, simd.load(&gates[gate(2)])), tanh(simd, simd.load(&gates[gate(3)])));
            let (squashed, dh) = (tanh(simd, simd.load(&after[gate(0)])), simd.load(&hidden_gradient[gate(0)]));
            let dc = (dh * o).mul_add(one - squashed * squashed, simd.load(&cell_gradient[gate(0)]));
            (dc * u * i * (one - i)).store(&mut gates[gate(0)]);
            (dc * simd.load(&before[gate(0)]) * f * (one - f)).store(&mut gates[gate(1)]);
            (dh * squashed * o * (one - o)).store(&mut gates[gate(2)]);
            (dc * i * (one - u * u)).store(&mut gates[gate(3)]);
            // A gradient that has faded over many steps would become subnormal, and slow.
            (dc * f).zero_where_less((dc * f).abs(), simd.splat(1e-20)).store(&mut cell_gradient[gate(0)]);
        }))
    }
}
