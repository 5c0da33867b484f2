//! AVX2 with FMA: 16 registers of 256 bits.

use std::arch::x86_64::*;

use super::register::vector;
use super::x86::integer_vector;
use super::{Simd, Vector, VectorF32, VectorI32};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }
}

impl Simd for Avx2 {
    type F32 = F32x8;
    type F64 = F64x4;
    type I32 = I32x8;
    const TILE_VECTORS: usize = 2;

    fn fuses_pairs(self) -> bool {
        is_x86_feature_detected!("avxvnni")
    }

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma")]
        fn enabled<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `detect` found these features.
        unsafe { enabled(body) }
    }
}

/// A mask of the first `count` 32-bit lanes.
#[inline]
#[target_feature(enable = "avx2")]
fn first(count: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}

vector!(F32x8(__m256): [f32; 8] for Avx2 {
    splat: _mm256_set1_ps, load: _mm256_loadu_ps, store: _mm256_storeu_ps,
    add: _mm256_add_ps, sub: _mm256_sub_ps, mul: _mm256_mul_ps, div: _mm256_div_ps,
    mul_add: _mm256_fmadd_ps, max: _mm256_max_ps, min: _mm256_min_ps,
    load_first: |x| _mm256_maskload_ps(x.as_ptr(), first(x.len())),
    store_first: |x, v| _mm256_maskstore_ps(x.as_mut_ptr(), first(x.len()), v),
});

vector!(F64x4(__m256d): [f64; 4] for Avx2 {
    splat: _mm256_set1_pd, load: _mm256_loadu_pd, store: _mm256_storeu_pd,
    add: _mm256_add_pd, sub: _mm256_sub_pd, mul: _mm256_mul_pd, div: _mm256_div_pd,
    mul_add: _mm256_fmadd_pd, max: _mm256_max_pd, min: _mm256_min_pd,
    load_first: |x| _mm256_maskload_pd(x.as_ptr(), first(2 * x.len())),
    store_first: |x, v| _mm256_maskstore_pd(x.as_mut_ptr(), first(2 * x.len()), v),
});

impl VectorF32 for F32x8 {
    #[inline(always)]
    fn abs(self) -> Self {
        // SAFETY: `self` proves that the instructions exist.
        Self(unsafe { _mm256_andnot_ps(_mm256_set1_ps(-0.0), self.0) })
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm256_sqrt_ps(self.0) })
    }

    #[inline(always)]
    fn round(self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm256_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(self.0) })
    }

    #[inline(always)]
    fn scale(self, exponent: Self) -> Self {
        // SAFETY: as above.
        self * Self(unsafe {
            let biased = _mm256_add_epi32(_mm256_cvtps_epi32(exponent.0), _mm256_set1_epi32(127));
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(biased))
        })
    }

    #[inline(always)]
    fn zero_where_less(self, a: Self, b: Self) -> Self {
        // SAFETY: as above.
        Self(unsafe { _mm256_and_ps(_mm256_cmp_ps::<_CMP_NLT_UQ>(a.0, b.0), self.0) })
    }

    #[inline(always)]
    fn store_i16(self, values: &mut [i16]) {
        // SAFETY: as above.
        let narrow: [i16; 8] = bytemuck::cast(unsafe {
            let wide = _mm256_cvtps_epi32(self.0);
            _mm_packs_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256::<1>(wide))
        });
        let count = values.len().min(Self::LANES);
        values[..count].copy_from_slice(&narrow[..count]);
    }
}

integer_vector!(I32x8(__m256i) beside F32x8 for Avx2 {
    splat: _mm256_set1_epi32, to_f32: _mm256_cvtepi32_ps, add: _mm256_add_epi32, pair_products: _mm256_madd_epi16,
    round: _mm256_cvtps_epi32, as_floats: _mm256_castsi256_ps,
    pair: |low, high| _mm256_blend_epi16::<0xAA>(low, _mm256_slli_epi32::<16>(high)),
    fused: "{{vex}} vpdpwssd {}, {}, {}" in ymm_reg with "avx2",
});
