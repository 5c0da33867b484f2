//! SeqVec (Heinzinger et al. 2019): ELMo, with each residue as a word of one letter.
//!
//! Its embedding is the sum of a character network's output and those of the LSTM layers. Layer `k` here is
//! the sum of the first `k` of these, so that the final layer is SeqVec's own embedding.

use protlens_kernels::{Activation, Epilogue, Gates, Isa, Pooling};

use super::model::{LanguageModel, Place, Sink, Vocabulary, Weights};
use super::recurrent::{self, Below, InputMap, Row};
use crate::Result;
use crate::autodiff::split_gates;
use crate::error::ensure;
use crate::tensor::{PackedWeights, Precision, Tensor};

const VOCABULARY: Vocabulary =
    Vocabulary { letters: b"ABCDEFGHIJKLMNOPQRSTUVWXYZ*", unknown: 23, start: 27, end: 28 };
/// ELMo's characters are bytes, and then these.
const SENTENCE_START: usize = 256;
const SENTENCE_END: usize = 257;
const WORD_START: usize = 258;
const WORD_END: usize = 259;
const PADDING: usize = 260;
const WORD_LENGTH: usize = 50;

/// The sizes of an ELMo model, from its `options.json`. Its weights have the paths of its HDF5 file.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize))]
pub struct SeqVecShape {
    /// The width of a character's vector.
    pub character_width: usize,
    /// The width and the number of each group of filters.
    pub filters: Vec<(usize, usize)>,
    /// Whether a tanh follows the filters, and not a ReLU.
    pub tanh_filters: bool,
    /// Highway layers.
    pub highways: usize,
    /// LSTM layers in each direction.
    pub lstm_layers: usize,
    /// The width of an LSTM's cell.
    pub cell_width: usize,
    /// The width of its output, which is half of an embedding's.
    pub projection_width: usize,
    /// The largest size of a cell's value.
    pub cell_clip: f32,
    /// The largest size of an output's.
    pub projection_clip: f32,
    /// Whether each LSTM layer but the first adds its input to its output.
    pub skips: bool,
}

struct Lstm {
    x: InputMap,
    h: PackedWeights,
    projection: PackedWeights,
}

pub(super) struct SeqVec {
    shape: SeqVecShape,
    token_vectors: Tensor,
    /// Forward, then backward.
    directions: [Vec<Lstm>; 2],
}

pub(super) fn load(
    shape: SeqVecShape,
    weights: &dyn Weights,
    depth: usize,
    precision: Precision,
) -> Result<SeqVec> {
    ensure!(shape.filters.iter().all(|filter| filter.0 <= WORD_LENGTH), "a filter is wider than a word");
    let (token_vectors, cells, width) =
        (token_vectors(&shape, weights)?, shape.cell_width, shape.projection_width);
    let lstm = |direction: usize, i: usize| {
        let part = |name: &str, shape: &[usize]| {
            weights.tensor(&format!("RNN_{direction}/RNN/MultiRNNCell/Cell{i}/LSTMCell/{name}"), shape)
        };
        let (both, mut bias) = (part("W_0", &[2 * width, 4 * cells])?, part("B", &[4 * cells])?);
        bias[2 * cells..3 * cells].iter_mut().for_each(|forget| *forget += 1.0);
        Ok(Lstm {
            x: InputMap::new(
                both.matrix().block(..width, ..),
                bias,
                (i == 0).then_some(&token_vectors),
                precision,
            ),
            h: PackedWeights::recurrent(both.matrix().block(width.., ..), precision),
            projection: PackedWeights::recurrent(part("W_P_0", &[cells, width])?.matrix(), precision),
        })
    };
    let stack = |direction| (0..depth - 1).map(|i| lstm(direction, i)).collect::<Result<Vec<_>>>();
    let (forward, backward) = rayon::join(|| stack(0), || stack(1));
    Ok(SeqVec { directions: [forward?, backward?], shape, token_vectors })
}

