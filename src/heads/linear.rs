//! Logistic and ridge regression, with scikit-learn's objectives: an L2 penalty, and a free intercept.

use protlens_kernels::{Epilogue, Isa};
use rayon::prelude::*;

use super::basis::Basis;
use super::lbfgs::{self, Evaluation};
use super::{IMPOSSIBLE, Targets};
use crate::linalg::multiply;
use crate::tensor::Tensor;
use crate::{Progress, Result};

/// Logits that are held at once: few enough to stay in the last-level cache.
const CHUNK_VALUES: usize = 1 << 21;

/// `x·W + b`, as one tensor whose last row is `b`.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear(pub(crate) Tensor);

impl Linear {
    /// The scores of each row.
    pub fn scores(&self, x: &Tensor) -> Tensor {
        Tensor::product(
            x.matrix(),
            self.0.matrix().block(..x.cols(), ..),
            Epilogue::store().bias(self.0.row(x.cols())),
        )
    }
}

/// One training set, made ready to be solved at several penalties. Each solution starts from the one before.
pub struct LinearProblem {
    basis: Basis,
    /// The features along its axes, and a column of ones.
    z: Tensor,
    /// With classes numbered among those that have members.
    targets: Targets,
    /// The place of each of those classes among all, and the number of all.
    columns: (Vec<usize>, usize),
    /// For the columns of `z`.
    weights: Tensor,
}

impl LinearProblem {
    /// `x` must be centred.
    ///
    /// # Errors
    /// If it holds NaN or infinity.
    pub fn new(x: &Tensor, targets: &Targets) -> Result<Self> {
        let basis = Basis::new(x)?;
        let (rank, width) = (basis.squares.len(), targets.width());
        let mut z = Tensor::from_fn([x.rows(), rank + 1], |_| 1.0);
        Isa::active().gemm(
            x.matrix(),
            basis.axes.matrix().t(),
            z.matrix_mut().block(.., ..rank),
            Epilogue::store(),
        );
        let (mut present, mut targets) = (vec![0], targets.clone());
        if let Targets::Classes { labels, count } = &mut targets {
            present.clone_from(labels);
            present.sort_unstable();
            present.dedup();
            labels.iter_mut().for_each(|label| *label = present.partition_point(|other| other < label));
            *count = present.len();
        }
        Ok(Self {
            basis,
            z,
            weights: Tensor::zeros([rank + 1, present.len()]),
            targets,
            columns: (present, width),
        })
    }

    /// Starts the next solution from `model`, which was fitted on much the same features and classes.
    pub fn start_from(&mut self, model: &Linear) {
        let (present, features) = (&self.columns.0, self.basis.axes.cols());
        let own = Tensor::from_fn([features + 1, present.len()], |i| {
            model.0.row(i / present.len())[present[i % present.len()]]
        });
        let slopes = multiply(self.basis.axes.matrix(), own.matrix().block(..features, ..));
        self.weights[..slopes.len()].copy_from_slice(&slopes);
        // A class that `model` lacked starts as rare as its rarest.
        let intercepts = own.row(features);
        let rarest = intercepts.iter().copied().filter(|&b| b > IMPOSSIBLE).fold(0.0, f32::min);
        self.weights[slopes.len()..].iter_mut().zip(intercepts).for_each(|(out, b)| *out = b.max(rarest));
    }

    /// The model that minimises the summed loss plus `penalty·½‖W‖²`, and for classes that minimum. The penalty is
    /// scikit-learn's `1/C`, or its `alpha`. Logistic regression stops at a relative `tolerance`.
    ///
    /// # Errors
    /// If `progress` stops it.
    pub fn solve(
        &mut self,
        penalty: f32,
        tolerance: f64,
        progress: &dyn Progress,
    ) -> Result<(Linear, Option<f64>)> {
        let rank = self.basis.squares.len();
        let mut weights = self.weights.clone();
        let minimum = match &self.targets {
            Targets::Classes { labels, .. } => Some(lbfgs::minimise(
                &mut weights,
                |w| self.evaluate(w, labels, penalty),
                tolerance,
                progress,
            )?),
            Targets::Numbers(numbers) => {
                let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
                weights = multiply(
                    self.z.matrix().t(),
                    Tensor::from_fn([numbers.len(), 1], |i| (numbers[i] - mean) as f32).matrix(),
                );
                weights
                    .iter_mut()
                    .zip(&self.basis.squares)
                    .for_each(|(weight, square)| *weight /= square + penalty);
                weights[rank] = mean as f32;
                None
            }
        };
        let (present, width) = &self.columns;
        let slopes = multiply(self.basis.axes.matrix().t(), weights.matrix().block(..rank, ..));
        let mut whole = Tensor::zeros([slopes.rows() + 1, *width]);
        whole.row_mut(slopes.rows()).fill(IMPOSSIBLE);
        for (row, solved) in
            whole.chunks_mut(*width).zip(slopes.chunks(present.len()).chain([weights.row(rank)]))
        {
            present.iter().zip(solved).for_each(|(&column, &weight)| row[column] = weight);
        }
        self.weights = weights;
        Ok((Linear(whole), minimum))
    }

    fn evaluate(&self, weights: &Tensor, labels: &[usize], penalty: f32) -> Evaluation {
        let (isa, classes, rank) = (Isa::active(), weights.cols(), self.basis.squares.len());
        let mut gradient = weights.map(|w| penalty * w);
        gradient.row_mut(rank).fill(0.0);
        let (mut value, mut spreads) = (0.5 * crate::tensor::dot(&gradient, weights), vec![0.0_f32; classes]);
        let (packed, step) = (isa.pack(weights.matrix()), (CHUNK_VALUES / classes).max(512));
        for (labels, first) in labels.chunks(step).zip((0..).step_by(step)) {
            let (z, mut errors) = (
                self.z.matrix().block(first..first + labels.len(), ..),
                Tensor::scratch([labels.len(), classes]),
            );
            isa.gemm(z, &packed, errors.matrix_mut(), Epilogue::store());
            let task = |(rows, labels): (&mut [f32], &[usize])| {
                let (mut loss, mut spreads) = (0.0, vec![0.0; classes]);
                for (row, &label) in rows.chunks_mut(classes).zip(labels) {
                    let logit = row[label];
                    loss += f64::from(isa.softmax(row) - logit);
                    isa.zip(&mut spreads, [&*row], |sum, [p]| *sum += p * (1.0 - p));
                    // Products of tiny probabilities would be subnormal, and slow.
                    isa.zip::<_, f32, 0>(row, [], |p, []| *p = if *p < 1e-20 { 0.0 } else { *p });
                    row[label] -= 1.0;
                }
                (loss, spreads)
            };
            for (loss, part) in
                errors.par_chunks_mut(128 * classes).zip(labels.par_chunks(128)).map(task).collect::<Vec<_>>()
            {
                value += loss;
                crate::tensor::add(&mut spreads, &part);
            }
            isa.gemm(z.t(), errors.matrix(), gradient.matrix_mut(), Epilogue::accumulate());
        }
        // The curvature of a weight is taken as its class's Σp(1 - p) times its axis's variance, plus the penalty.
        let mut flatness = Tensor::scratch(weights.shape());
        flatness.par_chunks_mut(classes).enumerate().for_each(|(axis, row)| {
            let (variance, floor) = self
                .basis
                .squares
                .get(axis)
                .map_or((1.0, 1e-3), |square| (square / labels.len() as f32, penalty));
            isa.zip(row, [&spreads], |out, [spread]| *out = 1.0 / (spread * variance + floor));
        });
        Evaluation { value, gradient, flatness }
    }
}
