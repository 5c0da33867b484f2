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
//! assert_eq!(*tape.gradients(loss, &[x])[0], [-0.5, 0.5]);
//! ```

mod basic;
pub(crate) mod conv;
mod loss;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Index;

pub use conv::Affine;

use crate::tensor::Tensor;

/// A value on a [`Tape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var(usize);

/// Passes an operation's gradient on to its inputs. It gets the tape, its own output, and that gradient.
type Backward<'a> = Box<dyn Fn(&Tape<'a>, &Tensor, Tensor, &mut Gradients) + 'a>;

struct Step<'a> {
    value: Cow<'a, Tensor>,
    backward: Option<Backward<'a>>,
    /// Whether any parameter lies behind this value.
    tracked: bool,
}

/// Computes values, and remembers how.
#[derive(Default)]
pub struct Tape<'a> {
    steps: Vec<Step<'a>>,
}

impl<'a> Tape<'a> {
    /// A value whose gradient is wanted.
    pub fn parameter(&mut self, value: &'a Tensor) -> Var {
        self.push(Step { value: Cow::Borrowed(value), backward: None, tracked: true })
    }

    /// A value whose gradient is not.
    pub fn constant(&mut self, value: Tensor) -> Var {
        self.push(Step { value: Cow::Owned(value), backward: None, tracked: false })
    }

    /// The gradient of the sum of `output` with respect to each of `parameters`.
    pub fn gradients(&self, output: Var, parameters: &[Var]) -> Vec<Tensor> {
        let mut gradients = Gradients(vec![None; self.steps.len()]);
        gradients.add(output, self[output].map(|_| 1.0));
        for (i, step) in self.steps.iter().enumerate().rev() {
            if let Some(backward) = &step.backward
                && let Some(gradient) = gradients.0[i].take()
            {
                backward(self, &step.value, gradient, &mut gradients);
            }
        }
        let mut take =
            |var: Var| gradients.0[var.0].take().unwrap_or_else(|| Tensor::zeros(self[var].shape()));
        parameters.iter().map(|&var| take(var)).collect()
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
        backward: impl Fn(&Self, &Tensor, Tensor, &mut Gradients) + 'a,
    ) -> Var {
        let tracked = inputs.into_iter().any(|input| self.tracks(input));
        let backward = tracked.then(|| Box::new(backward) as Backward<'a>);
        self.push(Step { value: Cow::Owned(value), backward, tracked })
    }
}

impl Index<Var> for Tape<'_> {
    type Output = Tensor;

    fn index(&self, var: Var) -> &Tensor {
        &self.steps[var.0].value
    }
}

/// What has reached each value so far.
struct Gradients(Vec<Option<Tensor>>);

impl Gradients {
    fn add(&mut self, var: Var, gradient: Tensor) {
        match &mut self.0[var.0] {
            Some(sum) => sum.add(&gradient),
            empty => *empty = Some(gradient),
        }
    }

    /// The running sum, for a kernel to add to.
    fn sum(&mut self, tape: &Tape<'_>, var: Var) -> &mut Tensor {
        self.0[var.0].get_or_insert_with(|| Tensor::zeros(tape[var].shape()))
    }
}
