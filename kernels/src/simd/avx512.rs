//! AVX-512: 32 registers of 512 bits.

use std::arch::x86_64::*;

use super::register::vector;
use super::x86::integer_vector;
use super::{Simd, Vector, VectorF32, VectorI32};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512(());

impl Avx512 {
    pub(crate) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        present.then_some(Self(()))
    }
}

impl Simd for Avx512 {
    type F32 = F32x16;
    type F64 = F64x8;
    type I32 = I32x16;
    const TILE_VECTORS: usize = 4;

    fn fuses_pairs(self) -> bool {
        is_x86_feature_detected!("avx512vnni")
    }

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `detect` found these features.
        unsafe { enabled(body) }
    }
}

/// A mask of the first `count` lanes, for `count < 16`.
#[inline(always)]
fn first(count: usize) -> u16 {
    (1 << count) - 1
}

vector!(F32x16(__m512): [f32; 16] for Avx512 {
    splat: _mm512_set1_ps, load: _mm512_loadu_ps, store: _mm512_storeu_ps,
    add: _mm512_add_ps, sub: _mm512_sub_ps, mul: _mm512_mul_ps, div: _mm512_div_ps,
    mul_add: _mm512_fmadd_ps, max: _mm512_max_ps, min: _mm512_min_ps,
    load_first: |x| _mm512_maskz_loadu_ps(first(x.len()), x.as_ptr()),
    store_first: |x, v| _mm512_mask_storeu_ps(x.as_mut_ptr(), first(x.len()), v),
});

vector!(F64x8(__m512d): [f64; 8] for Avx512 {
    splat: _mm512_set1_pd, load: _mm512_loadu_pd, store: _mm512_storeu_pd,
    add: _mm512_add_pd, sub: _mm512_sub_pd, mul: _mm512_mul_pd, div: _mm512_div_pd,
    mul_add: _mm512_fmadd_pd, max: _mm512_max_pd, min: _mm512_min_pd,
    load_first: |x| _mm512_maskz_loadu_pd(first(x.len()) as u8, x.as_ptr()),
    store_first: |x, v| _mm512_mask_storeu_pd(x.as_mut_ptr(), first(x.len()) as u8, v),
});

impl VectorF32 for F32x16 {
    #[inline(always)]
    fn abs(self) -> Self {
        // SAFETY: `self` proves that the instruction exists.
        Self(unsafe { _mm512_abs_ps(self.0) })
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm512_sqrt_ps(self.0) })
    }

    #[inline(always)]
    fn round(self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm512_roundscale_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(self.0) })
    }

    #[inline(always)]
    fn scale(self, exponent: Self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm512_scalef_ps(self.0, exponent.0) })
    }

    #[inline(always)]
    fn zero_where_less(self, a: Self, b: Self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(a.0, b.0), self.0) })
    }

    #[inline(always)]
    fn store_i16(self, values: &mut [i16]) {
        // SAFETY: `self` proves that the instructions exist, and neither store writes past the slice.
        unsafe {
            let narrow = _mm512_cvtsepi32_epi16(_mm512_cvtps_epi32(self.0));
            if values.len() >= Self::LANES {
                _mm256_storeu_epi16(values.as_mut_ptr(), narrow);
            } else {
                _mm256_mask_storeu_epi16(values.as_mut_ptr(), first(values.len()), narrow);
            }
        }
    }
}

integer_vector!(I32x16(__m512i) beside F32x16 for Avx512 {
    splat: _mm512_set1_epi32, to_f32: _mm512_cvtepi32_ps, add: _mm512_add_epi32, pair_products: _mm512_madd_epi16,
    round: _mm512_cvtps_epi32, as_floats: _mm512_castsi512_ps,
    pair: |low, high| _mm512_mask_blend_epi16(0xAAAA_AAAA, low, _mm512_slli_epi32::<16>(high)),
    fused: "vpdpwssd {}, {}, {}" in zmm_reg with "avx512f",
});
