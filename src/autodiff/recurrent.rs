//! Operations along proteins of unequal `lengths`, whose residues lie end to end in the first dimension.

use std::cmp::Reverse;
use std::ops::Range;

use protlens_kernels::{Epilogue, Gates, Isa, Pooling};

use super::{Gradient, Tape, Var};
use crate::tensor::{PackedWeights, Tensor};

/// The quarters of `row` as the gates `i`, `f`, `o` and `u`.
pub(crate) fn split_gates(row: &[f32]) -> Gates<'_> {
    let width = row.len() / 4;
    let [input, forget, output, candidate] = [0, 1, 2, 3].map(|i| &row[i * width..][..width]);
    Gates { input, forget, output, candidate }
}

fn spans(lengths: &[usize]) -> impl Iterator<Item = Range<usize>> {
    lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
}

/// Rows in the order in which they are stepped through. Sequences go longest first, so those that are still
/// running at one step are the first few of the step before.
struct Steps {
    rows: Vec<usize>,
    /// Each step's part of `rows`.
    steps: Vec<Range<usize>>,
}

impl Steps {
    /// Each of a residue's `lanes` belongs to a sequence of its own.
    fn new(lengths: &[usize], lanes: usize, reversed: bool) -> Self {
        let mut proteins = Vec::from_iter(spans(lengths));
        proteins.sort_by_key(|span| Reverse(span.len()));
        let (mut rows, mut steps) = (Vec::new(), Vec::new());
        for step in 0..proteins.first().map_or(0, Range::len) {
            let start = rows.len();
            for span in proteins.iter().take_while(|span| span.len() > step) {
                let residue = if reversed { span.end - 1 - step } else { span.start + step };
                rows.extend(residue * lanes..(residue + 1) * lanes);
            }
            steps.push(start..rows.len());
        }
        Self { rows, steps }
    }

    /// The places that the sequences of `step` had one step earlier.
    fn before(&self, step: usize) -> Option<Range<usize>> {
        step.checked_sub(1)
            .map(|earlier| self.steps[earlier].start..self.steps[earlier].start + self.steps[step].len())
    }

    fn gather(&self, x: &Tensor) -> Tensor {
        x.select_rows(&self.rows)
    }

    /// Undoes [`Steps::gather`], for a tensor with the rows of `like`.
    fn scatter(&self, x: &Tensor, like: &Tensor) -> Tensor {
        let mut out = Tensor::scratch([like.shape()[0], like.shape()[1], x.cols()]);
        self.rows.iter().enumerate().for_each(|(i, &row)| out.row_mut(row).copy_from_slice(x.row(i)));
        out
    }
}

impl Tape<'_> {
    /// The states of an LSTM that starts each protein from zero. `inputs` is `[residues, lanes, 4·width]`: what the
    /// input adds to the gates `i`, `f`, `o` and `u`. `weights` is `[1, width, 4·width]`.
    pub fn lstm(&mut self, inputs: Var, weights: Var, lengths: &[usize], reversed: bool) -> Var {
        let (isa, width, precision) =
            (Isa::active(), self[weights].rows(), self.precision.for_weights(&self[weights]));
        let order = Steps::new(lengths, self[inputs].shape()[1], reversed);
        let (mut gates, packed) =
            (order.gather(&self[inputs]), PackedWeights::new(self[weights].matrix(), precision));
        // `earlier` has each row's state of one step before.
        let [mut cells, mut states, mut earlier] = [(); 3].map(|()| Tensor::zeros([gates.rows(), width]));
        for (step, rows) in order.steps.iter().cloned().enumerate() {
            if let Some(before) = order.before(step) {
                let state = states.matrix().block(before.clone(), ..);
                earlier.matrix_mut().block(rows.clone(), ..).copy_from(state);
                packed.multiply_serial(
                    state,
                    gates.matrix_mut().block(rows.clone(), ..),
                    Epilogue::accumulate(),
                );
                cells.copy_within(before.start * width..before.end * width, rows.start * width);
            }
            for row in rows {
                isa.lstm_step(
                    split_gates(gates.row(row)),
                    f32::INFINITY,
                    cells.row_mut(row),
                    states.row_mut(row),
                );
            }
        }
        self.record(
            [inputs, weights],
            order.scatter(&states, &self[inputs]),
            move |tape, _, dy, gradients| {
                let (mut dh, packed) =
                    (order.gather(&dy), PackedWeights::new(tape[weights].matrix().t(), precision));
                let (mut dc, nothing) =
                    (Tensor::zeros([order.steps.first().map_or(0, Range::len), width]), vec![0.0; width]);
                for (step, rows) in order.steps.iter().cloned().enumerate().rev() {
                    let before = order.before(step);
                    for (i, row) in rows.clone().enumerate() {
                        let old = before.as_ref().map_or(&nothing[..], |before| cells.row(before.start + i));
                        isa.lstm_step_gradient(
                            gates.row_mut(row),
                            [old, cells.row(row)],
                            dh.row(row),
                            dc.row_mut(i),
                        );
                    }
                    if let Some(before) = before {
                        packed.multiply_serial(
                            gates.matrix().block(rows, ..),
                            dh.matrix_mut().block(before, ..),
                            Epilogue::accumulate(),
                        );
                    }
                }
                gradients.add(inputs, order.scatter(&gates, &dy));
                gradients.add(weights, Gradient::Product { x: earlier.into(), dy: gates, precision });
            },
        )
    }

    /// Pools the residues of each protein into one position.
    pub(crate) fn pool_proteins(&mut self, pooling: Pooling, x: Var, lengths: &[usize]) -> Var {
        let (isa, spans) = (Isa::active(), Vec::from_iter(spans(lengths)));
        let mut y = Tensor::scratch([spans.len(), 1, self[x].cols()]);
        for (i, span) in spans.iter().enumerate() {
            isa.pool(pooling, self[x].matrix().block(span.clone(), ..), y.matrix_mut().block(i..=i, ..));
        }
        self.record([x], y, move |tape, y, dy, gradients| {
            let mut dx = gradients.sum(tape, x).matrix_mut();
            for (i, span) in spans.into_iter().enumerate() {
                let [y, dy] = [y, &dy].map(|pooled| pooled.matrix().block(i..=i, ..));
                isa.pool_gradient(
                    pooling,
                    tape[x].matrix().block(span.clone(), ..),
                    y,
                    dy,
                    dx.block(span, ..),
                );
            }
        })
    }
}
