//! The networks of the neural heads.

use super::Head;
use crate::Result;
use crate::error::ensure;
use crate::nn::{Conv, Network, Node, Pooling};

/// No size of a head may be larger, and no head deeper. The paper's are 16,384 and 32.
pub(super) const LARGEST_SIZE: usize = 1 << 16;
const DEEPEST: usize = 256;
/// The width of each direction of the BiLSTM that scores the sources in contextual meta-embeddings.
const CONTEXT: usize = 2;

/// The sizes of a [`Neural`](super::Neural) head: a body of its own kind, and then an MLP.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct Shape {
    /// Its kind.
    pub head: Head,
    /// The number of features; for a head on residues, the width of each source.
    pub inputs: Vec<usize>,
    /// The width of attention's states, or of the sources' projections; otherwise that of the MLP.
    pub width: usize,
    /// Attention's layers after the first.
    pub depth: usize,
    /// The width of each direction of the BiLSTM.
    pub lstm_width: usize,
    /// Residues that are averaged into one position.
    pub run: usize,
    /// Dropout inside the body, and after it.
    pub dropout: [f32; 2],
    /// The width of each hidden layer of the MLP, and the dropout after it.
    pub hidden: Vec<(usize, f32)>,
    /// Scores for each protein.
    pub outputs: usize,
    /// Whether it follows the papers' code in how weights start, and in what surrounds the BiLSTM.
    pub paper: bool,
}

impl Shape {
    /// Refuses sizes that no real head has, before anything is allocated for them.
    pub(super) fn check(&self) -> Result<()> {
        let Self { head, ref inputs, width, depth, lstm_width, run, ref hidden, .. } = *self;
        let sizes = [width, lstm_width.max(usize::from(!head.reads_residues())), run];
        ensure!(
            sizes
                .iter()
                .chain(hidden.iter().map(|layer| &layer.0))
                .all(|size| (1..=LARGEST_SIZE).contains(size)),
            "a head's widths must be from 1 to {LARGEST_SIZE}"
        );
        let layers = hidden.len().saturating_add(depth);
        ensure!(
            layers <= DEEPEST && !inputs.is_empty(),
            "a head needs inputs, and may have {DEEPEST} layers"
        );
        Ok(())
    }

    /// The network, and its scores.
    pub fn network(&self) -> (Network, Node) {
        let (mut net, inputs) = match self.head {
            Head::Dme | Head::Cdme => Network::residues(&self.inputs),
            head => {
                let (tokens, channels) =
                    if head == Head::Transformer { (self.inputs[0], 1) } else { (1, self.inputs[0]) };
                let (net, x) = Network::features(tokens, channels);
                (net, vec![x])
            }
        };
        if self.paper {
            net.start_small();
        }
        let mut x = match self.head {
            Head::Attention => self.attention(&mut net, inputs[0]),
            Head::Transformer => transformer(&mut net, inputs[0]),
            Head::Dme | Head::Cdme => self.meta_embedding(&mut net, &inputs),
            _ => inputs[0],
        };
        x = net.dropout(x, self.dropout[1]);
        for &(width, dropout) in &self.hidden {
            x = net.conv(x, Conv::DENSE, width);
            x = net.dropout(x, dropout);
        }
        let scores = net.linear(x, self.outputs);
        (net, scores)
    }

    fn attention(&self, net: &mut Network, x: Node) -> Node {
        let mut state = net.dropout(x, self.dropout[0]);
        let states = Vec::from_iter((0..=self.depth).map(|_| {
            state = net.conv(state, Conv::DENSE, self.width);
            state
        }));
        let states = net.stack(states);
        net.mix(states, states, false)
    }

    /// Kiela et al. 2018.
    fn meta_embedding(&self, net: &mut Network, sources: &[Node]) -> Node {
        let projections = sources.iter().map(|&source| net.linear(source, self.width)).collect();
        let projections = net.stack(projections);
        let keys = if self.head == Head::Cdme { net.bilstm(projections, CONTEXT) } else { projections };
        let mixed = net.mix(projections, keys, self.paper);
        let mixed = net.dropout(mixed, self.dropout[0]);
        let states = net.bilstm(mixed, self.lstm_width);
        let pooled = net.pool_proteins(states, Pooling::Max);
        // Maxima grow with a protein's length, all together.
        if self.paper { pooled } else { net.normalise(pooled) }
    }
}

/// An encoder and a decoder, with each feature as a token.
fn transformer(net: &mut Network, x: Node) -> Node {
    let encoded = block(net, x, x);
    let decoded = block(net, encoded, x);
    net.flatten(decoded)
}

/// Attention whose queries and keys come from `guide`, and then a feed-forward step.
fn block(net: &mut Network, guide: Node, x: Node) -> Node {
    let inputs = [guide, guide, x].map(|input| net.linear(input, 1));
    let attended = net.attend(inputs);
    let x = net.linear_plus(attended, x);
    let x = net.normalise(x);
    let inner = net.conv(x, Conv::DENSE, 1);
    let x = net.linear_plus(inner, x);
    net.normalise(x)
}
