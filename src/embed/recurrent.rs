//! What UniRep and SeqVec share: stepping many sequences together.
//!
//! One step of one sequence reads all the weights for a single row, and is limited by memory. So a few
//! hundred sequences step together, and when one ends the next takes over its row.

use std::cmp::Reverse;

use protlens_kernels::{Epilogue, Gates, Isa};
use rayon::prelude::*;

use super::model::Sink;
use crate::Result;
use crate::tensor::{MatRef, PackedWeights, Precision, Tensor, rows_per_task};

/// The gates of all rows fill at most this, which a last-level cache holds.
const GATE_BYTES: usize = 8 << 20;
const MOST_ROWS: usize = 510;

/// The sequence that a row is running, and the steps that it has taken.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) sequence: usize,
    pub(super) step: usize,
}

/// Takes each sequence through its number of `steps`, from a zero state.
///
/// `step` gets the active rows and one matrix of state for each of `widths`, whose first rows are theirs.
pub(super) fn run(
    steps: &[usize],
    cell_width: usize,
    widths: &[usize],
    sink: &mut dyn Sink,
    mut step: impl FnMut(&[Row], &mut [Tensor], &mut dyn Sink),
) -> Result<()> {
    // Longest first, so that the rows run out together.
    let mut order: Vec<usize> = (0..steps.len()).collect();
    order.sort_by_key(|&sequence| Reverse(steps[sequence]));
    let mut waiting = order.into_iter().map(|sequence| Row { sequence, step: 0 });
    let capacity = (GATE_BYTES / (4 * cell_width * size_of::<f32>()) / 6 * 6).clamp(6, MOST_ROWS);
    let mut rows: Vec<Row> = waiting.by_ref().take(capacity).collect();
    let mut states: Vec<Tensor> = widths.iter().map(|&width| Tensor::zeros([rows.len(), width])).collect();

    while !rows.is_empty() {
        step(&rows, &mut states, sink);
        for i in (0..rows.len()).rev() {
            rows[i].step += 1;
            if rows[i].step < steps[rows[i].sequence] {
                continue;
            }
            sink.done(rows[i].sequence)?;
            if let Some(next) = waiting.next() {
                rows[i] = next;
                states.iter_mut().for_each(|state| state.row_mut(i).fill(0.0));
            } else {
                rows.swap_remove(i);
                for (state, &width) in states.iter_mut().zip(widths) {
                    state.copy_within(rows.len() * width..(rows.len() + 1) * width, i * width);
                }
            }
        }
    }
    Ok(())
}

/// What a layer reads at one step.
#[derive(Clone, Copy)]
pub(super) enum Below<'a> {
    Tokens(&'a [usize]),
    States(MatRef<'a, f32>),
}

/// `x·W + b` for a layer's input. The first layer has only a few inputs, and looks its results up.
pub(super) enum InputMap {
    Table(Tensor),
    Product(PackedWeights, Tensor),
}

impl InputMap {
    /// `token_vectors` is given for the first layer.
    pub(super) fn new(
        weights: MatRef<'_, f32>,
        bias: Tensor,
        token_vectors: Option<&Tensor>,
        precision: Precision,
    ) -> Self {
        let Some(vectors) = token_vectors else {
            return Self::Product(PackedWeights::recurrent(weights, precision), bias);
        };
        Self::Table(Tensor::product(vectors.matrix(), weights, Epilogue::store().bias(&bias)))
    }

    /// Its weights, unless it is a table.
    pub(super) fn weights(&self) -> Option<&PackedWeights> {
        if let Self::Product(weights, _) = self { Some(weights) } else { None }
    }

    pub(super) fn apply(&self, below: Below<'_>) -> Tensor {
        match (self, below) {
            (Self::Table(table), Below::Tokens(tokens)) => table.select_rows(tokens),
            (Self::Product(weights, bias), Below::States(x)) => {
                let mut out = Tensor::scratch([x.rows(), bias.len()]);
                weights.multiply(x, out.matrix_mut(), Epilogue::store().bias(bias));
                out
            }
            _ => unreachable!("only the first layer reads tokens"),
        }
    }
}

/// Updates `cell` and `hidden` from each row of `gates`, whose four quarters `split` tells apart.
pub(super) fn update_cells(
    gates: &Tensor,
    split: fn(&[f32]) -> Gates<'_>,
    clip: f32,
    cell: &mut [f32],
    hidden: &mut [f32],
) {
    let width = gates.cols() / 4;
    let rows = (gates.par_chunks(4 * width), cell.par_chunks_mut(width), hidden.par_chunks_mut(width));
    rows.into_par_iter().with_min_len(rows_per_task(4 * width)).for_each(|(gates, cell, hidden)| {
        Isa::active().lstm_step(split(gates), clip, cell, hidden);
    });
}
