//! The description of a network.

use std::sync::Arc;

use protlens_kernels::{Conv, Lookup, Pooling};

use super::layer::Layer;
use crate::Result;
use crate::autodiff::{Affine, Tape, Var};
use crate::random::Random;
use crate::tensor::{NamedTensors, Tensor};

/// The output of one layer of a [`Network`]: a tensor of `[sequences, positions, channels]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(pub(super) usize);

/// A batch of sequences.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// For a network that starts with [`Network::symbols`].
    Symbols {
        /// The sequences, end to end.
        tokens: &'a [u8],
        /// The context of each.
        contexts: &'a [usize],
    },
    /// For one that starts with [`Network::features`]: `[sequences, positions, channels]`.
    Features(&'a Tensor),
    /// For one that starts with [`Network::residues`].
    Residues {
        /// For each source, `[residues, 1, channels]`: the proteins end to end.
        sources: &'a [Arc<Tensor>],
        /// The residues of each protein. None is zero.
        lengths: &'a [usize],
    },
}

#[derive(Clone, Debug, PartialEq)]
struct Parameter {
    name: String,
    shape: Vec<usize>,
    /// It starts evenly spread over `-bound..bound`.
    bound: f32,
}

/// Layers and the shapes of their weights. The weights themselves are a `Vec<Tensor>` beside it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    pub(super) layers: Vec<Layer>,
    /// Positions and channels of each layer's output.
    shapes: Vec<(usize, usize)>,
    parameters: Vec<Parameter>,
    starts_small: bool,
}

impl Network {
    /// Starts a network over `length` positions of real `channels`.
    pub fn features(length: usize, channels: usize) -> (Self, Node) {
        let mut net = Self::default();
        let node = net.push(Layer::Features, (length, channels));
        (net, node)
    }

    /// Starts a network over proteins of any length, with a node for each source of these `widths`. Until
    /// [`Network::pool_proteins`], each residue counts as a sequence of one position.
    pub fn residues(widths: &[usize]) -> (Self, Vec<Node>) {
        let mut net = Self::default();
        let nodes = widths
            .iter()
            .enumerate()
            .map(|(source, &width)| net.push(Layer::Residues { source }, (1, width)))
            .collect();
        (net, nodes)
    }

    /// Makes later ReLU layers start at PyTorch's scale, and not at He's.
    pub(crate) fn start_small(&mut self) {
        self.starts_small = true;
    }

    /// Starts a network over `length` symbols, with `relu(convolution of their one-hot form + bias)`.
    /// Each of `contexts` has a bias of its own.
    pub fn symbols(length: usize, shape: Lookup, channels: usize, contexts: usize) -> (Self, Node) {
        let mut net = Self::default();
        let table =
            net.parameter("table", &[shape.taps, shape.symbols, channels], (shape.taps as f32).powf(-0.5));

        let biases = net.parameter("context", &[contexts, channels], 0.0);
        let node = net.push(Layer::Symbols { shape, table, biases }, (length, channels));
        (net, node)
    }

    /// `x·W + b` at each position.
    pub fn linear(&mut self, x: Node, outputs: usize) -> Node {
        self.affine(Affine { conv: Conv::DENSE, relu: false }, x, outputs, None)
    }

    /// `relu(conv(x) + b)`. With [`Conv::DENSE`] it is a dense layer.
    pub fn conv(&mut self, x: Node, conv: Conv, outputs: usize) -> Node {
        self.affine(Affine { conv, relu: true }, x, outputs, None)
    }

    /// `relu(conv(x) + b + skip)`.
    pub fn residual(&mut self, x: Node, conv: Conv, skip: Node) -> Node {
        self.affine(Affine { conv, relu: true }, x, self.shapes[skip.0].1, Some(skip))
    }

    /// `x·W + b + skip`.
    pub(crate) fn linear_plus(&mut self, x: Node, skip: Node) -> Node {
        self.affine(Affine { conv: Conv::DENSE, relu: false }, x, self.shapes[skip.0].1, Some(skip))
    }

    /// Nodes of one position and one width, as the positions of one node.
    pub(crate) fn stack(&mut self, parts: Vec<Node>) -> Node {
        let shape = (parts.len(), self.shapes[parts[0].0].1);
        self.push(Layer::Join { parts, shape }, shape)
    }

    /// Gives each sequence zero mean and unit variance.
    pub(crate) fn normalise(&mut self, x: Node) -> Node {
        self.push(Layer::Normalise { x }, self.shapes[x.0])
    }

    /// The mean of the positions of `values`, weighed by a softmax of what a learned vector scores `keys`; and
    /// then perhaps a ReLU.
    pub fn mix(&mut self, values: Node, keys: Node, relu: bool) -> Node {
        let width = self.shapes[keys.0].1;
        let query = self.parameter("query", &[width], (width as f32).powf(-0.5));
        self.push(Layer::Mix { values, keys, query, relu }, (1, self.shapes[values.0].1))
    }

    /// Attention among positions, given their queries, keys and values of one channel.
    pub fn attend(&mut self, inputs: [Node; 3]) -> Node {
        self.push(Layer::Attend { inputs }, self.shapes[inputs[0].0])
    }

