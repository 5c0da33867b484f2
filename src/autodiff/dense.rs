//! Dense layers, whose weights may be far larger than their inputs.

use protlens_kernels::{Epilogue, Isa};

use super::basic::relu_gradient;
use super::{Affine, Gradient, Tape, Var};
use crate::tensor::{NARROW, Tensor, dot};

impl Tape<'_> {
    /// [`Tape::affine`] with one tap.
    pub(super) fn dense(
        &mut self,
        affine: Affine,
        x: Var,
        weights: Var,
        bias: Var,
        skip: Option<Var>,
    ) -> Var {
        let precision = self.precision.for_weights(&self[weights]);
        // However few its weights, a narrow product gains from `Fast`, and is not rounded.
        let forward = if self[weights].cols() <= NARROW { self.precision } else { precision };
        let y = affine.with(&self[x], &self[bias], skip.map(|skip| &self[skip]), |out, epilogue| {
            forward.multiply(self[x].matrix(), self[weights].matrix(), out, epilogue)
        });
        self.record([x, weights, bias].into_iter().chain(skip), y, move |tape, y, mut dy, gradients| {
            if affine.relu {
                relu_gradient(y, &mut dy);
            }
            if tape.tracks(bias) {
                Isa::active().add_rows(gradients.sum(tape, bias), dy.matrix());
            }
            if tape.tracks(x) {
                let (w, mut dx) = (tape[weights].matrix(), Tensor::scratch(tape[x].shape()));
                if dy.rows() < w.rows() {
                    // As `(W·dyᵀ)ᵀ`, since transposing the weights would cost more.
                    let mut transposed = Tensor::scratch([w.rows(), dy.rows()]);
                    precision.multiply(w, dy.matrix().t(), transposed.matrix_mut(), Epilogue::store());
                    dx.matrix_mut().copy_from(transposed.matrix().t());
                } else {
                    precision.multiply(dy.matrix(), w.t(), dx.matrix_mut(), Epilogue::store());
                }
                gradients.add(x, dx);
            }
            skip.into_iter().for_each(|skip| gradients.add(skip, dy.clone()));
            gradients.add(weights, Gradient::Product { x: tape.share(x), dy, precision });
        })
    }

    /// [`Tape::affine`] with a single weight, which as a product would fill one lane of each vector.
    pub(super) fn scalar_affine(
        &mut self,
        relu: bool,
        x: Var,
        weight: Var,
        bias: Var,
        skip: Option<Var>,
    ) -> Var {
        let (isa, w, b) = (Isa::active(), self[weight][0], self[bias][0]);
        let mut y = self[x].map(|x| w * x + b);
        skip.into_iter().for_each(|skip| y.add(&self[skip]));
        if relu {
            isa.activate(protlens_kernels::Activation::Relu, &mut y);
        }
        self.record([x, weight, bias].into_iter().chain(skip), y, move |tape, y, mut dy, gradients| {
            if relu {
                relu_gradient(y, &mut dy);
            }
            gradients.sum(tape, weight)[0] += dot(&tape[x], &dy) as f32;
            gradients.sum(tape, bias)[0] += isa.sum(&dy);
            if tape.tracks(x) {
                gradients.add(x, dy.map(|dy| w * dy));
            }
            skip.into_iter().zip([dy]).for_each(|(skip, dy)| gradients.add(skip, dy));
        })
    }
}
