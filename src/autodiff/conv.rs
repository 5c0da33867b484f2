//! Convolution, look-up and pooling, over tensors of `[sequences, positions, channels]`.

use protlens_kernels::{Activation, Conv, Epilogue, Isa, Lookup, Pooling};

use super::basic::relu_gradient;
use super::{Tape, Var};
use crate::tensor::{MatMut, PackedWeights, Precision, Tensor};

/// The form of a linear layer, `relu(conv(x) + bias + skip)`. It is one operation, because its kernel
/// does all of it in one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Affine {
    /// The convolution; [`Conv::DENSE`] for a dense layer.
    pub conv: Conv,
    /// Whether a ReLU follows.
    pub relu: bool,
}

impl Affine {
    /// The forward pass, which training, inference and relevance share.
    pub(crate) fn apply(
        self,
        x: &Tensor,
        weights: &PackedWeights,
        bias: &[f32],
        skip: Option<&Tensor>,
    ) -> Tensor {
        self.with(x, bias, skip, |out, epilogue| weights.convolve(self.conv, x, out, epilogue))
    }

    /// The forward pass, with `multiply` to supply the product.
    pub(super) fn with(
        self,
        x: &Tensor,
        bias: &[f32],
        skip: Option<&Tensor>,
        multiply: impl FnOnce(MatMut<'_, f32>, Epilogue<'_, f32>),
    ) -> Tensor {
        let mut y = Tensor::scratch([x.shape()[0], x.shape()[1], bias.len()]);
        let activation = if self.relu { Activation::Relu } else { Activation::Identity };
        let epilogue = Epilogue::store().bias(bias).activation(activation);
        let epilogue = skip.map_or(epilogue, |skip| epilogue.residual(skip.matrix()));
        multiply(y.matrix_mut(), epilogue);
        y
    }
}

/// The forward pass of [`Tape::lookup`].
pub(crate) fn lookup(
    shape: Lookup,
    tokens: &[u8],
    contexts: &[usize],
    table: &Tensor,
    biases: &Tensor,
) -> Tensor {
    let (isa, length, channels) = (Isa::active(), tokens.len() / contexts.len(), table.cols());
    let mut y = Tensor::zeros([contexts.len(), length, channels]);
    for ((y, tokens), &context) in y.chunks_mut(length * channels).zip(tokens.chunks(length)).zip(contexts) {
        isa.add_to_rows(y, biases.row(context));
        isa.lookup(shape, tokens, table.matrix(), MatMut::new(y, length, channels));
    }
    y
}

/// The forward pass of [`Tape::pool`].
pub(crate) fn pool(pooling: Pooling, size: usize, x: &Tensor) -> Tensor {
    assert!(x.shape()[1].is_multiple_of(size), "pooling {:?} by {size}", x.shape());
    let mut y = Tensor::scratch([x.shape()[0], x.shape()[1] / size, x.cols()]);
    Isa::active().pool(pooling, x.matrix(), y.matrix_mut());
    y
}

impl Tape<'_> {
    /// A linear layer. `weights` is `[taps, inputs, outputs]`.
    pub fn affine(&mut self, affine: Affine, x: Var, weights: Var, bias: Var, skip: Option<Var>) -> Var {
        match (affine.conv.taps, self[weights].len()) {
            (1, 1) => self.scalar_affine(affine.relu, x, weights, bias, skip),
            (1, _) => self.dense(affine, x, weights, bias, skip),
            _ => self.convolution(affine, x, weights, bias, skip),
        }
    }

    fn convolution(&mut self, affine: Affine, x: Var, weights: Var, bias: Var, skip: Option<Var>) -> Var {
        let isa = Isa::active();
        let packed = PackedWeights::new(self[weights].matrix(), Precision::F32);
        let y = affine.apply(&self[x], &packed, &self[bias], skip.map(|skip| &self[skip]));
        self.record([x, weights, bias].into_iter().chain(skip), y, move |tape, y, mut dy, gradients| {
            let (conv, length) = (affine.conv, y.shape()[1]);
            if affine.relu {
                relu_gradient(y, &mut dy);
            }
            isa.add_rows(gradients.sum(tape, bias), dy.matrix());
            let dw = gradients.sum(tape, weights).matrix_mut();
            isa.conv_weight_gradient(conv, length, tape[x].matrix(), dy.matrix(), dw);
            if tape.tracks(x) {
                let transposed = isa.conv_transposed_weights(conv, tape[weights].matrix());
                let mut dx = Tensor::scratch(tape[x].shape());
                isa.conv(conv, length, dy.matrix(), &transposed, dx.matrix_mut(), Epilogue::store());
                gradients.add(x, dx);
            }
            if let Some(skip) = skip {
                gradients.add(skip, dy);
            }
        })
    }

    /// The convolution of one-hot `tokens`, plus the row of `biases` for each sequence's context.
    /// `table` is `[taps, symbols, outputs]`.
    pub fn lookup(
        &mut self,
        shape: Lookup,
        tokens: Vec<u8>,
        contexts: Vec<usize>,
        table: Var,
        biases: Var,
    ) -> Var {
        let y = lookup(shape, &tokens, &contexts, &self[table], &self[biases]);
        self.record([table, biases], y, move |tape, _, dy, gradients| {
            let (isa, length) = (Isa::active(), dy.shape()[1]);
            for (i, (tokens, &context)) in tokens.chunks(length).zip(&contexts).enumerate() {
                let dy = dy.matrix().block(i * length..(i + 1) * length, ..);
                isa.lookup_table_gradient(shape, tokens, dy, gradients.sum(tape, table).matrix_mut());
                isa.add_rows(gradients.sum(tape, biases).row_mut(context), dy);
            }
        })
    }

    /// Pools each `size` consecutive positions into one.
    pub fn pool(&mut self, pooling: Pooling, size: usize, x: Var) -> Var {
        self.record([x], pool(pooling, size, &self[x]), move |tape, y, dy, gradients| {
            let dx = gradients.sum(tape, x).matrix_mut();
            Isa::active().pool_gradient(pooling, tape[x].matrix(), y.matrix(), dy.matrix(), dx);
        })
    }
}
