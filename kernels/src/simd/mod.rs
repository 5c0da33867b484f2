//! The vector traits that every kernel is written against, and one thin file for each instruction set.
//!
//! A vector can only be made from its instruction set's token, so holding one proves that its
//! instructions exist.

// These items appear in the bounds of `Real`. They stay out of reach, which seals it.
#![allow(unreachable_pub)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod register;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use bytemuck::Pod;

#[cfg(target_arch = "aarch64")]
pub(crate) use neon::Neon;
pub(crate) use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

/// An instruction set's token.
pub trait Simd: Copy + Send + Sync {
    type F32: VectorF32<Token = Self>;
    type F64: Vector<Scalar = f64, Token = Self>;
    type I32: VectorI32<Self>;

    /// Vectors in one row of a product's register tile. Six such rows, one row of the right operand and a
    /// broadcast must fit in the registers: 4 of 32, or 2 of 16.
    const TILE_VECTORS: usize;
    /// Whether floating-point products run on our tile. Without real vectors they go to `matrixmultiply`.
    const TILED: bool = true;

    /// Runs `body` with this instruction set enabled.
    fn enter<R>(self, body: impl FnOnce() -> R) -> R;

    /// Whether [`VectorI32::add_pair_products_fused`] may be called.
    fn fuses_pairs(self) -> bool {
        false
    }

    /// Asks for the line at `address`, which need not be valid, in the second-level cache.
    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of x86-64, and a prefetch never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the instruction is part of AArch64, and never faults.
        unsafe {
            std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
        }
        let _ = address;
    }

    /// The lanes of a vector of `f32`.
    #[inline(always)]
    fn lanes(self) -> usize {
        Self::F32::LANES
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::F32 {
        Self::F32::splat(self, value)
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> Self::F32 {
        Self::F32::load(self, values)
    }
}

/// A register of floating-point lanes.
pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Scalar: Real;
    type Token: Copy;
    const LANES: usize;

    fn splat(token: Self::Token, value: Self::Scalar) -> Self;
    /// The first `LANES` values. Lanes past the end of a shorter slice are zero.
    fn load(token: Self::Token, values: &[Self::Scalar]) -> Self;
    /// Writes as many lanes as fit.
    fn store(self, values: &mut [Self::Scalar]);
    /// `self * factor + term`.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// The larger in each lane; `other` where either is NaN.
    fn max(self, other: Self) -> Self;
    /// The smaller in each lane; `other` where either is NaN.
    fn min(self, other: Self) -> Self;

    /// Folds the lanes by halves.
    #[inline(always)]
    fn reduce(self, combine: impl Fn(Self::Scalar, Self::Scalar) -> Self::Scalar) -> Self::Scalar {
        let mut lanes = [Self::Scalar::ZERO; MAX_LANES];
        self.store(&mut lanes);
        let mut half = Self::LANES / 2;
        while half > 0 {
            for i in 0..half {
                lanes[i] = combine(lanes[i], lanes[i + half]);
            }
            half /= 2;
        }
        lanes[0]
    }

    #[inline(always)]
    fn sum(self) -> Self::Scalar {
        self.reduce(|a, b| a + b)
    }
}

/// No vector has more lanes.
pub(crate) const MAX_LANES: usize = 16;

/// What the transcendental functions need beyond [`Vector`].
pub trait VectorF32: Vector<Scalar = f32> {
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// The nearest integer, ties to even. Lanes must be under 2²² in size.
    fn round(self) -> Self;
    /// `self * 2^exponent`, for whole exponents from -126 to 127.
    fn scale(self, exponent: Self) -> Self;
    /// `self`, with zero in the lanes where `a < b`.
    fn zero_where_less(self, a: Self, b: Self) -> Self;
    /// Rounds to the nearest integers, which must fit, and writes as many lanes as there is room for.
    fn store_i16(self, values: &mut [i16]);
}

/// A register of 32-bit lanes, each a sum or a pair of 16-bit factors.
pub trait VectorI32<S: Simd>: Copy {
    fn splat(simd: S, value: i32) -> Self;
    /// Pairs to multiply by, in whatever order the products want them. `values` must fill it.
    fn load(simd: S, values: &[i32]) -> Self;
    fn to_f32(self) -> S::F32;
    /// Rounds both to the nearest 16-bit integers, which must fit, and pairs them lane by lane.
    fn from_pairs(low: S::F32, high: S::F32) -> Self;
    /// Writes as many lanes as fit.
    fn store(self, values: &mut [i32]);
    /// `self + a₀·b₀ + a₁·b₁` in each lane, for an `a` from `splat` and a `b` from `load`.
    fn add_pair_products(self, a: Self, b: Self) -> Self;

    /// The same, in one instruction.
    ///
    /// # Safety
    /// [`Simd::fuses_pairs`] must hold.
    #[inline(always)]
    unsafe fn add_pair_products_fused(self, a: Self, b: Self) -> Self {
        self.add_pair_products(a, b)
    }
}

/// `f32` or `f64`.
pub trait Real:
    Pod
    + Debug
    + Send
    + Sync
    + PartialOrd
    + From<f32>
    + Into<f64>
    + AddAssign
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + crate::gemm::Multiply
{
    #[doc(hidden)]
    type Vector<S: Simd>: Vector<Scalar = Self, Token = S>;
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The gap between 1 and the next value.
    const EPSILON: f64;
    /// A norm whose square is still well clear of underflow.
    const LEAST_NORM: f64;
    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;
}

impl Real for f32 {
    type Vector<S: Simd> = S::F32;
    const EPSILON: f64 = Self::EPSILON as f64;
    const LEAST_NORM: f64 = 1e-18;
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    type Vector<S: Simd> = S::F64;
    const EPSILON: f64 = Self::EPSILON;
    const LEAST_NORM: f64 = 1e-150;
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Runs `$body` with `$lanes` bound to each range of one vector in `0..$length`; the last may be short.
/// The body is compiled twice, so that whole vectors pay nothing for masks.
macro_rules! for_lanes {
    ($lanes:ident in $length:expr, $width:expr => $body:expr) => {{
        let (length, width): (usize, usize) = ($length, $width);
        let whole = length / width;
        for i in 0..whole {
            let $lanes = i * width..i * width + width;
            $body;
        }
        if whole * width < length {
            let $lanes = whole * width..length;
            $body;
        }
    }};
}
pub(crate) use for_lanes;
