//! Layer normalisation.

use crate::isa::{Isa, dispatch};
use crate::rows::{fold, total, update};
use crate::simd::{Simd, Vector};

impl Isa {
    /// `(x - mean) / √(variance + epsilon)·gain + bias`, in place, for each row of `gain`'s width.
    pub fn layer_norm(self, rows: &mut [f32], gain: &[f32], bias: &[f32], epsilon: f32) {
        assert!(gain.len() == bias.len() && rows.len().is_multiple_of(gain.len()), "a norm of another width");
        dispatch!(self, simd => for row in rows.chunks_exact_mut(gain.len().max(1)) {
            layer_norm(simd, row, gain, bias, epsilon);
        })
    }
}

#[inline(always)]
fn layer_norm<S: Simd>(simd: S, row: &mut [f32], gain: &[f32], bias: &[f32], epsilon: f32) {
    let (count, zero) = (row.len() as f32, simd.splat(0.0));
    let mean = simd.splat(
        total(fold(
            simd,
            row,
            zero,
            #[inline(always)]
            |sum, x| sum + x,
        )) / count,
    );
    update(
        simd,
        row,
        [],
        #[inline(always)]
        |x, []| x - mean,
    );
    let variance = total(fold(
        simd,
        row,
        zero,
        #[inline(always)]
        |sum, x| x.mul_add(x, sum),
    )) / count;
    let scale = simd.splat(1.0 / (variance + epsilon).sqrt());
    update(
        simd,
        row,
        [gain, bias],
        #[inline(always)]
        |x, [gain, bias]| (x * scale).mul_add(gain, bias),
    );
}
