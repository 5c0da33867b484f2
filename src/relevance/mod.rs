//! Relevance propagation: sharing a score among the inputs that made it, one layer at a time.
//!
//! A layer computes `zⱼ = Σᵢ xᵢ·wᵢⱼ + bⱼ`. A [`Rule`] reweighs `w` and `b`, and input `i` then gets
//! `Rᵢ = Σⱼ xᵢ·wᵢⱼ / zⱼ · Rⱼ`. What goes to biases, or finds no denominator, is counted in a [`Leak`] as
//! it happens, so that `ΣR + leak = score` is a check that can fail.
//!
//! Where nothing is reweighed, it is simpler to carry the *factors* `cᵢ = Rᵢ / xᵢ`, which need no division.

mod attention;
mod linear;
mod norm;
mod pool;
mod recurrent;

pub(crate) use attention::{through_attention, through_scalar_attention};
pub(crate) use linear::{ConvRule, LookupRule};
pub(crate) use norm::{inverse_deviation, through_norm};
pub(crate) use pool::through_pool;
pub(crate) use recurrent::through_cell;
use std::ops::AddAssign;

use protlens_kernels::Isa;

use crate::tensor::{self, Tensor};

/// How a linear layer shares out relevance. All but ε assume inputs that are never negative.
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
    /// What met a zero denominator, or was absorbed by ε or by a softmax.
    pub lost: f64,
}

/// A denominator smaller than this counts as zero, so that no quotient can overflow.
const TINY: f32 = 1e-20;

impl AddAssign for Leak {
    fn add_assign(&mut self, other: Self) {
        (self.bias, self.lost) = (self.bias + other.bias, self.lost + other.lost);
    }
}

impl Leak {
    /// Counts the share of a `bias` that was added to each row of a layer's output, given that output's `factors`.
    pub(crate) fn add_bias(&mut self, bias: &[f32], factors: &[f32]) {
        self.bias += factors.chunks(bias.len()).map(|row| tensor::dot(bias, row)).sum::<f64>();
    }
}

/// The factors of `x`, given its `relevance`. Where `x` is zero they are too.
pub(crate) fn factors(relevance: &Tensor, x: &Tensor, leak: &mut Leak) -> Tensor {
    Rule::PLAIN.quotients(relevance, x, leak)
}

impl Rule {
    /// Each input gets just what it added. Signed, and for inputs of any sign.
    pub const PLAIN: Self = Self::Epsilon(0.0);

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
pub(crate) fn multiply(values: &mut [f32], by: &[f32]) {
    Isa::active().zip(values, [by], |value, [by]| *value *= by);
}
