//! One-dimensional convolution and its two gradients.
//!
//! Sequences of equal length are stacked: a matrix has one row for each position and one column for each
//! channel. Weights have one row for each tap and input channel, in that order, and one column for each
//! output channel. With several taps these kernels run on the calling thread, and callers share out
//! the sequences.

use crate::buffer::Buffer;
use crate::gemm::{Epilogue, Lhs, Multiply, Packed, Product, Rhs};
use crate::isa::Isa;
use crate::view::{MatMut, MatRef};

/// The shape of a convolution that pads with zeros to keep the length. A dense layer has one tap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conv {
    /// The kernel's width, which must be odd.
    pub taps: usize,
    /// The distance between taps.
    pub dilation: usize,
}

impl Conv {
    /// The same weights at every position, with no neighbours.
    pub const DENSE: Self = Self { taps: 1, dilation: 1 };

    pub(crate) fn padding(self) -> usize {
        assert!(self.taps % 2 == 1, "a convolution with {} taps has no centre", self.taps);
        self.taps / 2 * self.dilation
    }
}

pub(crate) fn sequence_starts(rows: usize, length: usize) -> impl Iterator<Item = usize> {
    assert!(length > 0 && rows.is_multiple_of(length), "{rows} rows as sequences of {length}");
    (0..rows).step_by(length)
}

impl Isa {
    /// `out[p] = epilogue(Σₜ input[p + (t - taps/2)·dilation]·weights[t])` for each sequence of `length`.
    pub fn conv<'a>(
        self,
        conv: Conv,
        length: usize,
        input: MatRef<'_, f32>,
        weights: impl Into<Rhs<'a, f32>>,
        mut out: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        let (weights, padding) = (weights.into(), conv.padding());
        if conv.taps == 1 {
            return self.gemm(input, weights, out, epilogue);
        }
        assert_eq!(input.rows(), out.rows(), "a convolution keeps the number of rows");
        let mut padded = Buffer::zeroed((length + 2 * padding) * input.cols());
        let mut padded = MatMut::new(&mut padded, length + 2 * padding, input.cols());
        for start in sequence_starts(input.rows(), length) {
            let rows = start..start + length;
            padded.block(padding..padding + length, ..).copy_from(input.block(rows.clone(), ..));
            let unfolded = Lhs::unfolded(padded.view(), conv.taps, conv.dilation);
            let epilogue = epilogue.block(rows.clone(), 0..out.cols());
            f32::multiply(self, Product::new(unfolded, weights, out.block(rows, ..), epilogue));
        }
    }

    /// The weights with which [`Isa::conv`] takes the output's gradient to the input's: each tap transposed,
    /// in reverse order.
    pub fn conv_transposed_weights(self, conv: Conv, weights: MatRef<'_, f32>) -> Packed<f32> {
        let (inputs, outputs) = (weights.rows() / conv.taps, weights.cols());
        let mut values = Buffer::scratch(weights.rows() * outputs);
        let mut flipped = MatMut::new(&mut values, conv.taps * outputs, inputs);
        for (from, to) in (0..conv.taps).rev().enumerate() {
            let tap = weights.block(from * inputs..(from + 1) * inputs, ..);
            flipped.block(to * outputs..(to + 1) * outputs, ..).copy_from(tap.t());
        }
        self.pack(flipped.view())
    }

    /// Adds the weights' gradient to `weight_gradient`, given the output's.
    pub fn conv_weight_gradient(
        self,
        conv: Conv,
        length: usize,
        input: MatRef<'_, f32>,
        out_gradient: MatRef<'_, f32>,
        mut weight_gradient: MatMut<'_, f32>,
    ) {
        let (padding, inputs) = (conv.padding(), input.cols());
        if conv.taps == 1 {
            return self.gemm(input.t(), out_gradient, weight_gradient, Epilogue::accumulate());
        }
        for start in sequence_starts(input.rows(), length) {
            for tap in 0..conv.taps {
                // Only the positions whose tap falls inside the sequence contribute.
                let skipped = padding.saturating_sub(tap * conv.dilation).min(length);
                let ahead = (tap * conv.dilation).saturating_sub(padding).min(length);
                let x = input.block(start + ahead..start + length - skipped, ..);
                let dy = out_gradient.block(start + skipped..start + length - ahead, ..);
                let dw = weight_gradient.block(tap * inputs..(tap + 1) * inputs, ..);
                self.gemm_serial(x.t(), dy, dw, Epilogue::accumulate());
            }
        }
    }
}
