//! What each kind of layer does to relevance.

use std::sync::Arc;

use protlens_kernels::{Epilogue, Isa};

use super::layer::Layer;
use super::network::{Input, Node};
use crate::autodiff::{NORM_EPSILON, mixing_shares, split_gates};
use crate::relevance::{self, ConvRule, Leak, LookupRule, Rule, multiply, through_cell, through_pool};
use crate::tensor::{self, Tensor};

/// A layer's weights as a rule reweighs them.
pub(super) enum Reweighed {
    Symbols(LookupRule),
    Affine(ConvRule),
    /// Those of a layer that is the same under every rule.
    Plain(Tensor),
    Weightless,
}

impl Layer {
    /// The weights that [`Layer::propagate`] wants.
    pub(super) fn reweigh(&self, w: &[Tensor], rule: Rule) -> Reweighed {
        match *self {
            Self::Symbols { shape, table, biases } => {
                Reweighed::Symbols(LookupRule::new(rule, shape, &w[table], &w[biases]))
            }
            Self::Affine { affine, weights, bias, .. } => {
                Reweighed::Affine(ConvRule::new(rule, affine.conv, &w[weights], &w[bias]))
            }
            Self::Mix { query: weights, .. } | Self::Lstm { weights, .. } => {
                Reweighed::Plain(w[weights].clone())
            }
            _ => Reweighed::Weightless,
        }
    }

    /// Shares out the `relevance` of this layer's output, which is the last of `nodes`. Each share goes with
    /// the node that gets it; `None` is the network's input.
    pub(super) fn propagate(
        &self,
        reweighed: &Reweighed,
        input: Input<'_>,
        nodes: &[Arc<Tensor>],
        relevance: Tensor,
        leak: &mut Leak,
    ) -> Vec<(Option<Node>, Tensor)> {
        let y = &nodes[nodes.len() - 1];
        match (self, reweighed, input) {
            (Self::Features | Self::Residues { .. }, ..) => vec![(None, relevance)],
            (Self::Symbols { .. }, Reweighed::Symbols(rule), Input::Symbols { tokens, contexts }) => {
                vec![(None, rule.propagate(tokens, contexts[0], &relevance, leak))]
            }
            (&Self::Affine { x, skip, .. }, Reweighed::Affine(rule), _) => {
                let skipped = skip.map(|skip| &*nodes[skip.0]);
                let (to_x, to_skip) = rule.propagate(&nodes[x.0], skipped, &relevance, leak);
                [(Some(x), to_x)].into_iter().chain(to_skip.map(|share| (skip, share))).collect()
            }
            (&Self::Pool { x, pooling, .. } | &Self::PoolProteins { x, pooling }, ..) => {
                vec![(Some(x), through_pool(pooling, &nodes[x.0], y, &relevance, leak))]
            }
            (&Self::Flatten { x } | &Self::Dropout { x, .. }, ..) => {
                vec![(Some(x), relevance.reshape(nodes[x.0].shape()))]
            }
            (Self::Join { parts, .. }, ..) => parts
                .iter()
                .copied()
                .map(Some)
                .zip(relevance.parts(parts.len(), nodes[parts[0].0].shape()))
                .collect(),
            (&Self::Normalise { x }, ..) => {
                let mut shares = relevance::factors(&relevance, y, leak);
                relevance::through_norm(&mut shares, relevance::inverse_deviation(&nodes[x.0], NORM_EPSILON));
                multiply(&mut shares, &nodes[x.0]);
                vec![(Some(x), shares)]
            }
            // The weights of a mix are gates, and get nothing.
            (&Self::Mix { values, keys, .. }, Reweighed::Plain(query), _) => {
                let (factors, mut shares) =
                    (relevance::factors(&relevance, y, leak), Tensor::clone(&nodes[values.0]));
                let weights = mixing_shares(&nodes[keys.0], query);
                for (i, &weight) in weights.iter().enumerate() {
                    Isa::active().zip(shares.row_mut(i), [factors.row(i / weights.cols())], |x, [factor]| {
                        *x *= weight * factor
                    });
                }
                vec![(Some(values), shares)]
            }
            (Self::Attend { inputs }, ..) => {
                let shares =
                    relevance::through_scalar_attention(inputs.map(|x| &*nodes[x.0]), y, &relevance, leak);
                inputs.map(Some).into_iter().zip(shares).collect()
            }
            (&Self::Lstm { inputs, reversed, .. }, Reweighed::Plain(weights), _) => {
                let factors = relevance::factors(&relevance, y, leak);
                vec![(Some(inputs), through_lstm(&nodes[inputs.0], weights, y, factors, reversed))]
            }
            _ => unreachable!("`reweigh` and `infer` came first"),
        }
    }
}

/// The relevance of an LSTM's `inputs` for one protein, given its `states` and their `factors`.
fn through_lstm(
    inputs: &Tensor,
    weights: &Tensor,
    states: &Tensor,
    mut factors: Tensor,
    reversed: bool,
) -> Tensor {
    assert_eq!(inputs.shape()[1], 1, "only the keys of a mix have several lanes, and they get no relevance");
    let (isa, length, width) = (Isa::active(), inputs.rows(), states.cols());
    let order = Vec::from_iter((0..length).map(|step| if reversed { length - 1 - step } else { step }));
    // The states are known, so one product gives every step's gates again.
    let (mut earlier, mut cells) = (Tensor::zeros([length, width]), Tensor::zeros([length, width]));
    order.windows(2).for_each(|pair| earlier.row_mut(pair[1]).copy_from_slice(states.row(pair[0])));
    let all_gates =
        Tensor::product(earlier.matrix(), weights.matrix(), Epilogue::store().residual(inputs.matrix()));
    let mut cell = vec![0.0; width];
    for &row in &order {
        isa.lstm_step(split_gates(all_gates.row(row)), f32::INFINITY, &mut cell, earlier.row_mut(row));
        cells.row_mut(row).copy_from_slice(&cell);
    }

    let (back, mut shares, mut cell_factors) = (
        isa.pack(weights.matrix().block(.., 3 * width..).t()),
        Tensor::zeros(inputs.shape()),
        vec![0.0; width],
    );
    for (step, &row) in order.iter().enumerate().rev() {
        let candidate = through_cell(
            split_gates(all_gates.row(row)),
            cells.row(row),
            factors.row(row),
            &mut cell_factors,
        );
        tensor::add(&mut shares.row_mut(row)[3 * width..], &candidate);
        if let Some(before) = step.checked_sub(1).map(|step| order[step]) {
            isa.gemm_serial(
                candidate.matrix(),
                &back,
                factors.matrix_mut().block(before..=before, ..),
                Epilogue::accumulate(),
            );
        }
    }
    multiply(&mut shares, inputs);
    shares
}
