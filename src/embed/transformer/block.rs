//! The weights of a transformer's blocks. Each part has its forward pass beside its pass for relevance.

use std::sync::OnceLock;

use protlens_kernels::{Epilogue, Isa};
use rayon::prelude::*;

use super::TransformerShape;
use crate::Result;
use crate::embed::model::Weights;
use crate::relevance::{Leak, inverse_deviation, multiply, through_norm};
use crate::tensor::{MatMut, MatRef, PackedWeights, Precision, Tensor};

/// `x·W + b`.
pub(super) struct Linear {
    weights: PackedWeights,
    bias: Tensor,
    transposed: OnceLock<PackedWeights>,
}

impl Linear {
    /// Loads PyTorch linear layers that read the same input, as one whose outputs stand side by side.
    fn load(
        weights: &dyn Weights,
        names: &[String],
        [outputs, inputs]: [usize; 2],
        precision: Precision,
    ) -> Result<Self> {
        let stack = |part: &str, shape: &[usize]| {
            let mut parts = names
                .iter()
                .map(|name| weights.tensor(&format!("{name}.{part}"), shape))
                .collect::<Result<Vec<_>>>()?;
            Ok::<_, crate::Error>(if parts.len() == 1 { parts.remove(0) } else { Tensor::stack(&parts) })
        };
        Ok(Self {
            weights: PackedWeights::new(stack("weight", &[outputs, inputs])?.matrix().t(), precision),
            bias: stack("bias", &[outputs])?,
            transposed: OnceLock::new(),
        })
    }

    pub(super) fn apply(&self, x: MatRef<'_, f32>, out: MatMut<'_, f32>, epilogue: Epilogue<'_, f32>) {
        self.weights.multiply_serial(x, out, epilogue.bias(&self.bias));
    }

    /// Packed on first use, since most runs never go in reverse.
    pub(super) fn transposed(&self) -> &PackedWeights {
        self.transposed.get_or_init(|| self.weights.transposed(..))
    }

    /// The factors of an input of this `width`, given the output's.
    pub(super) fn reverse(&self, factors: &[f32], width: usize, leak: &mut Leak) -> Tensor {
        leak.add_bias(&self.bias, factors);
        let rows = factors.len() / self.bias.len();
        let mut out = Tensor::scratch([rows, width]);
        self.transposed().multiply_serial(
            MatRef::new(factors, rows, self.bias.len()),
            out.matrix_mut(),
            Epilogue::store(),
        );
        out
    }
}

pub(in crate::embed) struct Norm {
    gain: Tensor,
    bias: Tensor,
    epsilon: f32,
}

impl Norm {
    pub(in crate::embed) fn load(
        weights: &dyn Weights,
        name: &str,
        shape: &TransformerShape,
    ) -> Result<Self> {
        let part = |part: &str| weights.tensor(&format!("{name}.{part}"), &[shape.hidden_size]);
        Ok(Self { gain: part("weight")?, bias: part("bias")?, epsilon: shape.layer_norm_eps })
    }

    pub(super) fn apply(&self, rows: &mut [f32]) {
        Isa::active().layer_norm(rows, &self.gain, &self.bias, self.epsilon);
    }

    /// What it would scale each of `rows` by.
    pub(super) fn scales(&self, rows: &[f32]) -> Vec<f32> {
        rows.chunks(self.gain.len()).map(|row| inverse_deviation(row, self.epsilon)).collect()
    }

    /// Takes the factors of its output to those of an input that had these `scales`.
    pub(super) fn reverse(&self, factors: &mut [f32], scales: &[f32], leak: &mut Leak) {
        leak.add_bias(&self.bias, factors);
        for (row, &scale) in factors.chunks_mut(self.gain.len()).zip(scales) {
            multiply(row, &self.gain);
            through_norm(row, scale);
        }
    }
}

pub(in crate::embed) struct Block {
    pub(super) query_key_value: Linear,
    pub(super) attention_output: Linear,
    pub(super) expand: Linear,
    pub(super) contract: Linear,
    /// Of the attention, and of the feed-forward part.
    pub(super) norms: [Norm; 2],
}

impl Block {
    /// Loads the first `depth` blocks, in parallel. Models differ in what they call the two `norms`.
    pub(in crate::embed) fn load_all(
        weights: &dyn Weights,
        shape: &TransformerShape,
        norms: [&str; 2],
        depth: usize,
        precision: Precision,
    ) -> Result<Vec<Self>> {
        let (width, inner) = (shape.hidden_size, shape.intermediate_size);
        let load = |i: usize| {
            let name = |part: &str| format!("encoder.layer.{i}.{part}");
            let linear = |parts: &[&str], shape| {
                Linear::load(weights, &Vec::from_iter(parts.iter().map(|part| name(part))), shape, precision)
            };
            Ok(Self {
                query_key_value: linear(
                    &["attention.self.query", "attention.self.key", "attention.self.value"],
                    [width, width],
                )?,
                attention_output: linear(&["attention.output.dense"], [width, width])?,
                expand: linear(&["intermediate.dense"], [inner, width])?,
                contract: linear(&["output.dense"], [width, inner])?,
                norms: [
                    Norm::load(weights, &name(norms[0]), shape)?,
                    Norm::load(weights, &name(norms[1]), shape)?,
                ],
            })
        };
        (0..depth).into_par_iter().map(load).collect()
    }
}
