//! The leading singular vectors by subspace iteration from a random start (Halko, Martinsson and Tropp 2011).

use protlens_kernels::Isa;
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Cholesky, Eigen, Moments, Qr, add_scaled, gram, multiply};
use crate::Result;
use crate::random::Random;
use crate::tensor::{Real, Tensor, dot};

/// Full products between the sketch and the last one. With an eighth more vectors than are wanted, they leave a
/// residual about 1% above the least possible on real embeddings.
const ITERATIONS: usize = 2;
/// Rows of the Gram matrix in each row of the sketch, at the least.
const SKETCHED: usize = 16;

/// The number of vectors with which [`leading`] looks for `count`.
pub(super) fn subspace(count: usize) -> usize {
    (count + count / 8 + 10).next_multiple_of(32)
}

/// `XᵀX` as the scatter plus `offsetᵀ·offset`. Kept apart, a large mean costs the scatter none of `f32`'s digits.
struct Gram {
    scatter: Tensor,
    offset: Tensor,
}

impl Gram {
    fn times(&self, rows: &Tensor) -> Tensor {
        let mut images = multiply(rows.matrix(), self.scatter.matrix());
        let pairs = images.par_chunks_mut(rows.cols()).zip(rows.par_chunks(rows.cols()));
        pairs.for_each(|(image, row)| add_scaled(image, dot(row, &self.offset) as f32, &self.offset));
        images
    }

    /// `count` sums of a few of its rows, with random weights. That is a product with a sparse matrix, and
    /// costs almost nothing. Every row is used.
    fn sketch(&self, count: usize, random: &mut Random) -> Tensor<f64> {
        let width = self.offset.len();
        let (terms, mut picks) = (SKETCHED.max(2 * width.div_ceil(count)), Vec::new());
        while picks.len() < count * terms {
            let mut round = Vec::from_iter((0..width).map(|row| (row, random.random_range(-1.0..1.0))));
            round.shuffle(random);
            picks.extend(round);
        }
        let mut sketch = Tensor::<f64>::zeros([count, width]);
        sketch.par_chunks_mut(width).zip(picks.par_chunks(terms)).for_each(|(sum, picks)| {
            for &(row, weight) in picks {
                let on_offset = weight * f64::from(self.offset[row]);
                Isa::active().zip(sum, [self.scatter.row(row), &self.offset], |sum, [x, offset]| {
                    *sum += weight * f64::from(x) + on_offset * f64::from(offset);
                });
            }
        });
        sketch
    }
}

/// About the first `count` eigenpairs of the rows' Gram matrix; `None` if `f32` cannot resolve the last of them.
pub(super) fn leading(moments: Moments, count: usize, random: &mut Random) -> Result<Option<Eigen>> {
    let (width, root) = (moments.mean.len(), (moments.count as f64).sqrt());
    let offset = Tensor::from_fn([width], |i| (root * moments.mean[i]) as f32);
    let matrix = Gram { scatter: moments.scatter.map(|x| x as f32), offset };
    drop(moments);

    if !dot(&matrix.scatter, &matrix.scatter).is_normal() {
        return Ok(None);
    }

    let mut basis = orthonormalise(matrix.sketch(subspace(count).min(width), random));
    for _ in 0..ITERATIONS {
        // Once the rows are in order of size they stay far from dependent, as a rule, and `f32` will do.
        let mut images = matrix.times(&basis);
        basis = if whiten(&mut images, 1e-3) { images } else { orthonormalise(images.map(f64::from)) };
    }
    // Of a product's two orders, the upper triangle takes the one with the smaller image, and so error.
    let small = gram(basis.matrix().t(), matrix.times(&basis).matrix().t());
    let Eigen { values, vectors } = Eigen::new(small.map(f64::from))?.truncate(count);

    // A product with the scatter is wrong by about 1e-7 of a row's norm, and whitening divides that by the last value.
    let row_norm = (dot(&matrix.scatter, &matrix.scatter) / width as f64).sqrt();
    let is_resolved = values[count - 1] > (1e-3 * row_norm).max(1e-8 * values[0]);
    let vectors = || multiply(vectors.map(|x| x as f32).matrix(), basis.matrix()).map(f64::from);
    Ok(is_resolved.then(|| Eigen { values, vectors: vectors() }))
}

/// Makes `rows` orthonormal by Cholesky's route, unless the rows before one leave under `least` of its square.
fn whiten<T: Real>(rows: &mut Tensor<T>, least: f64) -> bool {
    let products: Tensor<f64> = gram(rows.matrix().t(), rows.matrix().t()).map(T::into);
    let squares: Vec<f64> = (0..rows.rows()).map(|i| products.row(i)[i]).collect();
    let is_sound = |cholesky: &Cholesky| {
        squares.iter().enumerate().all(|(i, square)| cholesky.factor().row(i)[i].powi(2) > least * square)
    };
    Cholesky::new(products).ok().filter(is_sound).map(|cholesky| cholesky.whiten(rows.matrix_mut())).is_some()
}

/// Householder's route is several times slower, but holds at any rank.
fn orthonormalise(mut rows: Tensor<f64>) -> Tensor {
    if whiten(&mut rows, 1e-12) { rows } else { Qr::new(rows.matrix().t()).basis }.map(|x| x as f32)
}
