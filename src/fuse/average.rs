//! Averages of sources of unequal widths. They are not normalised again.

use std::ops::Range;

use rayon::prelude::*;

use crate::tensor::{MatRef, Tensor};

/// The mean of each row's sources, each brought to `width` by `value(source, column)`.
fn mean(
    rows: MatRef<'_, f32>,
    columns: &[Range<usize>],
    width: usize,
    value: impl Fn(&[f32], usize) -> f32 + Sync,
) -> Tensor {
    let mut means = Tensor::zeros([rows.rows(), width]);
    means.par_chunks_mut(width).enumerate().for_each(|(i, mean)| {
        for source in columns.iter().map(|columns| &rows.row(i)[columns.clone()]) {
            mean.iter_mut()
                .enumerate()
                .for_each(|(j, mean)| *mean += value(source, j) / columns.len() as f32);
        }
    });
    means
}

/// Narrower sources end in zeros.
pub(super) fn padded(rows: MatRef<'_, f32>, columns: &[Range<usize>], width: usize) -> Tensor {
    mean(rows, columns, width, |source, j| source.get(j).copied().unwrap_or(0.0))
}

/// Narrower sources are stretched linearly, with both of their ends kept in place.
pub(super) fn interpolated(rows: MatRef<'_, f32>, columns: &[Range<usize>], width: usize) -> Tensor {
    let steps = (width - 1).max(1) as f64;
    mean(rows, columns, width, |source, j| {
        let place = (j * (source.len() - 1)) as f64 / steps;
        let (left, right) = (place as usize, (place as usize + 1).min(source.len() - 1));
        source[left] + (place - left as f64) as f32 * (source[right] - source[left])
    })
}
