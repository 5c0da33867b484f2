//! Means and covariances in one pass, in memory that follows the width alone.

use protlens_kernels::{Epilogue, Isa};
use rayon::prelude::*;

use super::product::{add_gram_on, multiply_on};
use super::{Rows, add_gram, add_scaled, halve, mirror};
use crate::Result;
use crate::error::ensure;
use crate::tensor::{MatMut, MatRef, Precision, Tensor};

/// The covariance of wider rows would take over 3 GB, and its factors as much again.
const WIDEST: usize = 20_000;
/// An `f32` product of this many columns square is added to the `f64` sum while it is still in the cache.
const TILE: usize = 1280;

/// The arithmetic of each chunk's products. They are added up in `f64` either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Products {
    /// Four times as fast, and nearly exact for rows that were rounded to about 13 bits. That suits leading directions.
    I16,
    /// Twice as fast. An entry's error is about 3e-8 of the product of its two deviations.
    F32,
    /// For telling a small eigenvalue from none.
    F64,
}

/// The first two moments of some rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    /// The number of rows.
    pub count: usize,
    /// The mean of each column.
    pub mean: Vec<f64>,
    /// `Σ (x - mean)ᵀ(x - mean)`, both triangles. Divide by `count - 1` for the covariance.
    pub scatter: Tensor<f64>,
}

impl Moments {
    /// Makes one pass over `rows`.
    ///
    /// # Errors
    /// If they cannot be read, are too wide, or are all zeros.
    pub fn gather(rows: &mut Rows<'_>, products: Products) -> Result<Self> {
        let (isa, width) = (Isa::active(), rows.width());
        Self::check_width(width)?;
        // Products are taken around the first chunk's mean, so that a large mean costs them no digits.
        let (mut shift, mut sums, mut count) = (Vec::new(), vec![0.0; width], 0);
        let mut scatter = Tensor::zeros([width, width]);
        rows.for_each_chunk(|chunk| {
            // Bands of columns, so that threads do not change the order of any sum.
            let view = MatRef::new(chunk, chunk.len() / width, width);
            sums.par_chunks_mut(TILE / 2).enumerate().for_each(|(band, sums)| {
                let columns = band * TILE / 2..band * TILE / 2 + sums.len();
                (0..view.rows()).for_each(|i| {
                    isa.zip(sums, [&view.row(i)[columns.clone()]], |sum, [x]| *sum += f64::from(x))
                });
            });
            if count == 0 {
                shift = sums.iter().map(|sum| (sum / view.rows() as f64) as f32).collect();
            }
            count += view.rows();
            if products != Products::F64 {
                chunk.par_chunks_mut(width).for_each(|row| isa.zip(row, [&shift], |x, [shift]| *x -= shift));
                let precision = if products == Products::I16 { Precision::Fast } else { Precision::F32 };
                add_tiles(
                    scatter.matrix_mut(),
                    MatRef::new(chunk, chunk.len() / width, width),
                    None,
                    precision,
                    rayon::current_num_threads(),
                );
            } else {
                let mut centred = Tensor::<f64>::scratch([chunk.len() / width, width]);
                centred.par_chunks_mut(width).zip(chunk.par_chunks(width)).for_each(|(centred, row)| {
                    isa.zip(centred, [row, &shift], |out, [x, shift]| *out = f64::from(x) - f64::from(shift));
                });
                add_gram(scatter.matrix_mut(), 1.0, centred.matrix(), centred.matrix());
            }
            Ok(())
        })?;
        let largest = (0..width).map(|i| scatter.row(i)[i]).max_by(|a, b| a.abs().total_cmp(&b.abs()));
        if products != Products::F64 && !largest.is_some_and(|largest| (1e-20..1e35).contains(&largest)) {
            // The squares have left the range of `f32`.
            return Self::gather(rows, Products::F64);
        }

        let mean: Vec<f64> = sums.iter().map(|sum| sum / count as f64).collect();
        let offset: Vec<f64> = mean.iter().zip(shift).map(|(mean, shift)| mean - f64::from(shift)).collect();
        mirror(scatter.matrix_mut());
        add_outer(&mut scatter, -(count as f64), &offset);
        Ok(Self { count, mean, scatter })
    }

    pub(super) fn check_width(width: usize) -> Result<()> {
        ensure!(
            width <= WIDEST,
            "the sources have {width} columns together, and the limit is {WIDEST}; use fewer"
        );
        Ok(())
    }

    /// `Σ xᵀx`, not centred.
    pub(crate) fn into_gram(mut self) -> Tensor<f64> {
        add_outer(&mut self.scatter, self.count as f64, &self.mean);
        self.scatter
    }
}

/// `matrix += scale·vᵀv`.
fn add_outer(matrix: &mut Tensor<f64>, scale: f64, v: &[f64]) {
    matrix.par_chunks_mut(v.len()).zip(v).for_each(|(row, x)| add_scaled(row, scale * x, v));
}

/// `sum += aᵀ·b`. Without `b`, it adds the upper triangle of `aᵀ·a`.
fn add_tiles(
    mut sum: MatMut<'_, f64>,
    a: MatRef<'_, f32>,
    b: Option<MatRef<'_, f32>>,
    precision: Precision,
    threads: usize,
) {
    let (rows, cols) = (sum.rows(), sum.cols());
    // A rounded tile on the diagonal is computed whole, so it had better be small.
    if rows.max(cols) <= if precision == Precision::Fast && b.is_none() { TILE / 5 } else { TILE } {
        let mut tile = Tensor::zeros([rows, cols]);
        match b {
            _ if precision == Precision::Fast => {
                precision.multiply(a.t(), b.unwrap_or(a), tile.matrix_mut(), Epilogue::store())
            }
            Some(b) => multiply_on(threads, a.t(), b, tile.matrix_mut(), Epilogue::store()),
            None => add_gram_on(threads, tile.matrix_mut(), 1.0, a, a),
        }
        return (0..rows)
            .for_each(|i| Isa::active().zip(sum.row_mut(i), [tile.row(i)], |sum, [x]| *sum += f64::from(x)));
    }
    let cut = halve(rows.max(cols));
    match b {
        None => {
            let ((top, mut bottom), (left, right)) =
                (sum.split_rows(cut), (a.block(.., ..cut), a.block(.., cut..)));
            let (corner, beside) = top.split_cols(cut);
            let diagonal = || {
                rayon::join(
                    || add_tiles(corner, left, None, precision, threads.div_ceil(4)),
                    || add_tiles(bottom.block(.., cut..), right, None, precision, threads.div_ceil(4)),
                )
            };
            rayon::join(|| add_tiles(beside, left, Some(right), precision, threads.div_ceil(2)), diagonal);
        }
        Some(b) if rows >= cols => {
            let (top, bottom) = sum.split_rows(cut);
            rayon::join(
                || add_tiles(top, a.block(.., ..cut), Some(b), precision, threads.div_ceil(2)),
                || add_tiles(bottom, a.block(.., cut..), Some(b), precision, threads.div_ceil(2)),
            );
        }
        Some(b) => {
            let (left, right) = sum.split_cols(cut);
            rayon::join(
                || add_tiles(left, a, Some(b.block(.., ..cut)), precision, threads.div_ceil(2)),
                || add_tiles(right, a, Some(b.block(.., cut..)), precision, threads.div_ceil(2)),
            );
        }
    }
}
