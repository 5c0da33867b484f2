//! UniRep (Alley et al. 2019): a stack of multiplicative LSTMs.

use protlens_kernels::{Epilogue, Gates, Isa};

use super::model::{LanguageModel, Place, Sink, Vocabulary, Weights};
use super::recurrent::{self, Below, InputMap};
use crate::Result;
use crate::tensor::{PackedWeights, Precision, Tensor};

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
    fn step(&self, below: Below<'_>, cell: &mut Tensor, hidden: &mut Tensor) {
        let from_input = self.mx.apply(below);
        let mut m = Tensor::scratch(from_input.shape());
        self.mh.multiply(hidden.matrix().block(..m.rows(), ..), m.matrix_mut(), Epilogue::store());
        Isa::active().zip(&mut m, [&from_input], |m, [x]| *m *= x);
        let mut gates = self.x.apply(below);
        self.h.multiply(m.matrix(), gates.matrix_mut(), Epilogue::accumulate());
        recurrent::update_cells(
            &gates,
            |[input, forget, output, candidate]| Gates { input, forget, output, candidate },
            f32::INFINITY,
            cell,
            hidden,
        );
    }
}

impl LanguageModel for UniRep {
    fn run(&self, sequences: &[&[u8]], sink: &mut dyn Sink) -> Result<()> {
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
                    layer.step(below, cell, hidden);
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
