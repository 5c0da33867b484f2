//! What each kind of layer does in training and in inference. `propagate.rs` has what it does to relevance.

use std::sync::Arc;

use protlens_kernels::{Activation, Isa, Lookup, Pooling};

use super::network::{Input, Node};
use crate::autodiff::{Affine, Tape, Var, conv};
use crate::random::{Random, seeded};
use crate::tensor::{PackedWeights, Precision, Tensor};

/// One layer. `Node`s are earlier layers, and bare indices point into the network's weights.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Layer {
    Features,
    Residues { source: usize },
    Symbols { shape: Lookup, table: usize, biases: usize },
    Affine { x: Node, affine: Affine, weights: usize, bias: usize, skip: Option<Node> },
    Pool { x: Node, pooling: Pooling, size: usize },
    Flatten { x: Node },
    Dropout { x: Node, rate: f32 },
    Join { parts: Vec<Node>, shape: (usize, usize) },
    Normalise { x: Node },
    Mix { values: Node, keys: Node, query: usize, relu: bool },
    Attend { inputs: [Node; 3] },
    Lstm { inputs: Node, weights: usize, reversed: bool },
    PoolProteins { x: Node, pooling: Pooling },
}

const WRONG_INPUT: &str = "the input is not of the kind that the network starts with";

impl Layer {
    /// The forward pass on a tape, which knows its gradient.
    pub(super) fn record(
        &self,
        tape: &mut Tape<'_>,
        w: &[Var],
        input: Input<'_>,
        nodes: &[Var],
        random: &mut Random,
    ) -> Var {
        match (self, input) {
            (Self::Features, Input::Features(features)) => tape.constant(features.clone()),
            (&Self::Residues { source }, Input::Residues { sources, .. }) => {
                tape.constant(Arc::clone(&sources[source]))
            }
            (&Self::Symbols { shape, table, biases }, Input::Symbols { tokens, contexts }) => {
                let z = tape.lookup(shape, tokens.to_vec(), contexts.to_vec(), w[table], w[biases]);
                tape.relu(z)
            }
            (&Self::Lstm { inputs, weights, reversed }, Input::Residues { lengths, .. }) => {
                tape.lstm(nodes[inputs.0], w[weights], lengths, reversed)
            }
            (&Self::PoolProteins { x, pooling }, Input::Residues { lengths, .. }) => {
                tape.pool_proteins(pooling, nodes[x.0], lengths)
            }
            (
                Self::Features
                | Self::Residues { .. }
                | Self::Symbols { .. }
                | Self::Lstm { .. }
                | Self::PoolProteins { .. },
                _,
            ) => panic!("{WRONG_INPUT}"),
            (&Self::Affine { x, affine, weights, bias, skip }, _) => {
                tape.affine(affine, nodes[x.0], w[weights], w[bias], skip.map(|skip| nodes[skip.0]))
            }
            (&Self::Pool { x, pooling, size }, _) => tape.pool(pooling, size, nodes[x.0]),
            (Self::Flatten { x }, _) => tape.reshape(nodes[x.0], &flat(&tape[nodes[x.0]])),
            (&Self::Dropout { x, rate }, _) => tape.dropout(nodes[x.0], rate, random),
            (Self::Join { parts, shape }, _) => {
                let sequences = tape[nodes[parts[0].0]].shape()[0];
                tape.join(parts.iter().map(|part| nodes[part.0]).collect(), &[sequences, shape.0, shape.1])
            }
            (Self::Normalise { x }, _) => tape.normalise(nodes[x.0]),
            (&Self::Mix { values, keys, query, relu }, _) => {
                let mixed = tape.mix(nodes[values.0], nodes[keys.0], w[query]);
                if relu { tape.relu(mixed) } else { mixed }
            }
            (Self::Attend { inputs }, _) => tape.attend_scalars(inputs.map(|input| nodes[input.0])),
        }
    }

    /// The weights that [`Layer::infer`] wants packed.
    pub(super) fn pack(&self, w: &[Tensor], precision: Precision) -> Option<PackedWeights> {
        let Self::Affine { weights, .. } = *self else { return None };
        // Integers go in pairs of channels, and a narrow layer is not worth their rounding.
        let suits = w[weights].shape()[1].is_multiple_of(2) && w[weights].rows() >= 128;
        (w[weights].len() > 1)
            .then(|| PackedWeights::new(w[weights].matrix(), if suits { precision } else { Precision::F32 }))
    }

    /// The forward pass without dropout. Layers that gain nothing from packing borrow a tape.
    pub(super) fn infer(
        &self,
        w: &[Tensor],
        packed: Option<&PackedWeights>,
        input: Input<'_>,
        nodes: &[Arc<Tensor>],
    ) -> Arc<Tensor> {
        match (self, input, packed) {
            (&Self::Symbols { shape, table, biases }, Input::Symbols { tokens, contexts }, _) => {
                let mut z = conv::lookup(shape, tokens, contexts, &w[table], &w[biases]);
                Isa::active().activate(Activation::Relu, &mut z);
                z.into()
            }
            (&Self::Affine { x, affine, bias, skip, .. }, _, Some(weights)) => {
                affine.apply(&nodes[x.0], weights, &w[bias], skip.map(|skip| &*nodes[skip.0])).into()
            }
            (&Self::Pool { x, pooling, size }, ..) => conv::pool(pooling, size, &nodes[x.0]).into(),
            (Self::Dropout { x, .. }, ..) => Arc::clone(&nodes[x.0]),
            _ => {
                let mut tape = Tape::default();
                let w = Vec::from_iter(w.iter().map(|w| tape.parameter(w)));
                let nodes = Vec::from_iter(nodes.iter().map(|node| tape.constant(Arc::clone(node))));
                let y = self.record(&mut tape, &w, input, &nodes, &mut seeded(0));
                tape.share(y)
            }
        }
    }
}

fn flat(x: &Tensor) -> [usize; 3] {
    [x.shape()[0], 1, x.shape()[1] * x.cols()]
}
