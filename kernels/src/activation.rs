//! Element-wise functions.

use crate::isa::{Isa, dispatch};
use crate::math;
use crate::simd::{Simd, Vector, for_lanes};

/// An element-wise function. The error bounds hold on every instruction set, and NaN stays NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    /// `x`.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x·Φ(x)`, the erf form. Absolute error under 4e-7·max(1, |x|).
    Gelu,
    /// `1 / (1 + e⁻ˣ)`. Relative error under 3e-7 above -87.
    Sigmoid,
    /// The hyperbolic tangent. Relative error under 4e-7.
    Tanh,
    /// `eˣ`. Relative error under 2e-7 from -87 to 88; zero below, and `e⁸⁸` above.
    Exp,
}

impl Activation {
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(self, simd: S, values: &mut [f32]) {
        macro_rules! each {
            (|$x:ident| $result:expr) => {
                for_lanes!(lanes in values.len(), S::F32::LANES => {
                    let values = &mut values[lanes];
                    let $x = simd.load(values);
                    $result.store(values)
                })
            };
        }
        match self {
            Self::Identity => {}
            Self::Relu => each!(|x| simd.splat(0.0).max(x)),
            Self::Gelu => each!(|x| math::gelu(simd, x)),
            Self::Sigmoid => each!(|x| math::sigmoid(simd, x)),
            Self::Tanh => each!(|x| math::tanh(simd, x)),
            Self::Exp => each!(|x| math::exp(simd, x)),
        }
    }
}

impl Isa {
    /// Applies `activation` in place.
    pub fn activate(self, activation: Activation, values: &mut [f32]) {
        dispatch!(self, simd => activation.apply(simd, values))
    }
}
