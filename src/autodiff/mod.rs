//! Reverse-mode differentiation on a tape. Each operation stands beside its gradient.
//!
//! ```
//! use protlens::autodiff::Tape;
//! use protlens::tensor::Tensor;
//!
//! let logits = Tensor::from_slice([1, 2], &[0.0, 0.0]);
//! let mut tape = Tape::default();
//! let x = tape.parameter(&logits);
//! let loss = tape.cross_entropy(x, &[Some(0)]);
//! assert_eq!(*tape.gradients(loss, &[x]).remove(0).into_tensor(), [-0.5, 0.5]);
//! ```

mod attention;
mod basic;
pub(crate) mod conv;
mod dense;
mod gradient;
mod loss;
mod recurrent;
#[cfg(test)]
mod tests;

use std::ops::{Deref, Index};
use std::sync::Arc;

pub(crate) use attention::mixing_shares;
pub(crate) use basic::NORM_EPSILON;
pub use conv::Affine;
pub use gradient::Gradient;
use gradient::Gradients;
pub(crate) use recurrent::split_gates;

use crate::tensor::{Precision, Tensor};

/// A value on a [`Tape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var(usize);

/// Passes an operation's gradient on to its inputs. It gets the tape, its own output, and that gradient.
type Backward<'a> = Box<dyn FnOnce(&Tape<'a>, &Tensor, Tensor, &mut Gradients) + 'a>;

enum Value<'a> {
    Borrowed(&'a Tensor),
    Shared(Arc<Tensor>),
}

impl Deref for Value<'_> {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        match self {
            Self::Borrowed(tensor) => tensor,
            Self::Shared(tensor) => tensor,
        }
    }
}

struct Step<'a> {
    value: Value<'a>,
    backward: Option<Backward<'a>>,
    /// Whether any parameter lies behind this value.
    tracked: bool,
}

/// Computes values, and remembers how. By default it works in `f32`.
pub struct Tape<'a> {
    steps: Vec<Step<'a>>,
    precision: Precision,
}

impl Default for Tape<'_> {
    fn default() -> Self {
        Self::new(Precision::F32)
    }
}

impl<'a> Tape<'a> {
    /// A tape whose large dense products, forward and back, have this `precision`.
    pub fn new(precision: Precision) -> Self {
        Self { steps: Vec::new(), precision }
    }

    /// A value whose gradient is wanted.
    pub fn parameter(&mut self, value: &'a Tensor) -> Var {
        self.push(Step { value: Value::Borrowed(value), backward: None, tracked: true })
    }

    /// A value whose gradient is not.
    pub fn constant(&mut self, value: impl Into<Arc<Tensor>>) -> Var {
        self.push(Step { value: Value::Shared(value.into()), backward: None, tracked: false })
    }

    /// A value, to keep after the tape.
    pub fn share(&self, var: Var) -> Arc<Tensor> {
        match &self.steps[var.0].value {
            Value::Borrowed(tensor) => Arc::new((*tensor).clone()),
            Value::Shared(tensor) => Arc::clone(tensor),
        }
    }

    /// The gradient of the sum of `output` with respect to each of `parameters`. Each value is freed as soon as
    /// its gradient has been passed on.
    pub fn gradients(mut self, output: Var, parameters: &[Var]) -> Vec<Gradient> {
        let shapes = Vec::from_iter(parameters.iter().map(|&var| self[var].shape().to_vec()));
        let mut gradients = Gradients::new(self.steps.len());
        gradients.add(output, self[output].map(|_| 1.0));
        while let Some(Step { value, backward, .. }) = self.steps.pop() {
            if let Some(backward) = backward
                && let Some(gradient) = gradients.take(Var(self.steps.len()))
            {
                backward(&self, &value, gradient.into_tensor(), &mut gradients);
            }
        }
        let take =
            |(&var, shape)| gradients.take(var).unwrap_or_else(|| Gradient::Whole(Tensor::zeros(shape)));
        parameters.iter().zip(shapes).map(take).collect()
    }

    fn push(&mut self, step: Step<'a>) -> Var {
        self.steps.push(step);
        Var(self.steps.len() - 1)
    }

    fn tracks(&self, var: Var) -> bool {
        self.steps[var.0].tracked
    }

    fn record(
        &mut self,
        inputs: impl IntoIterator<Item = Var>,
        value: Tensor,
        backward: impl FnOnce(&Self, &Tensor, Tensor, &mut Gradients) + 'a,
    ) -> Var {
        let tracked = inputs.into_iter().any(|input| self.tracks(input));
        let backward = tracked.then(|| Box::new(backward) as Backward<'a>);
        self.push(Step { value: Value::Shared(value.into()), backward, tracked })
    }
}

impl Index<Var> for Tape<'_> {
    type Output = Tensor;

    fn index(&self, var: Var) -> &Tensor {
        &self.steps[var.0].value
    }
}
