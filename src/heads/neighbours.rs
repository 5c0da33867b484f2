//! The training proteins most like a given one, by cosine similarity.

use std::sync::Arc;

use protlens_kernels::{Epilogue, Isa};
use rayon::prelude::*;

use super::{IMPOSSIBLE, Targets};
use crate::tensor::{MatMut, MatRef, Precision, Tensor, dot, rows_per_task};

/// Similarities that are held at once.
const CHUNK_VALUES: usize = 1 << 21;
/// Over ten times the error of a 16-bit product of unit rows.
const MARGIN: f32 = 3e-4;
/// Similarities that are passed over together if none is a candidate.
const GROUP: usize = 512;
/// Neighbours whose numbers are averaged.
const AVERAGED: usize = 5;

/// The training proteins' features, at unit length.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbours(pub(crate) Arc<Tensor>);

pub(super) fn unit_rows(x: &Tensor) -> Tensor {
    let (width, mut units) = (x.cols(), Tensor::scratch(x.shape()));
    units.par_chunks_mut(width).zip(x.par_chunks(width)).with_min_len(rows_per_task(width)).for_each(
        |(unit, row)| {
            let inverse = 1.0 / dot(row, row).sqrt().max(1e-20) as f32;
            Isa::active().zip(unit, [row], |unit, [x]| *unit = x * inverse);
        },
    );
    units
}

impl Neighbours {
    /// Remembers the rows of `x`.
    pub fn new(x: &Tensor) -> Self {
        Self(unit_rows(x).into())
    }

    /// `read` of each unit row and its similarities to the training rows.
    fn each<T: Send>(
        &self,
        x: &Tensor,
        precision: Precision,
        read: impl Fn(&[f32], &[f32]) -> T + Sync,
    ) -> Vec<T> {
        let (x, count) = (unit_rows(x), self.0.rows());
        let step = (CHUNK_VALUES / count).max(512);
        let mut all = Tensor::scratch([step.min(x.rows()), count]);
        let chunk = |rows: &[f32]| {
            let (height, width) = (rows.len() / x.cols(), x.cols());
            let similarities = &mut all[..height * count];
            let (asked, known) = (MatRef::new(rows, height, width), self.0.matrix());
            if height == 1 && precision == Precision::Fast {
                // As a column, so that the training rows are read where they lie, and not rounded.
                precision.multiply(known, asked.t(), MatMut::new(similarities, count, 1), Epilogue::store());
            } else {
                precision.multiply(
                    asked,
                    known.t(),
                    MatMut::new(similarities, height, count),
                    Epilogue::store(),
                );
            }
            rows.par_chunks(width)
                .zip(similarities.par_chunks(count))
                .map(|(row, own)| read(row, own))
                .collect::<Vec<_>>()
        };
        x.chunks(step * x.cols()).flat_map(chunk).collect()
    }

    /// For each row, the nearest training row and its similarity.
    pub fn nearest(&self, x: &Tensor) -> Vec<(usize, f32)> {
        // Rounded products find the candidates and exact ones decide, so the rounding leaves no trace.
        self.each(x, Precision::Fast, |row, rough| {
            let tops = Vec::from_iter(rough.chunks(GROUP).map(|group| Isa::active().largest(group)));
            let least = Isa::active().largest(&tops) - MARGIN;
            let groups = (0..tops.len()).filter(|&group| tops[group] >= least);
            let candidates = groups
                .flat_map(|group| group * GROUP..rough.len().min((group + 1) * GROUP))
                .filter(|&i| rough[i] >= least);
            let exact = candidates.map(|i| (i, dot(row, self.0.row(i)) as f32));
            exact.reduce(|best, other| if other.1 > best.1 { other } else { best }).unwrap_or_default()
        })
    }

    /// For each class, the similarity of its nearest member; or the mean number of the five nearest.
    pub fn scores(&self, x: &Tensor, targets: &Targets) -> Tensor {
        let scores = self.each(x, Precision::F32, |_, similarities| match targets {
            Targets::Classes { labels, count } => {
                let mut best = vec![IMPOSSIBLE; *count];
                labels
                    .iter()
                    .zip(similarities)
                    .for_each(|(&label, &similarity)| best[label] = best[label].max(similarity));
                best
            }
            Targets::Numbers(numbers) => {
                let (mut order, count) = (Vec::from_iter(0..numbers.len()), AVERAGED.min(numbers.len()));
                order.select_nth_unstable_by(count - 1, |&i, &j| {
                    similarities[j].total_cmp(&similarities[i]).then(i.cmp(&j))
                });
                vec![(order[..count].iter().map(|&i| numbers[i]).sum::<f64>() / count as f64) as f32]
            }
        });
        Tensor::from_slice([x.rows(), targets.width()], &scores.concat())
    }
}
