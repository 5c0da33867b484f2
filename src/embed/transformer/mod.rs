//! The transformer encoder that ESM-2 and BERT share.
//!
//! Sequences are packed end to end, without padding. Attention works on one head of one sequence; all else
//! works on rows, whatever sequence they belong to.

mod block;
mod reverse;

pub(super) use block::{Block, Norm};
use protlens_kernels::{Activation, Epilogue, Isa};
use rayon::prelude::*;
use reverse::{Kept, Trace};

use super::model::{LanguageModel, Place, Reverse, Sink, Vocabulary};
use crate::Result;
use crate::error::ensure;
use crate::tensor::{self, MatMut, MatRef, Precision, Tensor};

/// Rows in one thread's task: enough to repay fetching the weights.
const TASK_ROWS: usize = 512;
/// Rows in a batch: few enough to stay in the last-level cache.
const BATCH_ROWS: usize = 3072;

/// The sizes of a transformer, under the names of a Hugging Face `config.json`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct TransformerShape {
    /// Layers.
    pub num_hidden_layers: usize,
    /// The width of a state.
    pub hidden_size: usize,
    /// The width inside a feed-forward block.
    pub intermediate_size: usize,
    /// Attention heads.
    pub num_attention_heads: usize,
    /// Tokens in the vocabulary.
    pub vocab_size: usize,
    /// Positions that the model was built for.
    pub max_position_embeddings: usize,
    /// Added to the variance in each normalisation.
    pub layer_norm_eps: f32,
}

impl TransformerShape {
    pub(super) fn head_width(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    pub(super) fn check(&self, vocabulary: &Vocabulary) -> Result<()> {
        let Self { hidden_size: width, num_attention_heads: heads, .. } = *self;
        ensure!(
            width.is_multiple_of(2 * heads),
            "a width of {width} does not divide into {heads} even heads"
        );
        ensure!(
            self.vocab_size >= vocabulary.letters.len(),
            "{} tokens are too few for this model",
            self.vocab_size
        );
        ensure!(self.max_position_embeddings >= 16, "fewer than 16 positions are too few for a protein");
        Ok(())
    }
}

/// The two families of transformer.
pub(super) enum Style {
    /// Each part of a block normalises its input, and attention rotates queries and keys by position.
    PreNorm {
        /// One row for each position, and one column for each pair in a head.
        cos: Tensor,
        sin: Tensor,
        /// Follows the model's last block, if that is loaded.
        final_norm: Option<Norm>,
    },
    /// Each part normalises its output, and positions are learned vectors.
    PostNorm { positions: Tensor, first_norm: Norm },
}

pub(super) struct Transformer {
    pub(super) shape: TransformerShape,
    pub(super) precision: Precision,
    pub(super) vocabulary: Vocabulary,
    pub(super) token_vectors: Tensor,
    pub(super) blocks: Vec<Block>,
    pub(super) style: Style,
}

/// The rows of one batch.
struct Batch<'a> {
    /// Tokens in each sequence.
    lengths: &'a [usize],
    /// Each row's position in its sequence, and its token.
    rows: &'a [(usize, usize)],
    x: &'a mut [f32],
    query_key_value: &'a mut [f32],
    attended: &'a mut [f32],
}

impl Transformer {
    /// If it `keeps`, it returns what the reverse pass needs of each task's rows.
    fn block(
        &self,
        block: &Block,
        table: Option<&Tensor>,
        batch: &mut Batch<'_>,
        keeps: bool,
    ) -> Vec<Option<Kept>> {
        let (width, rows) = (self.shape.hidden_size, task_rows(batch.rows.len(), keeps));
        let tasks = (
            batch.x.par_chunks(rows * width),
            batch.rows.par_chunks(rows),
            batch.query_key_value.par_chunks_mut(rows * 3 * width),
        );
        tasks.into_par_iter().with_max_len(1).for_each(|(x, rows, out)| {
            match table {
                Some(table) => out
                    .chunks_exact_mut(3 * width)
                    .zip(rows)
                    .for_each(|(out, row)| out.copy_from_slice(table.row(row.1))),
                None => self.project(block, x, out),
            }
            self.rotate(rows, out);
        });
        self.attend(batch);
        let tasks = (batch.x.par_chunks_mut(rows * width), batch.attended.par_chunks(rows * width));
        tasks
            .into_par_iter()
            .with_max_len(1)
            .map(|(x, attended)| self.update(block, x, attended, keeps))
            .collect()
    }

