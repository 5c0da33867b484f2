//! Multinomial logistic regression, along the principal axes of the features.

use std::sync::Arc;

use protlens_kernels::{Conv, Epilogue, Isa};

use super::IMPOSSIBLE;
use super::basis::Basis;
use super::curvature::Curvature;
use super::lbfgs::{self, Evaluation};
use crate::autodiff::{Affine, Gradient, Tape};
use crate::linalg::multiply;
use crate::tensor::{self, Precision, Tensor};
use crate::{Progress, Result};

/// Logits that are held at once: few enough to stay in the last-level cache.
const CHUNK_VALUES: usize = 1 << 21;

pub(super) struct Logistic {
    basis: Basis,
    /// The features along its axes, and a column of ones, in chunks of rows.
    z: Vec<Arc<Tensor>>,
    /// Numbered among the classes that have members.
    labels: Vec<usize>,
    /// The place of each of those classes among all.
    present: Vec<usize>,
    /// The number of all.
    width: usize,
    /// For the columns of `z`.
    weights: Tensor,
}

impl Logistic {
    pub(super) fn new(x: &Tensor, labels: &[usize], width: usize) -> Result<Self> {
        let basis = Basis::new(x)?;
        let rank = basis.squares.len();
        let (axes, step) = (Isa::active().pack(basis.axes.matrix().t()), (CHUNK_VALUES / width).max(512));
        let chunk = |first: usize| {
            let rows = x.matrix().block(first..x.rows().min(first + step), ..);
            let mut z = Tensor::from_fn([rows.rows(), 1, rank + 1], |_| 1.0);
            Isa::active().gemm(rows, &axes, z.matrix_mut().block(.., ..rank), Epilogue::store());
            Arc::new(z)
        };
        let z = (0..x.rows()).step_by(step).map(chunk).collect();
        let mut present = labels.to_vec();
        present.sort_unstable();
        present.dedup();
        let labels = labels.iter().map(|label| present.partition_point(|other| other < label)).collect();
        Ok(Self { basis, z, weights: Tensor::zeros([rank + 1, present.len()]), labels, present, width })
    }

    pub(super) fn start_from(&mut self, model: &Tensor) {
        let (present, features) = (&self.present, self.basis.axes.cols());
        let own = Tensor::from_fn([features + 1, present.len()], |i| {
            model.row(i / present.len())[present[i % present.len()]]
        });
        let slopes = multiply(self.basis.axes.matrix(), own.matrix().block(..features, ..));
        self.weights[..slopes.len()].copy_from_slice(&slopes);
        // A class that `model` lacked starts as rare as its rarest.
        let intercepts = own.row(features);
        let rarest = intercepts.iter().copied().filter(|&b| b > IMPOSSIBLE).fold(0.0, f32::min);
        self.weights[slopes.len()..].iter_mut().zip(intercepts).for_each(|(out, b)| *out = b.max(rarest));
    }

    /// The weights, with the intercepts as their last row, and the minimum.
    pub(super) fn solve(
        &mut self,
        penalty: f32,
        tolerance: f64,
        progress: &dyn Progress,
    ) -> Result<(Tensor, f64)> {
        let rank = self.basis.squares.len();
        let (mut weights, count) = (self.weights.clone(), self.labels.len() as f32);
        // Each axis's variance and penalty. The intercept is free, but a little penalty keeps its steps finite.
        let stiffness = Vec::from_iter(
            self.basis.squares.iter().map(|square| (square / count, penalty)).chain([(1.0, 1e-3)]),
        );
        let minimum =
            lbfgs::minimise(&mut weights, |w| self.evaluate(w, penalty, &stiffness), tolerance, progress)?;
        let (present, width) = (&self.present, self.width);
        let slopes = multiply(self.basis.axes.matrix().t(), weights.matrix().block(..rank, ..));
        let mut whole = Tensor::zeros([slopes.rows() + 1, width]);
        whole.row_mut(slopes.rows()).fill(IMPOSSIBLE);
        for (row, solved) in
            whole.chunks_mut(width).zip(slopes.chunks(present.len()).chain([weights.row(rank)]))
        {
            present.iter().zip(solved).for_each(|(&column, &weight)| row[column] = weight);
        }
        self.weights = weights;
        Ok((whole, minimum))
    }

    fn evaluate<'a>(&self, weights: &Tensor, penalty: f32, stiffness: &'a [(f32, f32)]) -> Evaluation<'a> {
        let (classes, rank) = (weights.cols(), self.basis.squares.len());
        let mut gradient = weights.map(|w| penalty * w);
        gradient.row_mut(rank).fill(0.0);
        let (mut value, mut curvature) =
            (0.5 * tensor::dot(&gradient, weights), Curvature::new(stiffness, classes));
        for (z, labels) in self.z.iter().zip(self.labels.chunks(self.z[0].rows())) {
            let mut tape = Tape::new(Precision::Fast);
            let (z, w, no_bias) = (
                tape.constant(Arc::clone(z)),
                tape.parameter(weights),
                tape.constant(Tensor::zeros([classes])),
            );
            let logits = tape.affine(Affine { conv: Conv::DENSE, relu: false }, z, w, no_bias, None);
            let loss = tape.cross_entropy(logits, &Vec::from_iter(labels.iter().copied().map(Some)));
            value += f64::from(tape[loss][0]);
            let slope = tape.gradients(loss, &[w]).remove(0);
            slope.add_to(&mut gradient);
            if let Gradient::Product { x: z, dy: errors, .. } = slope {
                curvature.add(&z, &errors);
            }
        }
        curvature.restrain(&gradient);
        Evaluation { value, gradient, curvature }
    }
}
