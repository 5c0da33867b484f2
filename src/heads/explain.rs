//! Relevance through a head, as the factors of what it reads.

use super::neighbours::unit_rows;
use super::neural::Reader;
use super::{Fitted, IMPOSSIBLE, Inputs, Linear, Neighbours, Targets};
use crate::Result;
use crate::nn::{self, Frozen, Input, Node};
use crate::relevance::{self, Leak, Rule};
use crate::tensor::{Tensor, dot};

/// `score = Σ factors·inputs + leak`.
pub(crate) struct Reasons {
    pub(crate) score: f32,
    /// Of the row of features; or for a head on residues, of each source's residues.
    pub(crate) factors: Vec<Tensor>,
    pub(crate) leak: Leak,
}

enum Kind<'a> {
    Linear(&'a Linear),
    Neighbours(&'a Neighbours),
    Neural { reader: &'a Reader, network: Frozen, explainer: nn::Explainer, scores: Node },
}

/// A head, made ready to score and explain one protein at a time.
pub(crate) struct HeadExplainer<'a> {
    kind: Kind<'a>,
    targets: &'a Targets,
}

impl<'a> HeadExplainer<'a> {
    /// `targets` are those that `head` was fitted on.
    pub(crate) fn new(head: &'a Fitted, targets: &'a Targets) -> Self {
        let kind = match head {
            Fitted::Linear(linear) => Kind::Linear(linear),
            Fitted::Neighbours(neighbours) => Kind::Neighbours(neighbours),
            Fitted::Neural(neural) => {
                let (network, scores) = neural.frozen();
                Kind::Neural {
                    reader: &neural.reader,
                    explainer: network.explainer(Rule::PLAIN),
                    network,
                    scores,
                }
            }
        };
        Self { kind, targets }
    }

    /// The weight of each of a head's `scores` in the explained one. Only differences of logits mean anything, so a
    /// class's is taken from the mean of those that the head can give.
    fn contrast(&self, scores: &[f32], class: usize) -> Vec<f32> {
        let possible = scores.iter().filter(|&&score| score > IMPOSSIBLE).count();
        let mean = if let Targets::Classes { .. } = self.targets { 1.0 / possible as f32 } else { 0.0 };
        Vec::from_iter(
            scores
                .iter()
                .enumerate()
                .map(|(i, &score)| f32::from(i == class) - if score > IMPOSSIBLE { mean } else { 0.0 }),
        )
    }

    /// The training protein whose similarity is explained: the nearest of `class`, or for numbers of all.
    fn nearest(&self, neighbours: &Neighbours, row: &[f32], class: usize) -> usize {
        let is_member =
            |&i: &usize| !matches!(self.targets, Targets::Classes { labels, .. } if labels[i] != class);
        let similarities =
            (0..self.targets.count()).filter(is_member).map(|i| (i, dot(neighbours.0.row(i), row)));
        similarities.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |nearest| nearest.0)
    }

    /// The head's scores for the one protein of `inputs`.
    pub(crate) fn scores(&self, inputs: &Inputs) -> Result<Tensor> {
        match &self.kind {
            Kind::Linear(linear) => Ok(linear.scores(&inputs.rows)),
            Kind::Neighbours(neighbours) => Ok(neighbours.scores(&inputs.rows, self.targets)),
            Kind::Neural { reader, network, scores, .. } => {
                reader.with_input(inputs, &[0], |input| network.forward(input)[*scores].clone())
            }
        }
    }

    /// The explained score of `class`, which is 0 for a number.
    pub(crate) fn score(&self, inputs: &Inputs, class: usize) -> Result<f32> {
        if let Kind::Neighbours(_) = self.kind {
            return Ok(self.explain(inputs, class)?.score);
        }
        let scores = self.scores(inputs)?;
        Ok(dot(&self.contrast(&scores, class), &scores) as f32)
    }

    /// That score, and where it came from.
    pub(crate) fn explain(&self, inputs: &Inputs, class: usize) -> Result<Reasons> {
        let (row, mut leak) = (&inputs.rows, Leak::default());
        let (score, factors) = match &self.kind {
            Kind::Linear(linear) => {
                let scores = linear.scores(row);
                let contrast = self.contrast(&scores, class);
                leak.add_bias(linear.0.row(row.len()), &contrast);
                (
                    dot(&contrast, &scores) as f32,
                    vec![Tensor::from_fn([row.len()], |i| dot(linear.0.row(i), &contrast) as f32)],
                )
            }
            // The length of the row counts as a constant.
            Kind::Neighbours(neighbours) => {
                let (nearest, inverse) = (
                    neighbours.0.row(self.nearest(neighbours, row, class)),
                    1.0 / dot(row, row).sqrt().max(1e-20) as f32,
                );
                (
                    dot(nearest, &unit_rows(row)) as f32,
                    vec![Tensor::from_fn([row.len()], |i| inverse * nearest[i])],
                )
            }
            Kind::Neural { reader, network, explainer, scores } => {
                let (score, factors) = reader.with_input(inputs, &[0], |input| {
                    let activations = network.forward(input);
                    let mut relevance = activations[*scores].clone();
                    relevance::multiply(&mut relevance, &self.contrast(&activations[*scores], class));
                    let found = explainer.share(&activations, *scores, relevance);
                    let sources = if let Input::Residues { sources, .. } = input {
                        sources.iter().map(|x| &**x).collect()
                    } else {
                        vec![row]
                    };
                    leak = found.leak;
                    let mut rest = &found.relevance[..];
                    let factors = |x: &Tensor| {
                        let own = rest.split_off(..x.len()).expect("there is a share for each value");
                        relevance::factors(&Tensor::from_slice(x.shape(), own), x, &mut leak)
                    };
                    (found.score, Vec::from_iter(sources.into_iter().map(factors)))
                })?;
                (score, reader.reverse(inputs, factors, &mut leak)?)
            }
        };
        Ok(Reasons { score, factors, leak })
    }
}