    /// Queries, keys and values, side by side.
    fn project(&self, block: &Block, x: &[f32], out: &mut [f32]) {
        let input = self.before(&block.norms[0], x);
        block.query_key_value.apply(
            input.matrix(),
            MatMut::new(out, input.rows(), 3 * input.cols()),
            Epilogue::store(),
        );
    }

    /// Until they are rotated, the first block's projections depend on the token alone.
    fn first_projections(&self) -> Option<Tensor> {
        let Style::PreNorm { .. } = self.style else { return None };
        let mut table = Tensor::scratch([self.token_vectors.rows(), 3 * self.shape.hidden_size]);
        self.project(&self.blocks[0], &self.token_vectors, &mut table);
        Some(table)
    }

    fn rotate(&self, rows: &[(usize, usize)], projections: &mut [f32]) {
        let (Style::PreNorm { cos, sin, .. }, width) = (&self.style, self.shape.hidden_size) else { return };
        for (row, &(position, _)) in projections.chunks_exact_mut(3 * width).zip(rows) {
            Isa::active().rotate(&mut row[..2 * width], cos.row(position), sin.row(position));
        }
    }

    fn attend(&self, batch: &mut Batch<'_>) {
        let (rows, width, head) = (batch.rows.len(), self.shape.hidden_size, self.shape.head_width());
        let (mut inputs, mut outputs) =
            (MatRef::new(batch.query_key_value, rows, 3 * width), MatMut::new(batch.attended, rows, width));
        let mut heads = Vec::new();
        for &length in batch.lengths {
            let mut sequence;
            (sequence, outputs) = outputs.split_rows(length);
            for first in (0..width).step_by(head) {
                let out;
                (out, sequence) = sequence.split_cols(head);
                heads.push((
                    [0, width, 2 * width]
                        .map(|part| inputs.block(..length, part + first..part + first + head)),
                    out,
                ));
            }
            inputs = inputs.block(length.., ..);
        }
        heads.into_par_iter().with_max_len(2).for_each(|(inputs, out)| match self.precision {
            Precision::Fast => Isa::active().attend_i16(inputs, out),
            Precision::F32 => Isa::active().attend(inputs, out),
        });
    }

    /// `x += attended·Wₒ`, then `x += gelu(x·W₁)·W₂`, each with its normalisation.
    fn update(&self, block: &Block, x: &mut [f32], attended: &[f32], keeps: bool) -> Option<Kept> {
        let (rows, width) = (x.len() / self.shape.hidden_size, self.shape.hidden_size);
        // What a part's normalisation scales by: that of its input, or of its output.
        let scales = |part: usize, x: &[f32], is_input| {
            (keeps && is_input == self.normalises_inputs()).then(|| block.norms[part].scales(x))
        };
        let first = scales(0, x, true);
        block.attention_output.apply(
            MatRef::new(attended, rows, width),
            MatMut::new(x, rows, width),
            Epilogue::accumulate(),
        );
        let first = first.or(scales(0, x, false));
        self.after(&block.norms[0], x);

        let (second, input) = (scales(1, x, true), self.before(&block.norms[1], x));
        let mut inner = Tensor::scratch([rows, self.shape.intermediate_size]);
        block.expand.apply(
            input.matrix(),
            inner.matrix_mut(),
            Epilogue::store().activation(if keeps { Activation::Identity } else { Activation::Gelu }),
        );
        let ratios = keeps.then(|| reverse::gelu_with_ratios(&mut inner));
        block.contract.apply(inner.matrix(), MatMut::new(x, rows, width), Epilogue::accumulate());
        let second = second.or(scales(1, x, false));
        self.after(&block.norms[1], x);
        Some(Kept { scales: [first?, second?], ratios: ratios? })
    }

    fn normalises_inputs(&self) -> bool {
        matches!(self.style, Style::PreNorm { .. })
    }

    fn before(&self, norm: &Norm, x: &[f32]) -> Tensor {
        let mut input = Tensor::from_slice([x.len() / self.shape.hidden_size, self.shape.hidden_size], x);
        if self.normalises_inputs() {
            norm.apply(&mut input);
        }
        input
    }

