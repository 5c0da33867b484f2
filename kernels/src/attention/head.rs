//! One head's operands, gathered for the tiles and, for integer arithmetic, scaled so that no sum overflows.

use std::f32::consts::LOG2_E;

use crate::buffer::Buffer;
use crate::gemm::Pair;
use crate::gemm::tile::{Element, ROWS};
use crate::simd::{Simd, Vector, VectorF32, VectorI32};
use crate::view::MatRef;

/// Keys in a block.
pub(super) const KEYS: usize = 16 * ROWS;
/// Rows of `Oᵀ` in one tile. Every common head width is a multiple of it.
pub(super) const VALUE_ROWS: usize = 4;

/// The largest norm of a query, and of a key. Their product is under 2³¹, with room for rounding.
const QUERY_NORM: f32 = 32_000.0;
const KEY_NORM: f32 = 64_000.0;
/// The largest sum of sizes down one column of a block's values. Times the top weight, 2¹³, it is under 2³¹.
const VALUE_SUM: f32 = 260_000.0;
/// Keeps a scale finite where everything is zero.
const TINY: f32 = 1e-12;

/// What attention multiplies: `f32`, or pairs of 16-bit integers.
pub(super) trait Arithmetic: Element<Output = f32> {
    /// Terms of a sum in one element.
    const TERMS: usize;
    /// The top weight in a block is 2 to this power.
    const WEIGHT_BITS: f32;

    /// Stores the first `lanes` lanes of two consecutive terms, where rows are `stride` apart.
    fn store_rows<S: Simd>(rows: [S::F32; 2], out: &mut [Self], stride: usize, lanes: usize);
    /// Stores consecutive terms that lie along the lanes, as many as fill `out`.
    fn store_terms<S: Simd>(terms: S::F32, out: &mut [Self]);
}

impl Arithmetic for f32 {
    const TERMS: usize = 1;
    const WEIGHT_BITS: f32 = 0.0;

    #[inline(always)]
    fn store_rows<S: Simd>([first, second]: [S::F32; 2], out: &mut [f32], stride: usize, lanes: usize) {
        first.store(&mut out[..lanes]);
        second.store(&mut out[stride..][..lanes]);
    }

    #[inline(always)]
    fn store_terms<S: Simd>(terms: S::F32, out: &mut [f32]) {
        terms.store(out);
    }
}

impl<const FUSED: bool> Arithmetic for Pair<FUSED> {
    const TERMS: usize = 2;
    const WEIGHT_BITS: f32 = 13.0;

    #[inline(always)]
    fn store_rows<S: Simd>([first, second]: [S::F32; 2], out: &mut [Self], _: usize, lanes: usize) {
        S::I32::from_pairs(first, second).store(bytemuck::cast_slice_mut(&mut out[..lanes]));
    }

    #[inline(always)]
    fn store_terms<S: Simd>(terms: S::F32, out: &mut [Self]) {
        terms.store_i16(bytemuck::cast_slice_mut(out));
    }
}

pub(super) struct Head<E> {
    pub(super) length: usize,
    /// Padded with zeros to whole tiles.
    pub(super) width: usize,
    /// Padded to whole tiles with copies of the last key, which cannot change a maximum.
    keys: Buffer<E>,
    /// The factor on each feature of a query. It undoes the keys' scale, and holds `log₂e / √width`.
    query_scales: Buffer<f32>,
    values: Buffer<E>,
    /// The factor that restores each column of each block of values.
    value_scales: Buffer<f32>,
}

