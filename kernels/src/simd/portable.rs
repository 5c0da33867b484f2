//! Vectors as plain arrays, which the compiler maps to whatever the target always has.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

use super::{Real, Simd, Vector, VectorF32, VectorI32};

#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    type F32 = Lanes<f32>;
    type F64 = Lanes<f64>;
    type I32 = Lanes<i32>;
    const TILE_VECTORS: usize = 2;
    const TILED: bool = false;

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

#[derive(Clone, Copy)]
pub struct Lanes<T>([T; 4]);

impl<T: Real> Lanes<T> {
    #[inline(always)]
    fn zip(self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        Self(from_fn(|i| combine(self.0[i], other.0[i])))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Real> $operator for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, T::$method)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Real> Vector for Lanes<T> {
    type Scalar = T;
    type Token = Portable;
    const LANES: usize = 4;

    #[inline(always)]
    fn splat(_: Portable, value: T) -> Self {
        Self([value; 4])
    }

    #[inline(always)]
    fn load(_: Portable, values: &[T]) -> Self {
        Self(from_fn(|i| values.get(i).copied().unwrap_or(T::ZERO)))
    }

    #[inline(always)]
    fn store(self, values: &mut [T]) {
        values.iter_mut().zip(self.0).for_each(|(value, lane)| *value = lane);
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.zip(other, |a, b| if a < b { a } else { b })
    }
}

/// Adding this to a small number leaves no bits for its fraction, and its integer part in the low bits.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

impl VectorF32 for Lanes<f32> {
    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.map(f32::abs))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.map(f32::sqrt))
    }

    #[inline(always)]
    fn round(self) -> Self {
        Self(self.0.map(|x| x + ROUNDER - ROUNDER))
    }

    #[inline(always)]
    fn scale(self, exponent: Self) -> Self {
        self.zip(exponent, |x, n| x * f32::from_bits((n + (ROUNDER + 127.0)).to_bits() << 23))
    }

    #[inline(always)]
    fn zero_where_less(self, a: Self, b: Self) -> Self {
        Self(from_fn(|i| if a.0[i] < b.0[i] { 0.0 } else { self.0[i] }))
    }

    #[inline(always)]
    fn store_i16(self, values: &mut [i16]) {
        values.iter_mut().zip(self.round().0).for_each(|(value, lane)| *value = lane as i16);
    }
}

impl VectorI32<Portable> for Lanes<i32> {
    #[inline(always)]
    fn splat(_: Portable, value: i32) -> Self {
        Self([value; 4])
    }

    #[inline(always)]
    fn load(_: Portable, values: &[i32]) -> Self {
        Self(from_fn(|i| values[i]))
    }

    #[inline(always)]
    fn to_f32(self) -> Lanes<f32> {
        Lanes(self.0.map(|lane| lane as f32))
    }

    #[inline(always)]
    fn from_pairs(low: Lanes<f32>, high: Lanes<f32>) -> Self {
        let (low, high) = (low.round().0, high.round().0);
        Self(from_fn(|i| bytemuck::cast([low[i] as i16, high[i] as i16])))
    }

    #[inline(always)]
    fn store(self, values: &mut [i32]) {
        values.iter_mut().zip(self.0).for_each(|(value, lane)| *value = lane);
    }

    #[inline(always)]
    fn add_pair_products(self, a: Self, b: Self) -> Self {
        let [a, b]: [[i16; 8]; 2] = bytemuck::cast([a.0, b.0]);
        let product = |i: usize| i32::from(a[i]) * i32::from(b[i]);
        Self(from_fn(|i| self.0[i].wrapping_add(product(2 * i).wrapping_add(product(2 * i + 1)))))
    }
}
