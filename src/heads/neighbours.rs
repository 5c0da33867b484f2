//! The training proteins most like a given one, by cosine similarity.

use std::sync::Arc;

use rayon::prelude::*;

use super::{IMPOSSIBLE, Targets};
use crate::linalg::multiply;
use crate::tensor::{Tensor, dot};

/// Similarities that are held at once.
const CHUNK_VALUES: usize = 1 << 21;
/// Neighbours whose numbers are averaged.
const AVERAGED: usize = 5;

/// The training proteins' features, at unit length.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbours(pub(crate) Arc<Tensor>);

pub(super) fn unit_rows(mut x: Tensor) -> Tensor {
    let width = x.cols();
    x.par_chunks_mut(width).for_each(|row| {
        let inverse = 1.0 / dot(row, row).sqrt().max(1e-20) as f32;
        row.iter_mut().for_each(|x| *x *= inverse);
    });
    x
}

impl Neighbours {
    /// Remembers the rows of `x`.
    pub fn new(x: Tensor) -> Self {
        Self(unit_rows(x).into())
    }

    /// `read` of each row's similarities to the training rows.
    fn each<T: Send>(&self, x: &Tensor, read: impl Fn(&[f32]) -> T + Sync) -> Vec<T> {
        let (x, step) = (unit_rows(x.clone()), (CHUNK_VALUES / self.0.rows()).max(256));
        let chunk = |first: usize| {
            let similarities =
                multiply(x.matrix().block(first..x.rows().min(first + step), ..), self.0.matrix().t());
            similarities.par_chunks(self.0.rows()).map(&read).collect::<Vec<_>>()
        };
        (0..x.rows()).step_by(step).flat_map(chunk).collect()
    }

    /// For each row, the nearest training row and its similarity.
    pub fn nearest(&self, x: &Tensor) -> Vec<(usize, f32)> {
        self.each(x, |similarities| {
            similarities
                .iter()
                .copied()
                .enumerate()
                .rev()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap_or_default()
        })
    }

    /// For each class, the similarity of its nearest member; or the mean number of the five nearest.
    pub fn scores(&self, x: &Tensor, targets: &Targets) -> Tensor {
        let scores = self.each(x, |similarities| match targets {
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
