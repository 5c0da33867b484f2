//! NEON: 32 registers of 128 bits.
//!
//! It has no masks, so a short slice goes through a copy; and no product of 16-bit pairs, so that takes two widening
//! multiply-adds, one for each half of the pairs.

use std::arch::aarch64::*;

use super::register::vector;
use super::{Real, Simd, Vector, VectorF32, VectorI32};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neon(());

impl Neon {
    pub(crate) fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }
}

impl Simd for Neon {
    type F32 = F32x4;
    type F64 = F64x2;
    type I32 = I32x4;
    const TILE_VECTORS: usize = 4;

    /// Every AArch64 target with a standard library has NEON enabled already.
    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

#[inline(always)]
fn padded<T: Real, const LANES: usize>(values: &[T]) -> [T; LANES] {
    std::array::from_fn(|i| values.get(i).copied().unwrap_or(T::ZERO))
}

#[inline(always)]
fn store_first<T: Real, const LANES: usize>(values: &mut [T], lanes: [T; LANES]) {
    values.iter_mut().zip(lanes).for_each(|(value, lane)| *value = lane);
}

vector!(F32x4(float32x4_t): [f32; 4] for Neon {
    splat: vdupq_n_f32, load: vld1q_f32, store: vst1q_f32,
    add: vaddq_f32, sub: vsubq_f32, mul: vmulq_f32, div: vdivq_f32,
    mul_add: |a, b, term| vfmaq_f32(term, a, b),
    max: |a, b| vbslq_f32(vcgtq_f32(a, b), a, b), min: |a, b| vbslq_f32(vcltq_f32(a, b), a, b),
    load_first: |x| bytemuck::cast(padded::<_, 4>(x)),
    store_first: |x, v| store_first::<_, 4>(x, bytemuck::cast(v)),
});

vector!(F64x2(float64x2_t): [f64; 2] for Neon {
    splat: vdupq_n_f64, load: vld1q_f64, store: vst1q_f64,
    add: vaddq_f64, sub: vsubq_f64, mul: vmulq_f64, div: vdivq_f64,
    mul_add: |a, b, term| vfmaq_f64(term, a, b),
    max: |a, b| vbslq_f64(vcgtq_f64(a, b), a, b), min: |a, b| vbslq_f64(vcltq_f64(a, b), a, b),
    load_first: |x| bytemuck::cast(padded::<_, 2>(x)),
    store_first: |x, v| store_first::<_, 2>(x, bytemuck::cast(v)),
});

impl VectorF32 for F32x4 {
    #[inline(always)]
    fn abs(self) -> Self {
        // SAFETY: `self` proves that the instructions exist.
        Self(unsafe { vabsq_f32(self.0) })
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        // SAFETY: as above.
        Self(unsafe { vsqrtq_f32(self.0) })
    }

    #[inline(always)]
    fn round(self) -> Self {
        // SAFETY: as above.
        Self(unsafe { vrndnq_f32(self.0) })
    }

    #[inline(always)]
    fn scale(self, exponent: Self) -> Self {
        // SAFETY: as above.
        self * Self(unsafe {
            vreinterpretq_f32_s32(vshlq_n_s32::<23>(vaddq_s32(vcvtnq_s32_f32(exponent.0), vdupq_n_s32(127))))
        })
    }

    #[inline(always)]
    fn zero_where_less(self, a: Self, b: Self) -> Self {
        // SAFETY: as above.
        Self(unsafe { vbslq_f32(vcltq_f32(a.0, b.0), vdupq_n_f32(0.0), self.0) })
    }

    #[inline(always)]
    fn store_i16(self, values: &mut [i16]) {
        // SAFETY: as above.
        let narrow: [i16; 4] = bytemuck::cast(unsafe { vqmovn_s32(vcvtnq_s32_f32(self.0)) });
        let count = values.len().min(Self::LANES);
        values[..count].copy_from_slice(&narrow[..count]);
    }
}

#[derive(Clone, Copy)]
pub struct I32x4(int32x4_t);

impl VectorI32<Neon> for I32x4 {
    #[inline(always)]
    fn splat(_: Neon, value: i32) -> Self {
        Self(bytemuck::cast([value; 4]))
    }

    /// The first of each pair goes to the lower half, and the second to the upper.
    #[inline(always)]
    fn load(_: Neon, values: &[i32]) -> Self {
        const HALVES: [u8; 16] = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15];
        let pairs = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..4]));
        // SAFETY: the token proves that the instruction exists.
        Self(bytemuck::cast(unsafe { vqtbl1q_u8(pairs, bytemuck::cast(HALVES)) }))
    }

    #[inline(always)]
    fn to_f32(self) -> F32x4 {
        // SAFETY: `self` proves that the instruction exists.
        F32x4(unsafe { vcvtq_f32_s32(self.0) })
    }

    #[inline(always)]
    fn from_pairs(low: F32x4, high: F32x4) -> Self {
        // SAFETY: the arguments prove that the instructions exist.
        Self(unsafe { vsliq_n_s32::<16>(vcvtnq_s32_f32(low.0), vcvtnq_s32_f32(high.0)) })
    }

    #[inline(always)]
    fn store(self, values: &mut [i32]) {
        F32x4(bytemuck::cast(self.0)).store(bytemuck::cast_slice_mut(values));
    }

    #[inline(always)]
    fn add_pair_products(self, a: Self, b: Self) -> Self {
        // SAFETY: `self` proves that the instructions exist.
        Self(unsafe {
            let (a, b) = (vreinterpretq_s16_s32(a.0), vreinterpretq_s16_s32(b.0));
            vmlal_high_laneq_s16::<1>(vmlal_laneq_s16::<0>(self.0, vget_low_s16(b), a), b, a)
        })
    }
}
