//! Constant weights, packed at either precision.

use std::ops::RangeBounds;

use protlens_kernels::{Conv, Epilogue, Isa, Packed, PackedI16};

use super::{MatMut, MatRef, Tensor};
use crate::names::named_enum;

/// A product of up to this many columns goes at the speed of memory, and gains nothing from rounding.
pub(crate) const NARROW: usize = 4;

named_enum! {
    /// The arithmetic of a trained model's large products.
    #[derive(Default)]
    pub enum Precision as "a precision" {
        /// 16-bit integers: nearly twice as fast, and a mean embedding stays within 1e-3 of f32
        #[default]
        Fast = "fast",
        /// 32-bit floating point
        F32 = "f32",
    }
}

impl Precision {
    /// `c = epilogue(a·b)`, for operands that are used only once.
    pub(crate) fn multiply(
        self,
        a: MatRef<'_, f32>,
        b: MatRef<'_, f32>,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        match self {
            Self::Fast if b.cols() <= NARROW => Isa::active().gemm_narrow(a, b, c, epilogue),
            Self::Fast => Isa::active().gemm_rounded(a, b, c, epilogue),
            Self::F32 => Isa::active().gemm(a, b, c, epilogue),
        }
    }

    /// This, or `F32` for `weights` too small to be worth their rounding.
    pub(crate) fn for_weights(self, weights: &Tensor) -> Self {
        if weights.rows().min(weights.cols()) >= 64 { self } else { Self::F32 }
    }
}

/// The `W` of `x·W`.
pub(crate) enum PackedWeights {
    Fast(PackedI16),
    F32(Packed<f32>),
}

impl PackedWeights {
    /// `weights` is `inputs × outputs`, and may be transposed.
    pub(crate) fn new(weights: MatRef<'_, f32>, precision: Precision) -> Self {
        match precision {
            Precision::Fast => Self::Fast(Isa::active().pack_i16(weights)),
            Precision::F32 => Self::F32(Isa::active().pack(weights)),
        }
    }

    /// For a product whose result is fed back into it, so that its errors compound. Summed in short runs, they
    /// are several times smaller.
    pub(crate) fn recurrent(weights: MatRef<'_, f32>, precision: Precision) -> Self {
        let in_runs = |weights: MatRef<'_, f32>| Self::Fast(Isa::active().pack_i16_in_runs(weights, 64));
        match precision {
            Precision::F32 => Self::new(weights, precision),
            Precision::Fast if weights.t().has_contiguous_rows() => in_runs(weights),
            Precision::Fast => in_runs(Tensor::from_matrix(weights.t()).matrix().t()),
        }
    }

    /// The transpose of these `columns` of weights in `f32`, which carries values from outputs back to inputs.
    pub(crate) fn transposed(&self, columns: impl RangeBounds<usize>) -> Self {
        let Self::F32(packed) = self else { panic!("rounded weights are not run in reverse") };
        let mut weights = Tensor::scratch(packed.shape());
        packed.unpack(weights.matrix_mut());
        Self::new(weights.matrix().block(.., columns).t(), Precision::F32)
    }

    /// `out = epilogue(x·W)`, on all threads.
    pub(crate) fn multiply(&self, x: MatRef<'_, f32>, out: MatMut<'_, f32>, epilogue: Epilogue<'_, f32>) {
        match self {
            Self::Fast(weights) => Isa::active().gemm_i16(x, weights, out, epilogue),
            Self::F32(weights) => Isa::active().gemm(x, weights, out, epilogue),
        }
    }

    /// The same, on this thread.
    pub(crate) fn multiply_serial(
        &self,
        x: MatRef<'_, f32>,
        out: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        match self {
            Self::Fast(weights) => Isa::active().gemm_i16_serial(x, weights, out, epilogue),
            Self::F32(weights) => Isa::active().gemm_serial(x, weights, out, epilogue),
        }
    }

    /// The convolution of `x`, which is `[sequences, positions, channels]`.
    pub(crate) fn convolve(&self, conv: Conv, x: &Tensor, out: MatMut<'_, f32>, epilogue: Epilogue<'_, f32>) {
        match self {
            _ if conv.taps == 1 => self.multiply(x.matrix(), out, epilogue),
            Self::Fast(weights) => Isa::active().conv_i16(conv, x.shape()[1], x, weights, out, epilogue),
            Self::F32(weights) => Isa::active().conv(conv, x.shape()[1], x.matrix(), weights, out, epilogue),
        }
    }
}
