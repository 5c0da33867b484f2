//! Constant weights, packed at either precision.

use protlens_kernels::{Conv, Epilogue, Isa, Packed, PackedI16};

use super::{MatMut, MatRef, Tensor};
use crate::names::named_enum;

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

/// The `W` of `x·W`.
pub(crate) enum PackedWeights {
    Fast(PackedI16),
    F32(Packed<f32>),
}

impl PackedWeights {
    /// `weights` is `inputs × outputs`, and may be transposed.
    pub(crate) fn new(weights: MatRef<'_, f32>, precision: Precision) -> Self {
        Self::pack(weights, precision, Isa::pack_i16)
    }

    /// For a product whose result is fed back into it, so that its errors compound. Summed in short runs, they
    /// are several times smaller.
    pub(crate) fn recurrent(weights: MatRef<'_, f32>, precision: Precision) -> Self {
        Self::pack(weights, precision, |isa, weights| isa.pack_i16_in_runs(weights, 64))
    }

    fn pack(
        weights: MatRef<'_, f32>,
        precision: Precision,
        round: fn(Isa, MatRef<'_, f32>) -> PackedI16,
    ) -> Self {
        let isa = Isa::active();
        match precision {
            Precision::F32 => Self::F32(isa.pack(weights)),
            Precision::Fast if weights.t().has_contiguous_rows() => Self::Fast(round(isa, weights)),
            Precision::Fast => Self::Fast(round(isa, Tensor::from_matrix(weights.t()).matrix().t())),
        }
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
