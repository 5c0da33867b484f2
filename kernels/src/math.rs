//! Transcendental functions on one vector. The polynomials are minimax fits, highest power first.
//!
//! Clamps are written `bound.max(x)`, so that a NaN in `x` comes through.

use std::f32::consts::LOG2_E;

use crate::simd::{Simd, Vector, VectorF32};

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: S::F32, coefficients: [f32; N]) -> S::F32 {
    let mut sum = simd.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, simd.splat(coefficient));
    }
    sum
}

/// `(p, n)` with `eˣ = (1 + p)·2ⁿ`.
#[inline(always)]
fn exp_parts<S: Simd>(simd: S, x: S::F32) -> (S::F32, S::F32) {
    // ln 2 in two parts, the first short enough that its product with `n` is exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let n = (x * simd.splat(LOG2_E)).round();
    let r = n.mul_add(simd.splat(-LN_2_LOW), n.mul_add(simd.splat(-LN_2_HIGH), x));
    let tail = polynomial(simd, r, [0.0013814574, 0.00836874, 0.04166839, 0.16666521, 0.49999994]);
    ((r * r).mul_add(tail, r), n)
}

/// `eˣ`: zero below -87, and `e⁸⁸` above 88.
#[inline(always)]
pub(crate) fn exp<S: Simd>(simd: S, x: S::F32) -> S::F32 {
    let lowest = simd.splat(-87.0);
    let (p, n) = exp_parts(simd, simd.splat(88.0).min(lowest.max(x)));
    (p + simd.splat(1.0)).scale(n).zero_where_less(x, lowest)
}

/// `2ˣ` for `x` from -126 to 127, in half the instructions of [`exp`].
#[inline(always)]
pub(crate) fn exp2<S: Simd>(simd: S, x: S::F32) -> S::F32 {
    let n = x.round();
    #[allow(clippy::approx_constant)] // The fit's linear term is near ln 2, but is not ln 2.
    polynomial(simd, x - n, [0.0013264746, 0.00967152, 0.05550734, 0.24022242, 0.693147, 1.0]).scale(n)
}

/// [`exp2`] to a relative error of 1.1e-4, for a result that is rounded to 13 bits anyway.
#[inline(always)]
pub(crate) fn rough_exp2<S: Simd>(simd: S, x: S::F32) -> S::F32 {
    let n = x.round();
    polynomial(simd, x - n, [0.05500893, 0.24221097, 0.6932829, 1.0]).scale(n)
}

#[inline(always)]
pub(crate) fn sigmoid<S: Simd>(simd: S, x: S::F32) -> S::F32 {
    let one = simd.splat(1.0);
    one / (one + exp(simd, simd.splat(87.0).min(simd.splat(0.0) - x)))
}

/// `t / (t + 2)` with `t = e²ˣ - 1`, which is formed without cancellation near zero.
#[inline(always)]
pub(crate) fn tanh<S: Simd>(simd: S, x: S::F32) -> S::F32 {
    let one = simd.splat(1.0);
    let (p, n) = exp_parts(simd, simd.splat(20.0).min(simd.splat(-20.0).max(x + x)));
    let power = one.scale(n);
    let t = p.mul_add(power, power - one);
    t / (t + simd.splat(2.0))
}

/// `x·Φ(x) = max(x, 0) - |x|·Φ(-|x|)`, with a polynomial for `log₂ Φ(-|x|)`.
#[inline(always)]
pub(crate) fn gelu<S: Simd>(simd: S, x: S::F32) -> S::F32 {
    const LOG_TAIL: [f32; 7] =
        [2.503416e-5, -0.0006991638, 0.0078538, -0.053070314, -0.45901406, -1.1511289, -0.9999995];
    let size = simd.splat(6.0).min(x.abs());
    simd.splat(0.0).max(x) - size * exp2(simd, polynomial(simd, size, LOG_TAIL))
}
