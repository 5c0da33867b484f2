//! Products in 16-bit integers, which run at twice the rate of `f32`.
//!
//! Each row of `A` and each column of `B` is scaled to an L2 norm of at most 46,000 and rounded. By
//! Cauchy–Schwarz no partial sum then exceeds 46,340², the square that an `i32` holds; the margin covers
//! rounding up to an inner dimension of 400,000. Integer sums are exact, so their order does not matter.
//!
//! A sum may also be cut into short *runs*, which are added up as `f32`. Then only each run's norm is bounded,
//! and the integers resolve more finely.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::epilogue::Restore;
use super::pack::Packed;
use super::tile::{self, Element};
use super::{Epilogue, Lhs, Product, block, split};
use crate::buffer::Buffer;
use crate::conv::{Conv, sequence_starts};
use crate::isa::{Isa, dispatch};
use crate::rows::{fold, total};
use crate::simd::{Simd, Vector, VectorF32, VectorI32, for_lanes};
use crate::view::{MatMut, MatRef};

const LARGEST_NORM: f32 = 46_000.0;
const DEEPEST: usize = 400_000;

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
    pairs: Packed<i32>,
    scales: Buffer<f32>,
    depth: usize,
    run: usize,
}

/// Rows in 16-bit integers, and the factor that restores each.
struct Quantised {
    pairs: Buffer<i32>,
    scales: Buffer<f32>,
    width: usize,
}

impl Quantised {
    fn new(isa: Isa, rows: MatRef<'_, f32>, run: usize, threaded: bool) -> Self {
        assert!((1..=DEEPEST).contains(&rows.cols()), "a 16-bit product over {} terms", rows.cols());
        let width = rows.cols().div_ceil(2);
        let (mut pairs, mut scales) = (Buffer::scratch(rows.rows() * width), Buffer::scratch(rows.rows()));
        let fill = |first: usize, pairs: &mut [i32], scales: &mut [f32]| {
            dispatch!(isa, simd => for (i, (pairs, scale)) in pairs.chunks_exact_mut(width).zip(scales).enumerate() {
                *scale = quantise(simd, rows.row(first + i), run, bytemuck::cast_slice_mut(pairs));
            })
        };
        let group = (1 << 16) / rows.cols() + 1;
        if threaded && rows.rows() > group {
            let groups = pairs.par_chunks_mut(group * width).zip(scales.par_chunks_mut(group));
            groups.enumerate().for_each(|(i, (pairs, scales))| fill(i * group, pairs, scales));
        } else {
            fill(0, &mut pairs, &mut scales);
        }
        Self { pairs, scales, width }
    }

    fn rounded(&self) -> Rounded<'_> {
        Rounded { pairs: &self.pairs, width: self.width, conv: Conv::DENSE, scales: &self.scales }
    }
}

/// A left operand in 16-bit integers, whose element type is still to be chosen.
struct Rounded<'a> {
    pairs: &'a [i32],
    width: usize,
    conv: Conv,
    scales: &'a [f32],
}

impl<'a> Rounded<'a> {
    fn operand<E: Pod>(&self) -> Lhs<'a, E> {
        let matrix = MatRef::new(bytemuck::cast_slice(self.pairs), self.pairs.len() / self.width, self.width);
        Lhs::unfolded(matrix, self.conv.taps, self.conv.dilation)
    }
}

/// Rounds `values` into `out`, which may be one longer, and returns the factor that restores them.
/// That factor is NaN if a value is not finite.
#[inline(always)]
fn quantise<S: Simd>(simd: S, values: &[f32], run: usize, out: &mut [i16]) -> f32 {
    let zero = simd.splat(0.0);
    let (mut square, mut sizes, mut finite) = (0.0_f32, zero, true);
    for run in values.chunks(run) {
        let [a, b, c, d] = fold(
            simd,
            run,
            (zero, zero),
            #[inline(always)]
            |(squares, largest), x| (x.mul_add(x, squares), x.abs().max(largest)),
        );
        let sum = total([a.0, b.0, c.0, d.0]);
        (square, finite) = (square.max(sum), finite & sum.is_finite());
        sizes = sizes.max(a.1.max(b.1).max(c.1.max(d.1)));
    }
    let (norm, largest) = (square.sqrt(), sizes.reduce(|a, b| if a > b { a } else { b }));
    // Below this, squares underflow and the norm cannot be trusted. Such a row counts as zeros.
    let step = (norm / LARGEST_NORM).max(largest / f32::from(i16::MAX)).max(1e-18);
    let inverse = simd.splat(1.0 / step);
    out[out.len() - 1] = 0;
    for_lanes!(lanes in values.len(), S::F32::LANES => {
        (simd.load(&values[lanes.clone()]) * inverse).store_i16(&mut out[lanes])
    });
    if finite { step } else { f32::NAN }
}

impl Isa {
    /// Rounds and packs a constant right operand. Its *columns* must be contiguous, as they are in the
    /// transpose of a row-major matrix.
    pub fn pack_i16(self, matrix: MatRef<'_, f32>) -> PackedI16 {
        self.pack_i16_in_runs(matrix, usize::MAX - 1)
    }

    /// [`Isa::pack_i16`] for products that are summed an even number of terms, `run`, at a time. They take a
    /// little longer, and their error falls with the root of the number of runs.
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
            let a = Rounded { pairs: &padded, width: channels / 2, conv, scales: &scales };
            self.multiply_rounded(a, weights, out.block(rows, ..), epilogue, false);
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
        self.multiply_rounded(Quantised::new(self, a, b.run, threaded).rounded(), b, c, epilogue, threaded);
    }

    fn multiply_rounded(
        self,
        a: Rounded<'_>,
        b: &PackedI16,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
        threaded: bool,
    ) {
        let epilogue = Epilogue {
            restore: Some(Restore { rows: a.scales, cols: &b.scales, run: b.run / 2 }),
            ..epilogue
        };
        if dispatch!(self, simd => simd.fuses_pairs()) {
            self.multiply_pairs::<true>(Product::new(a.operand(), b.pairs.cast(), c, epilogue), threaded);
        } else {
            self.multiply_pairs::<false>(Product::new(a.operand(), b.pairs.cast(), c, epilogue), threaded);
        }
    }

    fn multiply_pairs<const FUSED: bool>(self, product: Product<'_, Pair<FUSED>, f32>, threaded: bool) {
        let multiply = |part: Product<'_, Pair<FUSED>, f32>| dispatch!(self, simd => block::run(simd, part));
        if threaded {
            split::run(product, Some(dispatch!(self, simd => tile::width::<_, f32>(simd))), &multiply);
        } else {
            multiply(product);
        }
    }
}
