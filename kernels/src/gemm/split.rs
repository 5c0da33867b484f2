//! Sharing a product among threads. Each task is a rectangle of `C`, and none waits for another.

use super::operand::Layout;
use super::{Product, tile};
use crate::simd::Real;

/// Multiply-adds that repay handing work to another thread: a few microseconds' worth.
const WORK_PER_THREAD: usize = 1 << 19;
/// The least work, rows and columns in a piece of one thread's share, and the most pieces.
const WORK_PER_PIECE: usize = 1 << 23;
const PIECE_ROWS: usize = 192;
const PIECE_COLUMNS: usize = 224;
const MOST_PIECES: usize = 8;
/// Packing a column of `B` costs about as much as multiplying this many rows by it.
const PACKING_IN_ROWS: usize = 32;

/// Calls `multiply` on parts of `product`. Columns are cut at multiples of `panel`, or not at all.
pub(super) fn run<'a, E: Copy + Sync, T: Real>(
    product: Product<'a, E, T>,
    panel: Option<usize>,
    multiply: &(impl Fn(Product<'a, E, T>) + Sync),
) {
    let (rows, cols) = (product.c.rows(), product.c.cols());
    let work = (rows * cols).saturating_mul(product.a.depth());
    if work < 2 * WORK_PER_THREAD {
        return multiply(product);
    }
    let threads = rayon::current_num_threads().min(work / WORK_PER_THREAD);
    let panel = panel.unwrap_or(cols);
    let packing = if matches!(product.b.0, Layout::Plain(_)) { PACKING_IN_ROWS } else { 0 };
    let busiest_thread = |&(down, across): &(usize, usize)| {
        let width = cols.min(cols.div_ceil(panel).div_ceil(across) * panel);
        (rows.div_ceil(down).next_multiple_of(2) + packing) * width
    };
    let grid = (1..=threads).map(|down| (down, threads / down)).min_by_key(busiest_thread);
    let (down, across) = grid.unwrap_or((1, 1));
    // Cores differ in speed, on laptops by design and on clusters by their neighbours. So a large share is cut
    // again, where that repeats little packing, and a fast core takes over some of a slow one's.
    let pieces = if threads > 1 { (work / threads / WORK_PER_PIECE).clamp(1, MOST_PIECES) } else { 1 };
    let narrowest = if product.a.matrix.has_contiguous_rows() { PIECE_COLUMNS } else { 4 * PIECE_COLUMNS };
    let finer_across = (cols / across / narrowest).clamp(1, pieces);
    let finer_down = (rows / down / (PIECE_ROWS + 32 * packing)).clamp(1, pieces / finer_across);
    divide(product, (down * finer_down, across * finer_across), panel, multiply);
}

/// Calls `multiply` on parts of `product` that are cut only from its rows, or only from its columns.
pub(super) fn along<'a>(
    product: Product<'a, f32>,
    rows: bool,
    multiply: &(impl Fn(Product<'a, f32>) + Sync),
) {
    let work = (product.c.rows() * product.c.cols()).saturating_mul(product.a.depth());
    let threads = rayon::current_num_threads().min(work / (4 * WORK_PER_THREAD)).max(1);
    divide(product, if rows { (threads, 1) } else { (1, threads) }, 64, multiply);
}

fn divide<'a, E: Copy + Sync, T: Real>(
    product: Product<'a, E, T>,
    (down, across): (usize, usize),
    panel: usize,
    multiply: &(impl Fn(Product<'a, E, T>) + Sync),
) {
    let (rows, cols) = (product.c.rows(), product.c.cols());
    let across = across.min(cols.div_ceil(panel));
    let down = down.min(rows.div_ceil(tile::ROWS));
    if down <= 1 && across <= 1 {
        return multiply(product);
    }
    let Product { a, b, c, epilogue, ahead } = product;
    let part = |c, rows: std::ops::Range<usize>, cols: std::ops::Range<usize>| Product {
        a: a.with_rows(rows.clone()),
        b: b.with_cols(cols.clone()),
        c,
        epilogue: epilogue.block(rows, cols),
        ahead,
    };
    let (first, second) = if down > 1 {
        let cut = rows.div_ceil(tile::ROWS) * (down / 2) / down * tile::ROWS;
        let (top, bottom) = c.split_rows(cut);
        (
            (part(top, 0..cut, 0..cols), (down / 2, across)),
            (part(bottom, cut..rows, 0..cols), (down.div_ceil(2), across)),
        )
    } else {
        let cut = cols.div_ceil(panel) * (across / 2) / across * panel;
        let (left, right) = c.split_cols(cut);
        (
            (part(left, 0..rows, 0..cut), (1, across / 2)),
            (part(right, 0..rows, cut..cols), (1, across.div_ceil(2))),
        )
    };
    rayon::join(|| divide(first.0, first.1, panel, multiply), || divide(second.0, second.1, panel, multiply));
}
