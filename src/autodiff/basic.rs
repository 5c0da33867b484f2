//! Arithmetic, indexing and dropout.

use protlens_kernels::Isa;
use rand::RngExt;

use super::{Tape, Var};
use crate::random::Random;
use crate::tensor::Tensor;

impl Tape<'_> {
    /// `a + b`.
    pub fn add(&mut self, a: Var, b: Var) -> Var {
        let mut sum = self[a].clone();
        sum.add(&self[b]);
        self.record([a, b], sum, move |_, _, dy, gradients| {
            gradients.add(a, dy.clone());
            gradients.add(b, dy);
        })
    }

    /// `factor·x`.
    pub fn scale(&mut self, x: Var, factor: f32) -> Var {
        self.record([x], self[x].map(|x| x * factor), move |_, _, dy, gradients| {
            gradients.add(x, dy.map(|dy| dy * factor));
        })
    }

    /// `max(x, 0)`.
    pub fn relu(&mut self, x: Var) -> Var {
        self.record([x], self[x].map(|x| x.max(0.0)), move |_, y, mut dy, gradients| {
            relu_gradient(y, &mut dy);
            gradients.add(x, dy);
        })
    }

    /// The same values in another shape.
    pub fn reshape(&mut self, x: Var, shape: &[usize]) -> Var {
        self.record([x], self[x].clone().reshape(shape), move |tape, _, dy, gradients| {
            gradients.add(x, dy.reshape(tape[x].shape()));
        })
    }

    /// The values of `x` at the flat `indices`, in `shape`.
    pub fn gather(&mut self, x: Var, indices: Vec<usize>, shape: &[usize]) -> Var {
        let values: &[f32] = &self[x];
        let picked = Tensor::from_fn([indices.len()], |i| values[indices[i]]).reshape(shape);
        self.record([x], picked, move |tape, _, dy, gradients| {
            let dx: &mut [f32] = gradients.sum(tape, x);
            indices.iter().zip(dy.iter()).for_each(|(&i, dy)| dx[i] += dy);
        })
    }

    /// Zeroes each channel of each sequence with probability `rate`, and scales the rest to keep the mean.
    /// `x` is `[sequences, positions, channels]`; with one position this is ordinary dropout.
    pub fn dropout(&mut self, x: Var, rate: f32, random: &mut Random) -> Var {
        let shape = [self[x].shape()[0], self[x].cols()];
        let mask = Tensor::from_fn(shape, |_| f32::from(random.random::<f32>() >= rate) / (1.0 - rate));
        let mut y = Tensor::scratch(self[x].shape());
        Isa::active().scale_columns(&mut y, &self[x], mask.matrix(), false);
        self.record([x], y, move |tape, _, dy, gradients| {
            Isa::active().scale_columns(gradients.sum(tape, x), &dy, mask.matrix(), true);
        })
    }
}

/// Takes the gradient of a ReLU's output `y` to that of its input.
pub(super) fn relu_gradient(y: &Tensor, dy: &mut Tensor) {
    Isa::active().zip(dy, [y], |dy, [y]| *dy = if y > 0.0 { *dy } else { 0.0 });
}
