//! Update rules, as PyTorch defines them.

use protlens_kernels::{Isa, Memory, Update};

use crate::autodiff::Gradient;
use crate::tensor::{Precision, Tensor};

/// How a gradient changes the weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Optimiser {
    /// Stochastic gradient descent with Nesterov momentum. Weight decay is added to the gradient.
    Nesterov {
        /// How much of its velocity a step keeps; 0 gives plain descent.
        momentum: f32,
    },
    /// Adam. Weight decay is added to the gradient.
    Adam {
        /// The memory of the gradient's mean and of its square's.
        betas: (f32, f32),
        /// Added to the denominator.
        epsilon: f32,
    },
    /// Adam, with weight decay applied to the weights directly.
    AdamW {
        /// As for Adam.
        betas: (f32, f32),
        /// As for Adam.
        epsilon: f32,
    },
}

/// The settings of one update.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// Counted from 1.
    pub(super) number: u32,
    pub(super) rate: f32,
    pub(super) decay: f32,
    /// The factor on the gradient.
    pub(super) scale: f32,
}

impl Optimiser {
    /// AdamW with its usual settings.
    pub const ADAMW: Self = Self::AdamW { betas: (0.9, 0.999), epsilon: 1e-8 };

    /// The zeroed running averages for one tensor of weights.
    pub(super) fn state(self, weights: &Tensor) -> Tensor {
        Tensor::zeros([if matches!(self, Self::Nesterov { .. }) { 1 } else { 2 }, weights.len()])
    }

    pub(super) fn update(self, step: Step, weights: &mut [f32], gradient: Gradient, state: &mut [f32]) {
        let (isa, update) = (Isa::active(), self.at(step));
        match gradient {
            Gradient::Product { x, dy, precision: Precision::Fast } => {
                isa.update_by_product(update, x.matrix(), dy.matrix(), weights, state)
            }
            other => isa.update(update, &other.into_tensor(), weights, state),
        }
    }

    fn at(self, Step { number, rate, decay, scale }: Step) -> Update {
        match self {
            Self::Nesterov { momentum } => {
                Update { scale, decay, rate, memory: Memory::Velocity { momentum } }
            }
            Self::Adam { betas, epsilon } | Self::AdamW { betas, epsilon } => {
                let [unbias_mean, unbias] =
                    [betas.0, betas.1].map(|b| 1.0 / (1.0 - f64::from(b).powf(number.into())) as f32);
                let (decay, kept) =
                    if let Self::AdamW { .. } = self { (0.0, 1.0 - rate * decay) } else { (decay, 1.0) };
                Update {
                    scale,
                    decay,
                    rate: rate * unbias_mean,
                    memory: Memory::Moments { betas, unbias, epsilon, kept },
                }
            }
        }
    }
}
