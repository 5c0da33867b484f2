//! UniRep (Alley et al. 2019): a stack of multiplicative LSTMs.

use std::sync::OnceLock;

use protlens_kernels::{Epilogue, Isa};

use super::model::{LanguageModel, Place, Reverse, Seeds, Sink, Vocabulary, Weights};
use super::recurrent::{self, Below, InputMap};
use crate::Result;
use crate::autodiff::split_gates;
use crate::relevance::{Leak, through_cell};
use crate::tensor::{PackedWeights, Precision, Tensor, dot};

/// It never reads its end token.
const VOCABULARY: Vocabulary =
    Vocabulary { letters: b" MRHKDESTNQCUGPAVIFYWLOX", unknown: 23, start: 24, end: 25 };
const TOKENS: usize = 26;
const TOKEN_WIDTH: usize = 10;

/// The sizes of a UniRep model: one layer of 1,900, or four of 64 or 256.
///
/// Its weights are `embedding`, and `mlstm.N.wx`, `wh`, `wmx`, `wmh`, their gains `gx`, `gh`, `gmx`, `gmh`,
/// and `b`, with `N` counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "models", derive(serde::Serialize))]
pub struct UniRepShape {
    /// Layers.
    pub layers: usize,
    /// The width of a state.
    pub width: usize,
}

struct Layer {
    mx: InputMap,
    mh: PackedWeights,
    x: InputMap,
    h: PackedWeights,
    candidate_bias: Tensor,
    transposed: OnceLock<Transposed>,
}

/// The weights that relevance goes back through. Of the gates', that is the candidate's alone.
struct Transposed {
    mh: PackedWeights,
    h: PackedWeights,
    /// Those of `mx` and `x`, above the first layer.
    below: Option<[PackedWeights; 2]>,
}

/// What one layer computed in one step.
struct Step {
    /// The two factors of `m`.
    from_input: Tensor,
    from_state: Tensor,
    /// What the input added to the candidate, and then all that the gates got.
    candidate_input: Tensor,
    gates: Tensor,
    cell: Tensor,
}

pub(super) struct UniRep {
    width: usize,
    layers: Vec<Layer>,
}

pub(super) fn load(
    shape: UniRepShape,
    weights: &dyn Weights,
    depth: usize,
    precision: Precision,
) -> Result<UniRep> {
    let (width, token_vectors) = (shape.width, weights.tensor("embedding", &[TOKENS, TOKEN_WIDTH])?);
    let layer = |i: usize| {
        let (inputs, tokens) = if i == 0 { (TOKEN_WIDTH, Some(&token_vectors)) } else { (width, None) };
        // `W / ‖column‖ · g`, transposed.
        let normalised = |name: &str, rows, cols| {
            let mut columns = Tensor::from_matrix(
                weights.tensor(&format!("mlstm.{i}.w{name}"), &[rows, cols])?.matrix().t(),
            );
            for (column, &gain) in
                columns.chunks_mut(rows).zip(weights.tensor(&format!("mlstm.{i}.g{name}"), &[cols])?.iter())
            {
                let factor = gain / crate::tensor::dot(column, column).max(1e-12).sqrt() as f32;
                column.iter_mut().for_each(|w| *w *= factor);
            }
            Ok::<_, crate::Error>(columns)
        };
        let bias = weights.tensor(&format!("mlstm.{i}.b"), &[4 * width])?;
        Ok(Layer {
            candidate_bias: Tensor::from_slice([width], &bias[3 * width..]),
            transposed: OnceLock::new(),
            mx: InputMap::new(
                normalised("mx", inputs, width)?.matrix().t(),
                Tensor::zeros([width]),
                tokens,
                precision,
            ),
            mh: PackedWeights::recurrent(normalised("mh", width, width)?.matrix().t(), precision),
            x: InputMap::new(normalised("x", inputs, 4 * width)?.matrix().t(), bias, tokens, precision),
            h: PackedWeights::recurrent(normalised("h", width, 4 * width)?.matrix().t(), precision),
        })
    };
    Ok(UniRep { width, layers: (0..depth).map(layer).collect::<Result<_>>()? })
}

impl Layer {
    /// `m = (x·Wmx) ⊙ (h·Wmh)`, then an LSTM step on the gates `x·Wx + m·Wh + b`.
    fn step(&self, below: Below<'_>, cell: &mut Tensor, hidden: &mut Tensor, keeps: bool) -> Option<Step> {
        let from_input = self.mx.apply(below);
        let mut m = Tensor::scratch(from_input.shape());
        self.mh.multiply(hidden.matrix().block(..m.rows(), ..), m.matrix_mut(), Epilogue::store());
        let mut gates = self.x.apply(below);
        let kept = keeps.then(|| (m.clone(), Tensor::from_matrix(gates.matrix().block(.., 3 * m.cols()..))));
        Isa::active().zip(&mut m, [&from_input], |m, [x]| *m *= x);
        self.h.multiply(m.matrix(), gates.matrix_mut(), Epilogue::accumulate());
        recurrent::update_cells(&gates, split_gates, f32::INFINITY, cell, hidden);
        kept.map(|(from_state, candidate_input)| Step {
            from_input,
            from_state,
            candidate_input,
            gates,
            cell: cell.clone(),
        })
    }

