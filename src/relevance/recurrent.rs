//! Relevance through an LSTM, by the gate rule (Arras et al. 2017): a gate only weighs, and its signal takes all.

use protlens_kernels::{Activation, Gates, Isa};

use crate::tensor::Tensor;

/// One step back. Given the factors of the state that a step gave, and the `cell` that it left, this returns the
/// factors of the candidate's input. `cell_factors` go from that cell's to those of the one before.
pub(crate) fn through_cell(
    gates: Gates<'_>,
    cell: &[f32],
    state_factors: &[f32],
    cell_factors: &mut [f32],
) -> Tensor {
    let isa = Isa::active();
    let of = |activation, values: &[f32]| {
        let mut values = Tensor::from_slice([1, values.len()], values);
        isa.activate(activation, &mut values);
        values
    };
    // A tanh passes relevance on unchanged, and so acts on factors as its ratio.
    let ratio = |squashed: f32, x: f32| if x.abs() < 1e-10 { 1.0 } else { squashed / x };
    let [input, forget, output] =
        [gates.input, gates.forget, gates.output].map(|gate| of(Activation::Sigmoid, gate));
    isa.zip(
        cell_factors,
        [state_factors, &output, &of(Activation::Tanh, cell), cell],
        |c, [h, o, squashed, cell]| *c += h * o * ratio(squashed, cell),
    );
    let mut candidate = of(Activation::Tanh, gates.candidate);
    isa.zip(&mut candidate, [cell_factors, &input, gates.candidate], |u, [c, i, z]| {
        *u = c * i * ratio(*u, z)
    });
    super::multiply(cell_factors, &forget);
    candidate
}
