//! Relevance back through a transformer, as factors: the forward pass, read from its end.

use protlens_kernels::{Activation, Isa};
use rayon::prelude::*;

use super::{Block, Style, Transformer, task_rows};
use crate::embed::model::Seeds;
use crate::relevance::{Leak, multiply, through_attention};
use crate::tensor::{self, Tensor, dot};

/// What one block did to one task's rows.
pub(super) struct Kept {
    /// Of its two normalisations.
    pub(super) scales: [Vec<f32>; 2],
    /// `gelu(z) / z`.
    pub(super) ratios: Tensor,
}

/// What the reverse pass needs of the forward pass of one sequence.
#[derive(Default)]
pub(super) struct Trace {
    /// Each block's queries, keys and values, and the rest.
    pub(super) blocks: Vec<(Tensor, Vec<Kept>)>,
    pub(super) final_scales: Vec<f32>,
}

/// Applies the GELU. It passes relevance on unchanged, and so acts on factors as the ratios that are returned.
pub(super) fn gelu_with_ratios(values: &mut Tensor) -> Tensor {
    let mut ratios = values.clone();
    Isa::active().activate(Activation::Gelu, values);
    Isa::active().zip(&mut ratios, [values], |z, [y]| *z = if z.abs() < 1e-10 { 0.5 } else { y / *z });
    ratios
}

impl Transformer {
    /// The relevance of each of `tokens`.
    pub(super) fn reverse(
        &self,
        tokens: &[usize],
        trace: Trace,
        seeds: Seeds<'_>,
        leak: &mut Leak,
    ) -> Vec<f32> {
        // Otherwise one thread would pack each in turn, while the others waited for it.
        let linears = self.blocks.par_iter().flat_map(|block| {
            [&block.query_key_value, &block.attention_output, &block.expand, &block.contract]
        });
        linears.for_each(|linear| _ = linear.transposed());
        let (width, mut factors) =
            (self.shape.hidden_size, Tensor::zeros([tokens.len(), self.shape.hidden_size]));
        for (i, (block, (projections, kept))) in self.blocks.iter().zip(trace.blocks).enumerate().rev() {
            factors.chunks_mut(width).enumerate().for_each(|(token, row)| seeds(i + 1, token, row));
            if let Style::PreNorm { final_norm: Some(norm), .. } = &self.style
                && i + 1 == self.blocks.len()
            {
                norm.reverse(&mut factors, &trace.final_scales, leak);
            }
            self.reverse_block(block, &projections, &kept, &mut factors)
                .into_iter()
                .for_each(|part| *leak += part);
        }
        let input = |(position, (factors, &token)): (usize, (&mut [f32], &usize))| {
            let vector = self.token_vectors.row(token);
            if let Style::PostNorm { positions, first_norm } = &self.style {
                let mut sum = vector.to_vec();
                tensor::add(&mut sum, positions.row(position));
                first_norm.reverse(factors, &first_norm.scales(&sum), leak);
                leak.add_bias(positions.row(position), factors);
            }
            dot(vector, factors) as f32
        };
        factors.chunks_mut(width).zip(tokens).enumerate().map(input).collect()
    }

    /// Returns what leaked in each task, in a fixed order.
    fn reverse_block(
        &self,
        block: &Block,
        projections: &Tensor,
        kept: &[Kept],
        factors: &mut Tensor,
    ) -> Vec<Leak> {
        let (width, rows) = (self.shape.hidden_size, task_rows(factors.rows(), true));
        let tasks = factors.par_chunks_mut(rows * width).zip(kept);
        let (attended, mut leaks): (Vec<_>, Vec<_>) =
            tasks.map(|(factors, kept)| self.reverse_update(block, kept, factors)).unzip();
        let mut projected = Tensor::scratch(projections.shape());
        leaks.extend(self.reverse_attention(projections, &Tensor::stack(&attended), &mut projected));

        let tasks = (factors.par_chunks_mut(rows * width), projected.par_chunks_mut(rows * 3 * width), kept)
            .into_par_iter();
        leaks.par_extend(tasks.enumerate().map(|(task, (factors, projected, kept))| {
            let mut leak = Leak::default();
            if let Style::PreNorm { cos, sin, .. } = &self.style {
                for (row, position) in projected.chunks_mut(3 * width).zip(task * rows..) {
                    Isa::active().rotate(
                        &mut row[..2 * width],
                        cos.row(position),
                        &Vec::from_iter(sin.row(position).iter().map(|sin| -sin)),
                    );
                }
            }
            let mut input = block.query_key_value.reverse(projected, width, &mut leak);
            if self.normalises_inputs() {
                block.norms[0].reverse(&mut input, &kept.scales[0], &mut leak);
            }
            tensor::add(factors, &input);
            leak
        }));
        leaks
    }

    /// Undoes [`Transformer::update`], and returns the factors of what was attended.
    fn reverse_update(&self, block: &Block, kept: &Kept, factors: &mut [f32]) -> (Tensor, Leak) {
        let (width, mut leak) = (self.shape.hidden_size, Leak::default());
        let norm = |part: usize, factors: &mut [f32], is_input, leak: &mut Leak| {
            if is_input == self.normalises_inputs() {
                block.norms[part].reverse(factors, &kept.scales[part], leak);
            }
        };
        norm(1, factors, false, &mut leak);
        let mut inner = block.contract.reverse(factors, self.shape.intermediate_size, &mut leak);
        multiply(&mut inner, &kept.ratios);
        let mut input = block.expand.reverse(&inner, width, &mut leak);
        norm(1, &mut input, true, &mut leak);
        tensor::add(factors, &input);
        norm(0, factors, false, &mut leak);
        (block.attention_output.reverse(factors, width, &mut leak), leak)
    }

    fn reverse_attention(
        &self,
        projections: &Tensor,
        attended: &Tensor,
        projected: &mut Tensor,
    ) -> Vec<Leak> {
        let (width, head) = (self.shape.hidden_size, self.shape.head_width());
        let (queries, rest) = projected.matrix_mut().split_cols(width);
        let (keys, values) = rest.split_cols(width);
        let (mut rest, mut heads) = ([queries, keys, values], Vec::new());
        for first in (0..width).step_by(head) {
            let [queries, keys, values] = rest.map(|part| part.split_cols(head));
            rest = [queries.1, keys.1, values.1];
            heads.push((first, [queries.0, keys.0, values.0]));
        }
        let reverse = |(first, out)| {
            let inputs = [0, width, 2 * width]
                .map(|part| projections.matrix().block(.., part + first..part + first + head));
            through_attention(inputs, attended.matrix().block(.., first..first + head), out)
        };
        heads.into_par_iter().map(reverse).collect()
    }
}
