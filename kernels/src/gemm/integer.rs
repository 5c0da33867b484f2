//! Products in 16-bit integers, which run at twice the rate of `f32`.
//!
//! Each row of `A` and each column of `B` is scaled to an L2 norm of at most 46,000 and rounded. By
//! Cauchy–Schwarz no partial sum then exceeds 46,340², the square that an `i32` holds; the margin covers
//! rounding up to an inner dimension of 400,000. Integer sums are exact, so their order does not matter.
//!
//! A sum may also be cut into short *runs*, which are added up as `f32`. Then only each run's norm is bounded,
//! and the integers resolve more finely.

use bytemuck::{Pod, Zeroable};

use super::ahead::Ahead;
use super::epilogue::Restore;
use super::pack::Packed;
use super::round::{Quantised, Rounded, quantise, round_columns};
use super::tile::{self, Element};
use super::{Epilogue, Product, block, split};
use crate::buffer::Buffer;
use crate::conv::{Conv, sequence_starts};
use crate::isa::{Isa, dispatch};
use crate::simd::{Simd, VectorI32};
use crate::view::{MatMut, MatRef};

/// A run that no sum outlasts.
pub(super) const WHOLE: usize = usize::MAX - 1;

/// Two neighbours along the inner dimension, which one lane multiplies and adds. `FUSED` says whether the
/// processor does that in one instruction.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Pair<const FUSED: bool>(i32);

// SAFETY: a transparent wrapper of a plain integer.
unsafe impl<const FUSED: bool> Zeroable for Pair<FUSED> {}
// SAFETY: as above.
unsafe impl<const FUSED: bool> Pod for Pair<FUSED> {}

impl<const FUSED: bool> Element for Pair<FUSED> {
    type Output = f32;
    type Register<S: Simd> = S::I32;
    const IS_FLOAT: bool = false;

    #[inline(always)]
    fn check<S: Simd>(simd: S) {
        assert!(!FUSED || simd.fuses_pairs(), "this processor cannot fuse 16-bit products");
    }

    #[inline(always)]
    fn splat<S: Simd>(simd: S, value: Self) -> S::I32 {
        S::I32::splat(simd, value.0)
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, values: &[Self]) -> S::I32 {
        S::I32::load(simd, bytemuck::cast_slice(values))
    }

    #[inline(always)]
    fn mul_add<S: Simd>(a: S::I32, b: S::I32, sum: S::I32) -> S::I32 {
        // SAFETY: `check` has passed.
        if FUSED { unsafe { sum.add_pair_products_fused(a, b) } } else { sum.add_pair_products(a, b) }
    }

    #[inline(always)]
    fn output<S: Simd>(sum: S::I32) -> S::F32 {
        sum.to_f32()
    }
}

/// A right operand in 16-bit integers, packed for the instruction set that made it.
#[derive(Clone)]
pub struct PackedI16 {
    pub(super) pairs: Packed<i32>,
    pub(super) scales: Buffer<f32>,
    depth: usize,
    run: usize,
}

impl Isa {
    /// Rounds and packs a constant right operand, which may be transposed.
    pub fn pack_i16(self, matrix: MatRef<'_, f32>) -> PackedI16 {
        if matrix.t().has_contiguous_rows() {
            return self.pack_i16_in_runs(matrix, WHOLE);
        }
        let (pairs, scales) = round_columns(self, matrix);
        PackedI16 { pairs, scales, depth: matrix.rows(), run: WHOLE }
    }

    /// [`Isa::pack_i16`] for products that are summed an even number of terms, `run`, at a time. They take a
    /// little longer, and their error falls with the root of the number of runs. The matrix's *columns* must be
    /// contiguous.
    pub fn pack_i16_in_runs(self, matrix: MatRef<'_, f32>, run: usize) -> PackedI16 {
        assert!(run > 0 && run.is_multiple_of(2), "a run of {run} terms");
        let columns = Quantised::new(self, matrix.t(), run, false);
        let pairs = dispatch!(self, simd => Packed::new(columns.rounded().operand().matrix.t(), tile::width::<_, f32>(simd)));
        PackedI16 { pairs, scales: columns.scales, depth: matrix.rows(), run }
    }