    fn after(&self, norm: &Norm, x: &mut [f32]) {
        if !self.normalises_inputs() {
            norm.apply(x);
        }
    }

    fn input(&self, (position, token): (usize, usize), row: &mut [f32]) {
        row.copy_from_slice(self.token_vectors.row(token));
        if let Style::PostNorm { positions, first_norm } = &self.style {
            tensor::add(row, positions.row(position));
            first_norm.apply(row);
        }
    }
}

/// Shares `rows` equally among the threads, in whole register tiles.
fn task_rows(rows: usize, is_traced: bool) -> usize {
    // A reverse pass adds up what leaks task by task, so its tasks must not follow the thread count.
    let tasks = if is_traced {
        rows.div_ceil(TASK_ROWS / 4).next_multiple_of(2)
    } else {
        rows.div_ceil(TASK_ROWS).next_multiple_of(rayon::current_num_threads())
    };
    rows.div_ceil(tasks).next_multiple_of(6)
}

impl LanguageModel for Transformer {
    fn run(&self, sequences: &[&[u8]], sink: &mut dyn Sink) -> Result<()> {
        self.forward(sequences, sink, None)
    }

    fn trace<'a>(&'a self, residues: &[u8], sink: &mut dyn Sink) -> Result<Option<Reverse<'a>>> {
        let mut trace = Trace::default();
        self.forward(&[residues], sink, Some(&mut trace))?;
        let tokens =
            Vec::from_iter((0..residues.len() + 2).map(|position| self.vocabulary.token(residues, position)));
        Ok(Some(Box::new(move |seeds, leak| self.reverse(&tokens, trace, seeds, leak))))
    }
}

impl Transformer {
    /// A `trace` is of one sequence.
    fn forward(&self, sequences: &[&[u8]], sink: &mut dyn Sink, mut trace: Option<&mut Trace>) -> Result<()> {
        let width = self.shape.hidden_size;
        let lengths: Vec<usize> = sequences.iter().map(|residues| residues.len() + 2).collect();
        // Many threads need a larger batch, to have a worthwhile task each.
        let budget = BATCH_ROWS.max(128 * rayon::current_num_threads());
        let capacity =
            lengths.iter().fold(budget, |most, &length| most.max(length)).min(lengths.iter().sum());
        let [mut x, mut query_key_value, mut attended] =
            [1, 3, 1].map(|parts| Tensor::scratch([capacity, parts * width]));

        let (first_projections, mut next) = (self.first_projections(), 0);
        while next < sequences.len() {
            let (first, mut places) = (next, Vec::new());
            while lengths.get(next).is_some_and(|length| places.len() + length <= capacity) {
                places.extend((0..lengths[next]).map(|token| (next, token)));
                next += 1;
            }
            let row = |&(sequence, position): &(usize, usize)| {
                (position, self.vocabulary.token(sequences[sequence], position))
            };
            let (rows, size) = (Vec::from_iter(places.iter().map(row)), places.len() * width);
            let mut batch = Batch {
                lengths: &lengths[first..next],
                rows: &rows,
                x: &mut x[..size],
                query_key_value: &mut query_key_value[..3 * size],
                attended: &mut attended[..size],
            };
            batch.x.chunks_exact_mut(width).zip(&rows).for_each(|(x, &row)| self.input(row, x));
            for (block, layer) in self.blocks.iter().zip(1..) {
                let kept = self.block(
                    block,
                    first_projections.as_ref().filter(|_| layer == 1),
                    &mut batch,
                    trace.is_some(),
                );
                if let Some(trace) = &mut trace {
                    trace.blocks.push((
                        Tensor::from_slice([rows.len(), 3 * width], batch.query_key_value),
                        kept.into_iter().flatten().collect(),
                    ));
                }
                if let Style::PreNorm { final_norm: Some(norm), .. } = &self.style
                    && layer == self.blocks.len()
                {
                    trace.iter_mut().for_each(|trace| trace.final_scales = norm.scales(batch.x));
                    norm.apply(batch.x);
                }
                for (row, &(sequence, token)) in batch.x.chunks_exact(width).zip(&places) {
                    sink.state(Place { sequence, layer, token, column: 0 }, row);
                }
            }
            (first..next).try_for_each(|sequence| sink.done(sequence))?;
        }
        Ok(())
    }
}
