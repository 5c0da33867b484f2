//! Relevance propagation: sharing a score among the inputs that made it, one layer at a time.
//!
//! A layer computes `zⱼ = Σᵢ xᵢ·wᵢⱼ + bⱼ`. A [`Rule`] reweighs `w` and `b`, and input `i` then gets
//! `Rᵢ = Σⱼ xᵢ·wᵢⱼ / zⱼ · Rⱼ`. What goes to biases, or finds no denominator, is counted in a [`Leak`] as
//! it happens, so that `ΣR + leak = score` is a check that can fail.

mod linear;
mod pool;

pub(crate) use linear::{ConvRule, LookupRule};
pub(crate) use pool::through_pool;
use protlens_kernels::Isa;

use crate::tensor::{self, Tensor};

/// How a linear layer shares out relevance. Every rule assumes inputs that are never negative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Deep Taylor's z⁺ rule: positive weights only, and no biases. Relevance is never negative.
    DeepTaylor,
    /// The weights as they are, with this much added to the size of each denominator. Signed.
    Epsilon(f32),
    /// Positive weights and biases count `1 + γ` times. Signed.
    Gamma(f32),
}

/// Relevance that did not reach the input.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Leak {
    /// What went to biases. Zero under [`Rule::DeepTaylor`].
    pub bias: f64,
    /// What met a zero denominator, or was absorbed by ε.
    pub lost: f64,
}

/// A denominator smaller than this counts as zero, so that no quotient can overflow.
const TINY: f32 = 1e-20;

impl Rule {
    fn weight(self, w: f32) -> f32 {
        match self {
            Self::DeepTaylor => w.max(0.0),
            Self::Epsilon(_) => w,
            Self::Gamma(gamma) => w + gamma * w.max(0.0),
        }
    }

    fn bias(self, b: f32) -> f32 {
        if self == Self::DeepTaylor { 0.0 } else { self.weight(b) }
    }

    /// `Σ bias·quotient`, with one reweighed bias for each column.
    fn bias_share(self, bias: &[f32], quotients: &Tensor) -> f64 {
        if self == Self::DeepTaylor { 0.0 } else { tensor::dot(bias, &column_sums(quotients)) }
    }

    /// `Rⱼ / zⱼ`, stabilised. What that division does not pass on is added to `leak`.
    fn quotients(self, relevance: &Tensor, z: &Tensor, leak: &mut Leak) -> Tensor {
        let epsilon = if let Self::Epsilon(epsilon) = self { epsilon } else { 0.0 };
        let stabiliser = move |z: f32| if z < 0.0 { -epsilon } else { epsilon };
        let isa = Isa::active();
        let (mut quotients, mut lost) = (Tensor::scratch(z.shape()), Tensor::scratch(z.shape()));
        isa.zip(&mut quotients, [relevance, z], |quotient, [r, z]| {
            let z = z + stabiliser(z);
            *quotient = if z.abs() < TINY { 0.0 } else { r / z };
        });
        isa.zip(&mut lost, [relevance, z, &quotients], |lost, [r, z, quotient]| {
            *lost = if (z + stabiliser(z)).abs() < TINY { r } else { stabiliser(z) * quotient };
        });
        leak.lost += total(&lost);
        quotients
    }
}

/// The sum of a tensor's values.
fn total(values: &Tensor) -> f64 {
    column_sums(values).iter().map(|&sum| f64::from(sum)).sum()
}

fn column_sums(values: &Tensor) -> Tensor {
    let mut sums = Tensor::zeros([values.cols()]);
    Isa::active().add_rows(&mut sums, values.matrix());
    sums
}

/// `values *= by`, element by element.
fn multiply(values: &mut Tensor, by: &Tensor) {
    Isa::active().zip(values, [by], |value, [by]| *value *= by);
}