    /// [`Isa::gemm`] with `a` rounded as `b` was. An element's error is about 1e-5 of the product of its
    /// row's and its column's norms.
    pub fn gemm_i16(
        self,
        a: MatRef<'_, f32>,
        b: &PackedI16,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        self.integer_product(a, b, c, epilogue, true);
    }

    /// [`Isa::gemm_i16`] on the calling thread.
    pub fn gemm_i16_serial(
        self,
        a: MatRef<'_, f32>,
        b: &PackedI16,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        self.integer_product(a, b, c, epilogue, false);
    }

    /// [`Isa::conv`] with each sequence of `input` rounded as a whole, which bounds the norm of every position's
    /// taps. It needs an even number of input channels.
    pub fn conv_i16(
        self,
        conv: Conv,
        length: usize,
        input: &[f32],
        weights: &PackedI16,
        mut out: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        let (channels, padding) = (weights.depth / conv.taps, conv.padding());
        assert!(
            channels.is_multiple_of(2)
                && weights.run >= weights.depth
                && input.len() == out.rows() * channels,
            "a 16-bit convolution of {channels} channels"
        );
        let (mut padded, mut scales) =
            (Buffer::<i32>::zeroed((length + 2 * padding) * channels / 2), Buffer::scratch(length));
        for start in sequence_starts(out.rows(), length) {
            let (rows, values) = (start..start + length, &input[start * channels..][..length * channels]);
            let inside = &mut bytemuck::cast_slice_mut(&mut padded)[padding * channels..][..values.len()];
            scales.fill(dispatch!(self, simd => quantise(simd, values, usize::MAX, inside)));
            let epilogue = epilogue.block(rows.clone(), 0..out.cols());
            let a = Rounded {
                pairs: MatRef::new(&padded, length + 2 * padding, channels / 2),
                conv,
                scales: &scales,
            };
            self.multiply_rounded(a, weights, out.block(rows, ..), epilogue, Some(Ahead::default()));
        }
    }

    fn integer_product(
        self,
        a: MatRef<'_, f32>,
        b: &PackedI16,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
        threaded: bool,
    ) {
        assert_eq!(a.cols(), b.depth, "a 16-bit product of mismatched inner dimensions");
        self.multiply_rounded(
            Quantised::new(self, a, b.run, threaded).rounded(),
            b,
            c,
            epilogue,
            (!threaded).then(Ahead::default),
        );
    }

    /// On all threads; or, given what to fetch meanwhile, on this one.
    pub(super) fn multiply_rounded(
        self,
        a: Rounded<'_>,
        b: &PackedI16,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
        serial: Option<Ahead>,
    ) {
        let epilogue = Epilogue {
            restore: Some(Restore { rows: a.scales, cols: &b.scales, run: b.run / 2 }),
            ..epilogue
        };
        if dispatch!(self, simd => simd.fuses_pairs()) {
            self.multiply_pairs::<true>(Product::new(a.operand(), b.pairs.cast(), c, epilogue), serial);
        } else {
            self.multiply_pairs::<false>(Product::new(a.operand(), b.pairs.cast(), c, epilogue), serial);
        }
    }

    fn multiply_pairs<const FUSED: bool>(
        self,
        product: Product<'_, Pair<FUSED>, f32>,
        serial: Option<Ahead>,
    ) {
        let multiply = |part: Product<'_, Pair<FUSED>, f32>| dispatch!(self, simd => block::run(simd, part));
        match serial {
            Some(ahead) => multiply(Product { ahead, ..product }),
            None => {
                split::run(product, Some(dispatch!(self, simd => tile::width::<_, f32>(simd))), &multiply)
            }
        }
    }
}
