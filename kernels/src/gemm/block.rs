//! Cutting one thread's product to fit the caches.
//!
//! A strip of six rows of `A` stays in the first-level cache while a block of `B` streams past it from the
//! second. `A` is read where it lies unless it is transposed.

use std::ops::Range;

use super::ahead::Ahead;
use super::operand::{Layout, Lhs, Rhs};
use super::pack::Packed;
use super::tile::{self, Element, Tile};
use super::{Epilogue, Product};
use crate::activation::Activation;
use crate::simd::{Simd, Vector};
use crate::view::{MatMut, MatRef};

/// Bytes in one row of a strip: six such rows fill under half of a 32 KB cache.
const STRIP_BYTES: usize = 2048;
/// Bytes of `B` for each byte of vector width: 512 KB beside AVX-512 and 256 KB beside AVX2, which is half
/// of the second-level cache that processors of each kind tend to have.
const BLOCK_PER_VECTOR_BYTE: usize = 8 << 10;
/// Rows of `A` that meet every block of `B` in turn: 4 MB, from the last-level cache.
const ROWS: usize = 342 * tile::ROWS;
/// An operand that spans no more bytes than this is read where it lies, however it is strided.
const SMALL: usize = 128 << 10;

/// `0..len` in the fewest equal steps of at most `most`, each a multiple of `unit`.
pub(super) fn steps(len: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let count = len.div_ceil((most / unit).max(1) * unit).max(1);
    let step = len.div_ceil(count).next_multiple_of(unit);
    (0..count).map(move |i| len.min(i * step)..len.min((i + 1) * step))
}

#[inline(always)]
pub(super) fn run<S: Simd, E: Element>(
    simd: S,
    Product { a, b, mut c, epilogue, mut ahead }: Product<'_, E, E::Output>,
) {
    E::check(simd);
    let (width, tap_width) = (tile::width::<S, E::Output>(simd), a.matrix.cols());
    let most = if E::IS_FLOAT { STRIP_BYTES / size_of::<E>() } else { a.depth() };
    for depths in steps(a.depth(), most, if a.taps > 1 { tap_width.max(1) } else { 1 }) {
        let epilogue = epilogue.partial(depths.start == 0, depths.end == a.depth());
        let block_cols = BLOCK_PER_VECTOR_BYTE * 4 * S::F32::LANES / (depths.len().max(1) * size_of::<E>());
        for rows in steps(c.rows(), ROWS, tile::ROWS) {
            let a = a.with_rows(rows.clone()).with_depths(depths.clone());
            let scattered = a.taps == 1 && a.matrix.col_stride * depths.len() * size_of::<E>() > SMALL;
            let strips = scattered.then(
                #[inline(always)]
                || Packed::new(a.matrix.t(), tile::ROWS),
            );
            for cols in steps(c.cols(), block_cols, width) {
                let upcoming = b.packed(cols.end..c.cols().min(cols.end + cols.len()));
                let upcoming = if ahead.is_empty() && depths.len() == b.depth() {
                    Ahead::of(&[MatRef::new(upcoming, 1, upcoming.len())])
                } else {
                    std::mem::take(&mut ahead)
                };
                let (mut b, mut depths) = (b.with_cols(cols.clone()), depths.clone());
                let packed;
                if let Layout::Plain(plain) = b.0 {
                    let plain = plain.block(depths.clone(), ..);
                    let usable = plain.col_stride == 1 && cols.len() % tile::lanes::<S, E::Output>() == 0;
                    let small = plain.row_stride * depths.len() * size_of::<E>() <= SMALL;
                    if !(usable && (small || rows.len() <= tile::ROWS)) {
                        packed = Packed::new(plain, width);
                        (b, depths) = ((&packed).into(), 0..depths.len());
                    }
                }
                let (c, epilogue) = (c.block(rows.clone(), cols.clone()), epilogue.block(rows.clone(), cols));
                multiply(simd, (a, strips.as_ref().map(Rhs::from)), (b, depths), upcoming, c, epilogue);
            }
        }
    }
}

/// One block: `a`, or its packed `strips`, times the rows `depths` of `b`. Each tile also fetches a little of
/// the `upcoming` block, whose first strip would otherwise wait for memory.
#[inline(always)]
fn multiply<S: Simd, E: Element>(
    simd: S,
    (a, strips): (Lhs<'_, E>, Option<Rhs<'_, E>>),
    (b, depths): (Rhs<'_, E>, Range<usize>),
    mut upcoming: Ahead,
    mut c: MatMut<'_, E::Output>,
    epilogue: Epilogue<'_, E::Output>,
) {
    let width = tile::width::<S, E::Output>(simd);
    let lines_per_tile = upcoming.share(c.rows().div_ceil(tile::ROWS) * c.cols().div_ceil(width));
    for top in (0..c.rows()).step_by(tile::ROWS) {
        let rows = top..c.rows().min(top + tile::ROWS);
        let a = match strips {
            Some(strips) => strips.panel(top, tile::ROWS).block(.., ..rows.len()).t().into(),
            None => a.with_rows(rows.clone()),
        };
        for left in (0..c.cols()).step_by(width) {
            let cols = left..c.cols().min(left + width);
            let b = b.panel(left, width).block(depths.clone(), ..);
            let (c, epilogue) = (c.block(rows.clone(), cols.clone()), epilogue.block(rows.clone(), cols));
            upcoming.fetch(simd, lines_per_tile);
            Tile { a, b, c, epilogue }.run(simd);
        }
        // The tile applies ReLU itself. Longer functions would not fit in the registers beside it, so they
        // follow while the strip is still in the first-level cache.
        if !matches!(epilogue.activation, Activation::Identity | Activation::Relu) {
            for i in rows {
                epilogue.activation.apply(simd, bytemuck::cast_slice_mut(c.row_mut(i)));
            }
        }
    }
}