    /// Takes the factors of each step's state to those of the states below; or, in the first layer, to each token's
    /// relevance. The two sides of `m` get half each.
    fn reverse(&self, steps: &[Step], mut factors: Tensor, leak: &mut Leak) -> Tensor {
        let (isa, width) = (Isa::active(), factors.cols());
        let back = self.transposed.get_or_init(|| Transposed {
            mh: self.mh.transposed(..),
            h: self.h.transposed(3 * width..),
            below: self
                .mx
                .weights()
                .zip(self.x.weights())
                .map(|(mx, x)| [mx.transposed(..), x.transposed(3 * width..)]),
        });
        let (mut below, mut cell_factors) =
            (Tensor::zeros([steps.len(), if back.below.is_some() { width } else { 1 }]), vec![0.0; width]);
        for (i, step) in steps.iter().enumerate().rev() {
            let gates = split_gates(&step.gates);
            let candidate = through_cell(gates, &step.cell, factors.row(i), &mut cell_factors);
            let [mut to_input, mut to_state] = [step.from_state.clone(), step.from_input.clone()];
            let mut to_m = Tensor::scratch([1, width]);
            back.h.multiply(candidate.matrix(), to_m.matrix_mut(), Epilogue::store().scale(0.5));
            [&mut to_input, &mut to_state]
                .into_iter()
                .for_each(|side| isa.zip(side, [&to_m], |side, [m]| *side *= m));
            if i > 0 {
                back.mh.multiply(
                    to_state.matrix(),
                    factors.matrix_mut().block(i - 1..i, ..),
                    Epilogue::accumulate(),
                );
            }
            let bias = dot(&self.candidate_bias, &candidate);
            leak.bias += bias;
            match &back.below {
                None => {
                    below[i] = (dot(&step.from_input, &to_input) + dot(&step.candidate_input, &candidate)
                        - bias) as f32
                }
                Some(weights) => {
                    for (weights, factors) in weights.iter().zip([to_input, candidate]) {
                        weights.multiply(
                            factors.matrix(),
                            below.matrix_mut().block(i..=i, ..),
                            Epilogue::accumulate(),
                        );
                    }
                }
            }
        }
        below
    }
}

impl LanguageModel for UniRep {
    fn run(&self, sequences: &[&[u8]], sink: &mut dyn Sink) -> Result<()> {
        self.forward(sequences, sink, &mut [])
    }

    fn trace<'a>(&'a self, residues: &[u8], sink: &mut dyn Sink) -> Result<Option<Reverse<'a>>> {
        let mut trace = Vec::from_iter(self.layers.iter().map(|_| Vec::new()));
        self.forward(&[residues], sink, &mut trace)?;
        let reverse = move |seeds: Seeds<'_>, leak: &mut Leak| {
            let mut factors = Tensor::zeros([trace[0].len(), self.width]);
            for (i, (layer, steps)) in self.layers.iter().zip(&trace).enumerate().rev() {
                factors.chunks_mut(self.width).enumerate().for_each(|(token, row)| seeds(i + 1, token, row));
                factors = layer.reverse(steps, factors, leak);
            }
            factors.to_vec()
        };
        Ok(Some(Box::new(reverse)))
    }
}

impl UniRep {
    /// `trace` is empty, or takes each layer's steps for one sequence.
    fn forward(&self, sequences: &[&[u8]], sink: &mut dyn Sink, trace: &mut [Vec<Step>]) -> Result<()> {
        let steps: Vec<usize> = sequences.iter().map(|residues| residues.len() + 1).collect();
        recurrent::run(
            &steps,
            self.width,
            &vec![self.width; 2 * self.layers.len()],
            sink,
            |rows, states, sink| {
                let tokens: Vec<usize> =
                    rows.iter().map(|row| VOCABULARY.token(sequences[row.sequence], row.step)).collect();
                let mut below = Below::Tokens(&tokens);
                for ((layer, [cell, hidden]), number) in
                    self.layers.iter().zip(states.as_chunks_mut().0).zip(1..)
                {
                    if let Some(step) = layer.step(below, cell, hidden, !trace.is_empty()) {
                        trace[number - 1].push(step);
                    }
                    for (i, row) in rows.iter().enumerate() {
                        sink.state(
                            Place { sequence: row.sequence, layer: number, token: row.step, column: 0 },
                            hidden.row(i),
                        );
                    }
                    below = Below::States(hidden.matrix().block(..rows.len(), ..));
                }
            },
        )
    }
}