impl<E: Arithmetic> Head<E> {
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, keys: MatRef<'_, f32>, values: MatRef<'_, f32>) -> Self {
        let (length, width) = (keys.rows(), keys.cols().next_multiple_of(VALUE_ROWS));
        let mut head = Self {
            length,
            width,
            keys: Buffer::scratch(length.next_multiple_of(ROWS) * width / E::TERMS),
            query_scales: Buffer::scratch(width),
            values: Buffer::scratch(length.next_multiple_of(2) / E::TERMS * width),
            value_scales: Buffer::scratch(length.div_ceil(KEYS) * width),
        };
        for first in (0..width).step_by(simd.lanes()) {
            head.pack_keys(simd, keys, first);
            head.pack_values(simd, values, first);
        }
        head
    }

    /// One vector of features. In integers each fills the same range, so that a large one hides no other.
    #[inline(always)]
    fn pack_keys<S: Simd>(&mut self, simd: S, keys: MatRef<'_, f32>, first: usize) {
        let (span, mut step) =
            (first / E::TERMS..self.width.min(first + simd.lanes()) / E::TERMS, simd.splat(1.0));
        if !E::IS_FLOAT {
            let mut largest = simd.splat(TINY);
            for i in 0..self.length {
                largest = largest.max(simd.load(&keys.row(i)[first..]).abs());
            }
            step = largest * simd.splat((self.width as f32).sqrt() / KEY_NORM);
        }
        (step * simd.splat(LOG2_E / (keys.cols() as f32).sqrt())).store(&mut self.query_scales[first..]);
        let inverse = simd.splat(1.0) / step;
        for (i, key) in self.keys.chunks_exact_mut(self.width / E::TERMS).enumerate() {
            E::store_terms::<S>(
                simd.load(&keys.row(i.min(self.length - 1))[first..]) * inverse,
                &mut key[span.clone()],
            );
        }
    }

    #[inline(always)]
    fn pack_values<S: Simd>(&mut self, simd: S, values: MatRef<'_, f32>, first: usize) {
        let (width, lanes) = (self.width, simd.lanes().min(self.width - first));
        for (block, packed) in self.values.chunks_mut(KEYS / E::TERMS * width).enumerate() {
            let (rows, mut step) =
                (values.block(block * KEYS..self.length.min((block + 1) * KEYS), first..), simd.splat(1.0));
            if !E::IS_FLOAT {
                let (mut sum, mut largest) = (simd.splat(0.0), simd.splat(TINY));
                for i in 0..rows.rows() {
                    let size = simd.load(rows.row(i)).abs();
                    (sum, largest) = (sum + size, largest.max(size));
                }
                step = (largest * simd.splat(1.0 / 32_000.0)).max(sum * simd.splat(1.0 / VALUE_SUM));
            }
            step.store(&mut self.value_scales[block * width + first..][..lanes]);
            let inverse = simd.splat(1.0) / step;
            for (pair, packed) in packed.chunks_exact_mut(2 / E::TERMS * width).enumerate() {
                let second = if 2 * pair + 1 < rows.rows() { rows.row(2 * pair + 1) } else { &[] };
                let terms = [simd.load(rows.row(2 * pair)) * inverse, simd.load(second) * inverse];
                E::store_rows::<S>(terms, &mut packed[first..], width, lanes);
            }
        }
    }

    /// Packs one vector of transposed queries, whose rows are `stride` apart in both slices. Returns the
    /// factor that turns their products with the keys into exponents of 2.
    #[inline(always)]
    pub(super) fn pack_queries<S: Simd>(
        &self,
        simd: S,
        queries: &[f32],
        packed: &mut [E],
        stride: usize,
    ) -> S::F32 {
        let (scales, mut step): (&[f32], _) = (&self.query_scales, simd.splat(1.0));
        if !E::IS_FLOAT {
            let mut squares = simd.splat(TINY * TINY);
            for (i, &scale) in scales.iter().enumerate() {
                let feature = simd.load(&queries[i * stride..]) * simd.splat(scale);
                squares = feature.mul_add(feature, squares);
            }
            step = squares.sqrt() * simd.splat(1.0 / QUERY_NORM);
        }
        let inverse = simd.splat(1.0) / step;
        for i in (0..self.width).step_by(2) {
            let first = simd.load(&queries[i * stride..]) * simd.splat(scales[i]) * inverse;
            let second = simd.load(&queries[(i + 1) * stride..]) * simd.splat(scales[i + 1]) * inverse;
            E::store_rows::<S>([first, second], &mut packed[i / E::TERMS * stride..], stride, simd.lanes());
        }
        step
    }

    /// A tile's keys, from `first` on.
    #[inline(always)]
    pub(super) fn keys(&self, first: usize) -> MatRef<'_, E> {
        let width = self.width / E::TERMS;
        MatRef::new(&self.keys[first * width..][..ROWS * width], ROWS, width)
    }

    /// A tile's rows of one block of `Vᵀ`, from feature `first` on, and the factor that restores each.
    #[inline(always)]
    pub(super) fn values(&self, block: usize, depth: usize, first: usize) -> (MatRef<'_, E>, &[f32]) {
        let rows = MatRef::new(
            &self.values[block * KEYS / E::TERMS * self.width..][..depth * self.width],
            depth,
            self.width,
        );
        (
            rows.block(.., first..first + VALUE_ROWS).t(),
            &self.value_scales[block * self.width + first..][..VALUE_ROWS],
        )
    }
}
