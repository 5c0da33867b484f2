//! Update rules, as PyTorch defines them.

use protlens_kernels::Isa;

use crate::tensor::Tensor;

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

    pub(super) fn update(self, step: Step, weights: &mut [f32], gradient: &[f32], state: &mut Tensor) {
        let Step { number, rate, decay, scale } = step;
        let isa = Isa::active();
        let (coupled, kept) = match self {
            Self::AdamW { .. } => (0.0, 1.0 - rate * decay),
            _ => (decay, 1.0),
        };
        let slope = move |g: f32, w: f32| scale * g + coupled * w;
        match self {
            Self::Nesterov { momentum } => {
                isa.zip(state, [gradient, weights], |v, [g, w]| *v = flush(momentum * *v + slope(g, w)));
                isa.zip(weights, [gradient, state], |w, [g, v]| *w -= rate * (slope(g, *w) + momentum * v));
            }
            Self::Adam { betas: (b1, b2), epsilon } | Self::AdamW { betas: (b1, b2), epsilon } => {
                let (mean, square) = state.split_at_mut(weights.len());
                isa.zip(mean, [gradient, weights], |m, [g, w]| {
                    *m = flush(b1 * *m + (1.0 - b1) * slope(g, w))
                });
                isa.zip(square, [gradient, weights], |v, [g, w]| {
                    *v = flush(b2 * *v + (1.0 - b2) * slope(g, w) * slope(g, w));
                });
                let [unbias_mean, unbias_square] =
                    [b1, b2].map(|b| 1.0 / (1.0 - f64::from(b).powf(number.into())) as f32);
                isa.zip(weights, [mean, square], |w, [m, v]| {
                    *w = flush(kept * *w - rate * unbias_mean * m / ((unbias_square * v).sqrt() + epsilon));
                });
            }
        }
    }
}

/// The averages of a unit that has gone quiet decay into subnormal numbers, which many processors handle
/// a hundred times slower.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}
