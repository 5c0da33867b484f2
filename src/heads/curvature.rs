//! An estimate of logistic regression's Hessian, `Σᵢ (diag pᵢ - pᵢ·pᵢᵀ) ⊗ zᵢ·zᵢᵀ` plus the penalty.
//!
//! Among many classes, a protein is mistaken for only a few. Their terms are kept exactly, and cost a small part
//! of a gradient to apply. The rest count as diagonal: a class's `Σ p·(1 - p)` times an axis's variance.

use std::sync::Arc;

use protlens_kernels::{BAND, Isa, Pattern};
use rayon::prelude::*;

use super::lbfgs::{dot, update};
use crate::tensor::{self, MatMut, MatRef, Tensor};

/// Terms are kept exactly among at least this many classes: one in `SPARSITY`, or else a few for each protein.
const MANY_CLASSES: usize = 200;
const SPARSITY: usize = 120;
const FEWEST_TERMS: usize = 4;
/// The least probability that a protein's true class counts as having.
const LEAST_DOUBT: f32 = 0.3;
/// How far a step may move the logits of a class, as a root mean square.
const REACH: f32 = 6.0;
/// Conjugate gradients stop after this many steps, or when the residual's square has fallen to this part.
const MOST_STEPS: usize = 16;
const TOLERANCE: f64 = 0.01;
/// Rows that one thread sorts into large and small terms, and the values that show what counts as large.
const TASK_ROWS: usize = 128;
const SAMPLE: usize = 20_000;

/// The exact terms of one chunk of proteins.
struct Terms {
    z: Arc<Tensor>,
    pattern: Pattern,
    probabilities: Vec<f32>,
}

pub(super) struct Curvature<'a> {
    /// For each column of `z`: its variance, and its penalty.
    axes: &'a [(f32, f32)],
    /// Each class's `Σ p·(1 - p)`: over all of its terms, and over the small ones.
    spreads: [Vec<f32>; 2],
    chunks: Vec<Terms>,
}

/// `p·(1 - p)`, given `p` or `p - 1`. A protein that is badly wrong counts as less so, since on its way to being right
/// it passes through the steep part.
#[inline(always)]
fn spread(error: f32) -> f32 {
    error.abs() * (1.0 - error.abs()).max(LEAST_DOUBT)
}

impl<'a> Curvature<'a> {
    pub(super) fn new(axes: &'a [(f32, f32)], classes: usize) -> Self {
        Self { axes, spreads: [(); 2].map(|()| vec![0.0; classes]), chunks: Vec::new() }
    }

    /// Adds proteins, given their `errors`: `p`, or `p - 1` for the true class.
    pub(super) fn add(&mut self, z: &Arc<Tensor>, errors: &Tensor) {
        let (classes, mut least) = (errors.cols(), f32::INFINITY);
        if classes >= MANY_CLASSES {
            // A step that is coprime to any likely number of classes meets them all.
            let mut sample =
                Vec::from_iter((0..SAMPLE).map(|i| spread(errors[i * 1_000_003 % errors.len()])));
            let kept = SAMPLE * (classes / SPARSITY).max(FEWEST_TERMS) / classes;
            least = *sample.select_nth_unstable_by(SAMPLE - kept, f32::total_cmp).1;
        }
        let sort = |rows: &[f32]| {
            let (mut sums, mut large, mut counts) = (vec![0.0; classes], Vec::new(), Vec::new());
            for row in rows.chunks(classes) {
                Isa::active().zip(&mut sums, [row], |sum, [error]| *sum += spread(error));
                for (first, group) in (0..).step_by(16).zip(row.chunks(16)) {
                    if group.iter().fold(false, |any, error| any | (error.abs() > least)) {
                        large.extend(
                            (first..).zip(group.iter().copied()).filter(|&(_, error)| spread(error) > least),
                        );
                    }
                }
                counts.push(large.len());
            }
            (sums, large, counts)
        };
        let mut terms = Terms { z: Arc::clone(z), pattern: Pattern::default(), probabilities: Vec::new() };
        for (sums, large, counts) in errors.par_chunks(TASK_ROWS * classes).map(sort).collect::<Vec<_>>() {
            self.spreads.iter_mut().for_each(|spreads| tensor::add(spreads, &sums));
            terms.pattern.ends.extend(counts.iter().map(|count| terms.probabilities.len() + count));
            for row in [0].iter().chain(&counts).zip(&counts).map(|(&start, &end)| &large[start..end]) {
                let miss = row.iter().fold(0.0_f32, |miss, term| miss.max(-term.1));
                let shrunk = (1.0 - LEAST_DOUBT) / miss.max(1.0 - LEAST_DOUBT);
                for &(class, error) in row {
                    self.spreads[1][class as usize] -= spread(error);
                    terms.pattern.columns.push(class);
                    terms.probabilities.push(shrunk * error + f32::from(error < 0.0));
                }
            }
        }
        self.chunks.extend((!terms.probabilities.is_empty()).then_some(terms));
    }

    /// Stiffens each class in step with its `gradient`, so that no step moves its logits by much more
    /// than [`REACH`]. A term that is flat here may be steep there.
    pub(super) fn restrain(&mut self, gradient: &Tensor) {
        let mut squares = vec![0.0_f32; self.classes()];
        for (row, (variance, _)) in gradient.chunks(self.classes()).zip(self.axes) {
            let weight = 1.0 / (variance + 0.1);
            Isa::active().zip(&mut squares, [row], |sum, [slope]| *sum += weight * slope * slope);
        }

        for spreads in &mut self.spreads {
            spreads.iter_mut().zip(&squares).for_each(|(spread, square)| *spread += square.sqrt() / REACH);
        }
    }

