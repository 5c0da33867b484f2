//! Sums and maxima over a slice.

use crate::isa::{Isa, dispatch};
use crate::rows::{fold, total};
use crate::simd::{Real, Simd, Vector};

/// Enough independent sums to hide an addition's latency at the widest vectors.
const SUMS: usize = 32;

impl Isa {
    /// `Σ values`.
    pub fn sum(self, values: &[f32]) -> f32 {
        dispatch!(self, simd => total(fold(simd, values, simd.splat(0.0), #[inline(always)] |sum, x| sum + x)))
    }

    /// The largest of `values` that is not NaN; -∞ if there is none.
    pub fn largest(self, values: &[f32]) -> f32 {
        dispatch!(self, simd => largest(simd, values))
    }

    /// `Σ aᵢ·bᵢ`, multiplied and summed in `f64`, in the same order on every instruction set.
    pub fn dot<T: Real>(self, a: &[T], b: &[T]) -> f64 {
        assert_eq!(a.len(), b.len(), "a dot product of unequal lengths");
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
        dispatch!(self, _simd => {
            let mut sums = [0.0_f64; SUMS];
            for (a, b) in a.iter().zip(b) {
                add_products(&mut sums, a, b);
            }
            add_products(&mut sums, a_rest, b_rest);
            let mut half = SUMS / 2;
            while half > 0 {
                (0..half).for_each(|i| sums[i] += sums[i + half]);
                half /= 2;
            }
            sums[0]
        })
    }
}

#[inline(always)]
pub(crate) fn largest<S: Simd>(simd: S, values: &[f32]) -> f32 {
    // A short last vector would be padded with zeros.
    let (whole, rest) = values.split_at(values.len() / simd.lanes() * simd.lanes());
    let [a, b, c, d] = fold(
        simd,
        whole,
        simd.splat(f32::NEG_INFINITY),
        #[inline(always)]
        |top, x| x.max(top),
    );
    rest.iter().copied().fold(a.max(b).max(c.max(d)).reduce(f32::max), f32::max)
}

#[inline(always)]
fn add_products<T: Real>(sums: &mut [f64; SUMS], a: &[T], b: &[T]) {
    for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
        *sum += a.into() * b.into();
    }
}
