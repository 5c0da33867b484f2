//! A trained network, ready to predict and to explain.

use std::ops::Index;
use std::sync::Arc;

use super::layer::Layer;
use super::network::{Input, Network, Node};
use super::propagate::Reweighed;
use crate::relevance::{Leak, Rule};
use crate::tensor::{PackedWeights, Precision, Tensor};

/// A network with its weights packed for inference.
pub struct Frozen {
    network: Network,
    weights: Arc<[Tensor]>,
    packed: Vec<Option<PackedWeights>>,
}

/// Every layer's output for one input. Index it with a [`Node`].
pub struct Activations<'a> {
    input: Input<'a>,
    nodes: Vec<Arc<Tensor>>,
}

impl Index<Node> for Activations<'_> {
    type Output = Tensor;

    fn index(&self, node: Node) -> &Tensor {
        &self.nodes[node.0]
    }
}

impl Frozen {
    /// Packs `weights`, which must be this network's. Relevance is propagated in `f32` at either precision.
    pub fn new(network: Network, weights: impl Into<Arc<[Tensor]>>, precision: Precision) -> Self {
        let weights = weights.into();
        let packed = network.layers.iter().map(|layer| layer.pack(&weights, precision)).collect();
        Self { network, weights, packed }
    }

    /// Runs the network. No sequence's result depends on the others in `input`.
    pub fn forward<'a>(&self, input: Input<'a>) -> Activations<'a> {
        let mut nodes = Vec::with_capacity(self.packed.len());
        for (layer, packed) in self.network.layers.iter().zip(&self.packed) {
            nodes.push(layer.infer(&self.weights, packed.as_ref(), input, &nodes));
        }
        Activations { input, nodes }
    }

    /// Prepares to explain this network's outputs. `rule` is for its linear layers.
    pub fn explainer(&self, rule: Rule) -> Explainer {
        let layers =
            self.network.layers.iter().map(|layer| (layer.clone(), layer.reweigh(&self.weights, rule)));
        Explainer { rule, layers: layers.collect() }
    }
}

/// Carries relevance from an output of a [`Frozen`] network back to its input.
pub struct Explainer {
    rule: Rule,
    layers: Vec<(Layer, Reweighed)>,
}

/// Where a score came from. The relevance and the leak add up to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// What was explained: the positive part of the output under deep Taylor, and the output otherwise.
    pub score: f32,
    /// The share of each input value: one for each symbol, or for each channel of each position of each source.
    pub relevance: Vec<f32>,
    /// The rest.
    pub leak: Leak,
}

impl Explainer {
    /// Explains the value at flat index `unit` of `output`, for `activations` of one sequence.
    pub fn explain(&self, activations: &Activations<'_>, output: Node, unit: usize) -> Explanation {
        let value = activations[output][unit];
        let mut relevance = Tensor::zeros(activations[output].shape());
        relevance[unit] = if self.rule == Rule::DeepTaylor { value.max(0.0) } else { value };
        self.share(activations, output, relevance)
    }

    /// Explains the sum of `relevance`, which has a part for each value of `output`.
    pub fn share(
        &self,
        Activations { input, nodes }: &Activations<'_>,
        output: Node,
        relevance: Tensor,
    ) -> Explanation {
        assert_eq!(nodes[output.0].shape()[0], 1, "relevance is propagated for one sequence at a time");
        let score = relevance.iter().map(|&part| f64::from(part)).sum::<f64>() as f32;
        let mut explanation = Explanation { score, relevance: Vec::new(), leak: Leak::default() };
        let mut pending: Vec<Option<Tensor>> = vec![None; output.0];
        pending.push(Some(relevance));
        for (i, (layer, reweighed)) in self.layers[..=output.0].iter().enumerate().rev() {
            let Some(relevance) = pending[i].take() else { continue };
            for (node, share) in
                layer.propagate(reweighed, *input, &nodes[..=i], relevance, &mut explanation.leak)
            {
                match node.map(|node| &mut pending[node.0]) {
                    Some(Some(sum)) => sum.add(&share),
                    Some(empty) => *empty = Some(share),
                    None => drop(explanation.relevance.splice(..0, share.iter().copied())),
                }
            }
        }
        explanation
    }
}
