//! 16-bit products for training, where both operands change at every step and so are rounded on the way.
//!
//! A wide layer is far larger than the caches and meets only a batch of rows, so memory sets the pace. Each
//! block of the larger operand is read once, and is fetched while the block before it is multiplied.

use std::ops::Range;

use rayon::prelude::*;

use super::ahead::Ahead;
use super::block::steps;
use super::integer::WHOLE;
use super::round::{Quantised, Rounded};
use super::{Epilogue, PackedI16, Product, split, tile};
use crate::buffer::Buffer;
use crate::conv::Conv;
use crate::isa::Isa;
use crate::update::Update;
use crate::view::{MatMut, MatRef};

/// The depth and the width of a block of about 256 KB: one that lies along the inner dimension, and one across.
const ALONG: (usize, usize) = (2048, 30);
const ACROSS: (usize, usize) = (512, 128);
/// The rows and columns of a block of weights that is updated at once.
const UPDATED: (usize, usize) = (12, 1024);
/// Rows of weights in one thread's task.
const TASK_ROWS: usize = 16 * UPDATED.0;

/// The rows of a matrix, rounded to be a left operand.
enum Left {
    Rows(Quantised),
    /// Of a transposed matrix.
    Panels(PackedI16),
}

impl Left {
    fn new(isa: Isa, matrix: MatRef<'_, f32>) -> Self {
        match matrix.has_contiguous_rows() {
            true => Self::Rows(Quantised::new(isa, matrix, WHOLE, false)),
            false => Self::Panels(isa.pack_i16(matrix.t())),
        }
    }

    fn multiply(
        &self,
        isa: Isa,
        b: &PackedI16,
        mut c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
        mut ahead: Ahead,
    ) {
        match self {
            Self::Rows(rows) => isa.multiply_rounded(rows.rounded(), b, c, epilogue, Some(ahead)),
            Self::Panels(columns) => columns.pairs.panels().for_each(|(first, panel)| {
                let rows = first..first + panel.cols();
                let a =
                    Rounded { pairs: panel.t(), conv: Conv::DENSE, scales: &columns.scales[rows.clone()] };
                let epilogue = epilogue.block(rows.clone(), 0..c.cols());
                isa.multiply_rounded(a, b, c.block(rows, ..), epilogue, Some(std::mem::take(&mut ahead)));
            }),
        }
    }
}

fn blocks(len: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    steps(len, most, unit).filter(|block| !block.is_empty())
}

/// The range as long as `this` that follows it in `0..len`.
fn following(this: &Range<usize>, len: usize) -> Range<usize> {
    this.end..len.min(this.end + this.len())
}