    /// The states of two LSTMs of this `width` side by side, which read each protein's residues from its two
    /// ends. Each position of `x` is read apart.
    pub(crate) fn bilstm(&mut self, x: Node, width: usize) -> Node {
        let lanes = self.shapes[x.0].0;
        let parts = [false, true].map(|reversed| {
            let inputs = self.linear(x, 4 * width);
            let weights = self.parameter("weight", &[1, width, 4 * width], (width as f32).powf(-0.5));
            self.push(Layer::Lstm { inputs, weights, reversed }, (lanes, width))
        });
        self.push(Layer::Join { parts: parts.into(), shape: (lanes, 2 * width) }, (lanes, 2 * width))
    }

    /// Pools the residues of each protein, which from here on is one sequence.
    pub fn pool_proteins(&mut self, x: Node, pooling: Pooling) -> Node {
        self.push(Layer::PoolProteins { x, pooling }, self.shapes[x.0])
    }

    /// Pools each `size` positions into one.
    pub fn pool(&mut self, x: Node, pooling: Pooling, size: usize) -> Node {
        let (length, channels) = self.shapes[x.0];
        assert!(size > 0 && length.is_multiple_of(size), "pooling {length} positions by {size}");
        self.push(Layer::Pool { x, pooling, size }, (length / size, channels))
    }

    /// All positions side by side, as one.
    pub fn flatten(&mut self, x: Node) -> Node {
        let (length, channels) = self.shapes[x.0];
        self.push(Layer::Flatten { x }, (1, length * channels))
    }

    /// In training, zeroes each channel of each sequence with probability `rate`.
    pub fn dropout(&mut self, x: Node, rate: f32) -> Node {
        if rate > 0.0 { self.push(Layer::Dropout { x, rate }, self.shapes[x.0]) } else { x }
    }

    /// Fresh weights to train from.
    pub fn initialise(&self, random: &mut Random) -> Vec<Tensor> {
        self.parameters.iter().map(|p| Tensor::uniform(&*p.shape, p.bound, random)).collect()
    }

    /// Shifts the weights of the layer `logits` so that its outputs add up to zero. A softmax over them is
    /// unchanged, and the largest can no longer be negative.
    pub fn centre(&self, logits: Node, weights: &mut [Tensor]) {
        let Layer::Affine { weights: matrix, bias, .. } = self.layers[logits.0] else {
            panic!("only a linear layer has logits")
        };
        for tensor in [matrix, bias] {
            let classes = weights[tensor].cols();
            for row in weights[tensor].chunks_mut(classes) {
                let mean = row.iter().sum::<f32>() / classes as f32;
                row.iter_mut().for_each(|weight| *weight -= mean);
            }
        }
    }

    /// The number of values in its weights.
    pub fn size(&self) -> usize {
        self.parameters.iter().map(|p| p.shape.iter().product::<usize>()).sum()
    }

    /// The name of each weight: its layer's number, a dot, and its role.
    pub(crate) fn weight_names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|p| p.name.as_str())
    }

    /// Takes this network's weights, whose names follow `prefix`, out of `tensors`.
    ///
    /// # Errors
    /// If one is missing, misshapen or not finite.
    pub fn take_weights(&self, tensors: &mut NamedTensors, prefix: &str) -> Result<Vec<Tensor>> {
        self.parameters.iter().map(|p| tensors.take(&format!("{prefix}{}", p.name), &p.shape)).collect()
    }

    /// Runs the network on a tape, with dropout, and returns a function from each node to its variable.
    pub fn record(
        &self,
        tape: &mut Tape<'_>,
        weights: &[Var],
        input: Input<'_>,
        random: &mut Random,
    ) -> impl Fn(Node) -> Var + use<> {
        let mut nodes = Vec::new();
        for layer in &self.layers {
            nodes.push(layer.record(tape, weights, input, &nodes, random));
        }
        move |node| nodes[node.0]
    }

    fn affine(&mut self, affine: Affine, x: Node, outputs: usize, skip: Option<Node>) -> Node {
        let (length, inputs) = self.shapes[x.0];
        // A plain ReLU layer starts at He's scale, to keep its signal's size. Other layers start smaller.
        let gain = if affine.relu && skip.is_none() && !self.starts_small { 6.0 } else { 1.0 };
        let bound = (gain / (affine.conv.taps * inputs) as f32).sqrt();
        let weights = self.parameter("weight", &[affine.conv.taps, inputs, outputs], bound);
        let bias = self.parameter("bias", &[outputs], 0.0);
        self.push(Layer::Affine { x, affine, weights, bias, skip }, (length, outputs))
    }

    fn parameter(&mut self, role: &str, shape: &[usize], bound: f32) -> usize {
        let name = format!("{}.{role}", self.layers.len());
        self.parameters.push(Parameter { name, shape: shape.to_vec(), bound });
        self.parameters.len() - 1
    }

    fn push(&mut self, layer: Layer, shape: (usize, usize)) -> Node {
        self.layers.push(layer);
        self.shapes.push(shape);
        Node(self.layers.len() - 1)
    }
}
