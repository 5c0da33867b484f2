//! Logistic and ridge regression, with scikit-learn's objectives: an L2 penalty, and a free intercept.

use protlens_kernels::Epilogue;

use super::Targets;
use super::logistic::Logistic;
use super::ridge::Ridge;
use crate::tensor::Tensor;
use crate::{Progress, Result};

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
pub struct LinearProblem(Problem);

enum Problem {
    Classes(Logistic),
    Numbers(Ridge),
}

impl LinearProblem {
    /// `x` must be centred.
    ///
    /// # Errors
    /// If it holds NaN or infinity.
    pub fn new(x: &Tensor, targets: &Targets) -> Result<Self> {
        Ok(Self(match targets {
            Targets::Classes { labels, count } => Problem::Classes(Logistic::new(x, labels, *count)?),
            Targets::Numbers(numbers) => Problem::Numbers(Ridge::new(x, numbers)?),
        }))
    }

    /// Starts the next solution from `model`, which was fitted on much the same features and classes.
    pub(crate) fn start_from(&mut self, model: &Linear) {
        if let Problem::Classes(logistic) = &mut self.0 {
            logistic.start_from(&model.0);
        }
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
        match &mut self.0 {
            Problem::Classes(logistic) => logistic
                .solve(penalty, tolerance, progress)
                .map(|(weights, minimum)| (Linear(weights), Some(minimum))),
            Problem::Numbers(ridge) => Ok((Linear(ridge.solve(penalty)), None)),
        }
    }
}