impl Isa {
    /// [`Isa::gemm`] in 16-bit integers. Either operand may be transposed. How they are rounded depends on their
    /// shapes, so a row of the result depends a little on the number of rows, though never on the threads.
    pub fn gemm_rounded(
        self,
        a: MatRef<'_, f32>,
        b: MatRef<'_, f32>,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        let is_tall = a.rows() > b.cols();
        let block = if (if is_tall { a } else { b.t() }).has_contiguous_rows() { ALONG } else { ACROSS };
        // Where the smaller operand outgrows the cache too, each pass over it must serve more of the larger.
        let lines = block.1 * (a.rows().min(b.cols()) / 128).clamp(1, 8);
        let multiply = |Product { a, b, mut c, epilogue, .. }: Product<'_, f32>| {
            let (a, b) = (a.matrix, b.whole());
            for depths in blocks(a.cols(), block.0, 2) {
                let epilogue = epilogue.partial(depths.start == 0, depths.end == a.cols());
                let (a, b) = (a.block(.., depths.clone()), b.block(depths, ..));
                if is_tall {
                    let b = self.pack_i16(b);
                    for rows in blocks(a.rows(), lines, if block == ALONG { tile::ROWS } else { 64 }) {
                        let ahead = Ahead::of(&[a.block(following(&rows, a.rows()), ..)]);
                        let epilogue = epilogue.block(rows.clone(), 0..c.cols());
                        Left::new(self, a.block(rows.clone(), ..)).multiply(
                            self,
                            &b,
                            c.block(rows, ..),
                            epilogue,
                            ahead,
                        );
                    }
                } else {
                    let a = Left::new(self, a);
                    for cols in blocks(b.cols(), lines, 64) {
                        let ahead = Ahead::of(&[b.block(.., following(&cols, b.cols()))]);
                        let epilogue = epilogue.block(0..c.rows(), cols.clone());
                        a.multiply(
                            self,
                            &self.pack_i16(b.block(.., cols.clone())),
                            c.block(.., cols),
                            epilogue,
                            ahead,
                        );
                    }
                }
            }
        };
        if a.rows() * b.cols() > 0 {
            split::along(Product::new(a.into(), b.into(), c, epilogue), is_tall, &multiply);
        }
    }

    /// [`Isa::update`] with the gradient `xᵀ·dy`, which is formed a block at a time in 16-bit integers and never
    /// stored.
    pub fn update_by_product(
        self,
        update: Update,
        x: MatRef<'_, f32>,
        dy: MatRef<'_, f32>,
        weights: &mut [f32],
        state: &mut [f32],
    ) {
        let (rows, cols) = (x.cols(), dy.cols());
        assert!(x.rows() == dy.rows() && weights.len() == rows * cols, "a gradient of another shape");
        let blocks = Vec::from_iter(blocks(cols, UPDATED.1, 64));
        let packed: Vec<_> =
            blocks.par_iter().map(|block| self.pack_i16(dy.block(.., block.clone()))).collect();
        let mut tasks = Vec::new();
        let mut arrays = update.arrays(weights, state);
        for first in (0..rows).step_by(TASK_ROWS) {
            let count = TASK_ROWS.min(rows - first);
            tasks.push((
                first..first + count,
                arrays.each_mut().map(|rest| rest.split_off_mut(..count * cols).unwrap_or_default()),
            ));
        }
        tasks.into_par_iter().for_each(|(rows, mut arrays)| {
            let mut transposed = Buffer::scratch(rows.len() * x.rows());
            MatMut::new(&mut transposed, rows.len(), x.rows()).copy_from(x.t().block(rows.clone(), ..));
            let rounded = Quantised::new(self, MatRef::new(&transposed, rows.len(), x.rows()), WHOLE, false);
            let (a, mut gradient) = (rounded.rounded(), Buffer::scratch(UPDATED.0 * UPDATED.1));
            let strips =
                |block| self::blocks(rows.len(), UPDATED.0, tile::ROWS).map(move |strip| (strip, block));
            let mut pieces = (0..blocks.len()).flat_map(strips).peekable();
            while let Some((strip, block)) = pieces.next() {
                let ahead = pieces.peek().map_or(Ahead::default(), |(strip, block)| {
                    let used = arrays.iter().filter(|array| !array.is_empty());
                    let part = |array| {
                        MatRef::new(array, rows.len(), cols).block(strip.clone(), blocks[*block].clone())
                    };
                    Ahead::of(&Vec::from_iter(used.map(|array| part(&**array))))
                });
                let width = blocks[block].len();
                let gradient = &mut gradient[..strip.len() * width];
                let a = Rounded {
                    pairs: a.pairs.block(strip.clone(), ..),
                    scales: &a.scales[strip.clone()],
                    ..a
                };
                self.multiply_rounded(
                    a,
                    &packed[block],
                    MatMut::new(gradient, strip.len(), width),
                    Epilogue::store(),
                    Some(ahead),
                );
                for (row, gradient) in strip.zip(gradient.chunks_exact(width)) {
                    let part = row * cols + blocks[block].start..row * cols + blocks[block].end;
                    update.apply(
                        self,
                        gradient,
                        arrays.each_mut().map(|array| array.get_mut(part.clone()).unwrap_or_default()),
                    );
                }
            }
        });
    }
}
