//! Arithmetic, indexing and dropout.

use protlens_kernels::Isa;
use rand::RngExt;

use super::{Tape, Var};
use crate::random::Random;
use crate::tensor::{Tensor, dot};

/// What [`Tape::normalise`] adds to the variance.
pub(crate) const NORM_EPSILON: f32 = 1e-5;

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

    /// Tensors of one shape with their columns side by side, in `shape`.
    pub fn join(&mut self, parts: Vec<Var>, shape: &[usize]) -> Var {
        let joined = Tensor::side_by_side(parts.iter().map(|&part| self[part].clone()).collect());
        self.record(parts.clone(), joined.reshape(shape), move |tape, _, dy, gradients| {
            dy.parts(parts.len(), tape[parts[0]].shape())
                .zip(&parts)
                .for_each(|(own, &part)| gradients.add(part, own));
        })
    }

    /// Gives each sequence, over all of its positions and channels, zero mean and unit variance.
    pub fn normalise(&mut self, x: Var) -> Var {
        let (isa, mut y, size) = (Isa::active(), self[x].clone(), self[x].len() / self[x].shape()[0]);
        let normalise = |row: &mut [f32]| {
            let mean = isa.sum(row) / size as f32;
            isa.zip::<_, f32, 0>(row, [], |x, []| *x -= mean);
            let scale = (dot(row, row) as f32 / size as f32 + NORM_EPSILON).powf(-0.5);
            isa.zip::<_, f32, 0>(row, [], |x, []| *x *= scale);
            scale
        };
        let scales = Vec::from_iter(y.chunks_mut(size).map(normalise));
        self.record([x], y, move |_, y, mut dy, gradients| {
            for ((dy, y), scale) in dy.chunks_mut(size).zip(y.chunks(size)).zip(scales) {
                let (mean, along) = (isa.sum(dy) / size as f32, dot(dy, y) as f32 / size as f32);
                isa.zip(dy, [y], |dy, [y]| *dy = scale * (*dy - mean - along * y));
            }
            gradients.add(x, dy);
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
        let (mut mask, kept) = (Tensor::scratch(shape), 1.0 / (1.0 - rate));
        let mut draws = vec![0_u32; mask.len()];
        random.fill(&mut draws[..]);
        let least = (rate * (1 << 24) as f32).ceil() as u32;
        Isa::active()
            .zip(&mut mask, [&draws], |mask, [draw]| *mask = if draw >> 8 >= least { kept } else { 0.0 });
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
