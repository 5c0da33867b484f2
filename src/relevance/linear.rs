//! Relevance through dense, convolution and residual layers. A ReLU passes it on unchanged.

use protlens_kernels::{Conv, Epilogue, Isa, Lookup, Packed};

use super::{Leak, Rule, multiply};
use crate::autodiff::Affine;
use crate::autodiff::conv::lookup;
use crate::tensor::{PackedWeights, Precision, Tensor};

/// A convolution or dense layer, reweighed by a rule and packed for both directions.
pub(crate) struct ConvRule {
    rule: Rule,
    conv: Conv,
    weights: PackedWeights,
    transposed: Packed<f32>,
    bias: Tensor,
}

impl ConvRule {
    pub(crate) fn new(rule: Rule, conv: Conv, weights: &Tensor, bias: &Tensor) -> Self {
        let (isa, weights) = (Isa::active(), weights.map(|w| rule.weight(w)));
        let transposed = isa.conv_transposed_weights(conv, weights.matrix());
        Self {
            rule,
            conv,
            weights: PackedWeights::new(weights.matrix(), Precision::F32),
            transposed,
            bias: bias.map(|b| rule.bias(b)),
        }
    }

    /// The relevance of `x` and of `skip`, given the output's. A skip connection is a weight of 1.
    pub(crate) fn propagate(
        &self,
        x: &Tensor,
        skip: Option<&Tensor>,
        relevance: &Tensor,
        leak: &mut Leak,
    ) -> (Tensor, Option<Tensor>) {
        let skip_weight = self.rule.weight(1.0);
        let mut skip = skip.map(|skip| skip.map(|x| x * skip_weight));
        let z = Affine { conv: self.conv, relu: false }.apply(x, &self.weights, &self.bias, skip.as_ref());
        let quotients = self.rule.quotients(relevance, &z, leak);
        leak.bias += self.rule.bias_share(&self.bias, &quotients);

        let mut shares = Tensor::scratch(x.shape());
        let (length, out) = (x.shape()[1], shares.matrix_mut());
        Isa::active().conv(self.conv, length, quotients.matrix(), &self.transposed, out, Epilogue::store());
        multiply(&mut shares, x);
        if let Some(skip) = &mut skip {
            multiply(skip, &quotients);
        }
        (shares, skip)
    }
}

/// A convolution over one-hot input, reweighed by a rule.
pub(crate) struct LookupRule {
    rule: Rule,
    shape: Lookup,
    table: Tensor,
    biases: Tensor,
}

impl LookupRule {
    pub(crate) fn new(rule: Rule, shape: Lookup, table: &Tensor, biases: &Tensor) -> Self {
        Self { rule, shape, table: table.map(|w| rule.weight(w)), biases: biases.map(|b| rule.bias(b)) }
    }

    /// The relevance of each token of one sequence.
    pub(crate) fn propagate(
        &self,
        tokens: &[u8],
        context: usize,
        relevance: &Tensor,
        leak: &mut Leak,
    ) -> Tensor {
        let z = lookup(self.shape, tokens, &[context], &self.table, &self.biases);
        let quotients = self.rule.quotients(relevance, &z, leak);
        leak.bias += self.rule.bias_share(self.biases.row(context), &quotients);

        let mut shares = Tensor::zeros([1, tokens.len(), 1]);
        Isa::active().lookup_input_gradient(
            self.shape,
            tokens,
            self.table.matrix(),
            quotients.matrix(),
            &mut shares,
        );
        shares
    }
}