/// The character network's output for every token. It sees no neighbours, so this is all that it can give.
fn token_vectors(shape: &SeqVecShape, weights: &dyn Weights) -> Result<Tensor> {
    let (isa, channels) = (Isa::active(), shape.character_width);
    let characters = weights.tensor("char_embed", &[PADDING + 1, channels])?;
    let words: Vec<usize> = VOCABULARY
        .letters
        .iter()
        .map(|&letter| letter.into())
        .chain([SENTENCE_START, SENTENCE_END])
        .collect();
    let spelling = |word: usize, place: usize| {
        [WORD_START, words[word], WORD_END].get(place).copied().unwrap_or(PADDING)
    };

    let features = shape.filters.iter().map(|filter| filter.1).sum();
    let (mut x, mut column) = (Tensor::zeros([words.len(), features]), 0);
    for (i, &(taps, count)) in shape.filters.iter().enumerate() {
        let kernel = weights.tensor(&format!("CNN/W_cnn_{i}"), &[1, taps, channels, count])?;
        let bias = weights.tensor(&format!("CNN/b_cnn_{i}"), &[count])?;
        let places = WORD_LENGTH - taps + 1;
        let unfolded = Tensor::from_fn([words.len() * places, taps * channels], |at| {
            let (row, tap) = (at / (taps * channels), at / channels % taps);
            characters.row(spelling(row / places, row % places + tap))[at % channels]
        });
        let epilogue = Epilogue::store().bias(&bias).activation(if shape.tanh_filters {
            Activation::Tanh
        } else {
            Activation::Relu
        });
        let responses = Tensor::product(unfolded.matrix(), kernel.matrix(), epilogue);
        isa.pool(Pooling::Max, responses.matrix(), x.matrix_mut().block(.., column..column + count));
        column += count;
    }

    let dense = |x: &Tensor, group: &str, name: &str, outputs: usize, activation| {
        let matrix = weights.tensor(&format!("{group}/W_{name}"), &[features, outputs])?;
        let bias = weights.tensor(&format!("{group}/b_{name}"), &[outputs])?;
        Ok(Tensor::product(x.matrix(), matrix.matrix(), Epilogue::store().bias(&bias).activation(activation)))
    };
    for group in (0..shape.highways).map(|i| format!("CNN_high_{i}")) {
        let gate = dense(&x, &group, "carry", features, Activation::Sigmoid)?;
        let changed = dense(&x, &group, "transform", features, Activation::Relu)?;
        isa.zip(&mut x, [&gate, &changed], |x, [gate, changed]| *x += gate * (changed - *x));
    }
    dense(&x, "CNN_proj", "proj", shape.projection_width, Activation::Identity)
}

impl SeqVec {
    fn step_lstm(&self, lstm: &Lstm, below: Below<'_>, cell: &mut Tensor, output: &mut Tensor) {
        let mut gates = lstm.x.apply(below);
        let (rows, clip) = (gates.rows(), self.shape.projection_clip);
        lstm.h.multiply(output.matrix().block(..rows, ..), gates.matrix_mut(), Epilogue::accumulate());
        let mut hidden = Tensor::scratch([rows, self.shape.cell_width]);
        recurrent::update_cells(
            &gates,
            |row| {
                // ELMo's order is i, u, f, o.
                let Gates { input, forget: candidate, output: forget, candidate: output } = split_gates(row);
                Gates { input, forget, output, candidate }
            },
            self.shape.cell_clip,
            cell,
            &mut hidden,
        );
        lstm.projection.multiply(hidden.matrix(), output.matrix_mut().block(..rows, ..), Epilogue::store());
        output.iter_mut().for_each(|value| *value = value.max(-clip).min(clip));
    }

    /// One step of every layer of one direction.
    fn step(
        &self,
        direction: usize,
        sequences: &[&[u8]],
        rows: &[Row],
        states: &mut [Tensor],
        sink: &mut dyn Sink,
    ) {
        let width = self.shape.projection_width;
        let position =
            |row: &Row| if direction == 0 { row.step } else { sequences[row.sequence].len() + 1 - row.step };
        let tokens: Vec<usize> =
            rows.iter().map(|row| VOCABULARY.token(sequences[row.sequence], position(row))).collect();
        let mut give = |layer: usize, sums: &Tensor| {
            for (i, row) in rows.iter().enumerate() {
                sink.state(
                    Place { sequence: row.sequence, layer, token: position(row), column: direction * width },
                    sums.row(i),
                );
            }
        };
        let mut sums = self.token_vectors.select_rows(&tokens);
        give(1, &sums);

        let mut previous: Option<Tensor> = None;
        for ((lstm, [cell, output]), layer) in
            self.directions[direction].iter().zip(states.as_chunks_mut().0).zip(2..)
        {
            self.step_lstm(
                lstm,
                previous.as_ref().map_or(Below::Tokens(&tokens), |x| Below::States(x.matrix())),
                cell,
                output,
            );
            let mut current = Tensor::from_matrix(output.matrix().block(..rows.len(), ..));
            if let Some(previous) = previous.filter(|_| self.shape.skips) {
                current.add(&previous);
            }
            sums.add(&current);
            give(layer, &sums);
            previous = Some(current);
        }
    }
}

impl LanguageModel for SeqVec {
    fn run(&self, sequences: &[&[u8]], sink: &mut dyn Sink) -> Result<()> {
        // Each direction reads its own start token and the residues. Nothing that it reads later is kept.
        let steps: Vec<usize> = sequences.iter().map(|residues| residues.len() + 1).collect();
        let widths =
            [self.shape.cell_width, self.shape.projection_width].repeat(2 * self.directions[0].len());
        recurrent::run(&steps, self.shape.cell_width, &widths, sink, |rows, states, sink| {
            let (forward, backward) = states.split_at_mut(widths.len() / 2);
            self.step(0, sequences, rows, forward, sink);
            self.step(1, sequences, rows, backward, sink);
        })
    }
}