    /// Whether no term is exact.
    pub(super) fn is_diagonal(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Roughly the inverse times `right`, by a few steps of conjugate gradients. Both have a row for each axis.
    pub(super) fn solve(&self, right: &Tensor) -> Tensor {
        let (flatness, rest) =
            (self.diagonal(&self.spreads[0], f32::recip), self.diagonal(&self.spreads[1], |x| x));
        let scaled = |x: &Tensor| {
            let mut scaled = x.clone();
            update(&mut scaled, &flatness, |x, flatness| x * flatness);
            scaled
        };
        let mut residual = self.to_bands(right);
        let mut direction = scaled(&residual);
        if self.is_diagonal() {
            return self.to_axes(&direction);
        }
        let (mut solution, first) = (Tensor::zeros(residual.shape()), dot(&residual, &direction));
        let mut size = first;
        for _ in 0..MOST_STEPS {
            if size <= TOLERANCE * first {
                break;
            }
            let image = self.times(&direction, &rest);
            let length = (size / dot(&direction, &image)) as f32;
            update(&mut solution, &direction, |x, d| x + length * d);
            update(&mut residual, &image, |r, image| r - length * image);
            let downhill = scaled(&residual);
            let before = std::mem::replace(&mut size, dot(&residual, &downhill));
            let kept = (size / before) as f32;
            update(&mut direction, &downhill, |d, downhill| downhill + kept * d);
        }
        self.to_axes(&solution)
    }

    fn classes(&self) -> usize {
        self.spreads[0].len()
    }

    /// `[bands, classes, BAND]`, with each band's axes filled by `fill`.
    fn bands(&self, fill: impl Fn(std::ops::Range<usize>, MatMut<'_, f32>) + Sync) -> Tensor {
        let mut bands = Tensor::zeros([self.axes.len().div_ceil(BAND), self.classes(), BAND]);
        bands.par_chunks_mut(self.classes() * BAND).enumerate().for_each(|(i, band)| {
            let axes = self.band(i);
            fill(axes.clone(), MatMut::new(band, self.classes(), BAND).block(.., ..axes.len()));
        });
        bands
    }

    fn band(&self, i: usize) -> std::ops::Range<usize> {
        i * BAND..self.axes.len().min((i + 1) * BAND)
    }

    fn to_bands(&self, x: &Tensor) -> Tensor {
        self.bands(|axes, mut band| band.copy_from(x.matrix().block(axes, ..).t()))
    }

    fn to_axes(&self, bands: &Tensor) -> Tensor {
        let (classes, mut x) = (self.classes(), Tensor::scratch([self.axes.len(), self.classes()]));
        x.par_chunks_mut(BAND * classes).zip(bands.par_chunks(BAND * classes)).for_each(|(rows, band)| {
            let count = rows.len() / classes;
            MatMut::new(rows, count, classes)
                .copy_from(MatRef::new(band, classes, BAND).block(.., ..count).t());
        });
        x
    }

    fn diagonal(&self, spreads: &[f32], function: impl Fn(f32) -> f32 + Sync) -> Tensor {
        self.bands(|axes, mut band| {
            for (class, spread) in spreads.iter().map(|spread| spread.max(0.0)).enumerate() {
                Isa::active().zip(
                    band.row_mut(class),
                    [&self.axes[axes.clone()]],
                    |out, [(variance, penalty)]| *out = function(spread * variance + penalty),
                );
            }
        })
    }

    /// The estimate times `x`, given the diagonal of the small terms.
    fn times(&self, x: &Tensor, rest: &Tensor) -> Tensor {
        let (isa, size) = (Isa::active(), self.classes() * BAND);
        let slopes = |Terms { z, pattern, probabilities }: &Terms| {
            let mut logits = vec![0.0; probabilities.len()];
            for (i, band) in x.chunks(size).enumerate() {
                isa.add_sampled_products(pattern, z.matrix().block(.., self.band(i)), band, &mut logits);
            }
            for row in [0].iter().chain(&pattern.ends).zip(&pattern.ends).map(|(&start, &end)| start..end) {
                let (logits, p) = (&mut logits[row.clone()], &probabilities[row]);
                let mean: f32 = logits.iter().zip(p).map(|(logit, p)| logit * p).sum();
                logits.iter_mut().zip(p).for_each(|(logit, p)| *logit = p * (*logit - mean));
            }
            logits
        };
        let (slopes, mut image): (Vec<_>, _) =
            (self.chunks.par_iter().map(slopes).collect(), Tensor::scratch(x.shape()));
        (image.par_chunks_mut(size), x.par_chunks(size), rest.par_chunks(size))
            .into_par_iter()
            .enumerate()
            .for_each(|(i, (band, x, rest))| {
                isa.zip(band, [x, rest], |out, [x, rest]| *out = x * rest);
                for (Terms { z, pattern, .. }, slopes) in self.chunks.iter().zip(&slopes) {
                    isa.add_sparse_product(pattern, slopes, z.matrix().block(.., self.band(i)), band);
                }
            });
        image
    }
}
