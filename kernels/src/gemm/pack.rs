//! Copying operands into the order in which the tile reads them.

use std::ops::Range;

use bytemuck::Pod;

use super::operand::{Layout, Rhs};
use super::tile;
use crate::buffer::Buffer;
use crate::isa::{Isa, dispatch};
use crate::simd::Real;
use crate::view::{MatMut, MatRef};

/// A right operand laid out once for many products, on the instruction set that packed it.
#[derive(Clone)]
pub struct Packed<E: Pod> {
    data: Buffer<E>,
    depth: usize,
    cols: usize,
    width: usize,
}

impl<E: Pod> Packed<E> {
    /// The rows and the columns of the matrix.
    pub fn shape(&self) -> [usize; 2] {
        [self.depth, self.cols]
    }

    /// Writes the matrix back out.
    pub fn unpack(&self, mut out: MatMut<'_, E>) {
        for start in (0..self.cols).step_by(self.width) {
            let (panel, end) =
                (super::Rhs::from(self).panel(start, self.width), self.cols.min(start + self.width));
            out.block(.., start..end).copy_from(panel.block(.., ..end - start));
        }
    }

    #[inline(always)]
    pub(super) fn new(matrix: MatRef<'_, E>, width: usize) -> Self {
        let (depth, cols) = (matrix.rows(), matrix.cols());
        let mut data = Buffer::scratch(depth * cols.next_multiple_of(width));
        let (whole, last) = data.split_at_mut(depth * (cols / width * width));
        if matrix.has_contiguous_rows() {
            // A few rows at a time: few enough streams to read, and enough to write whole cache lines of a panel.
            const ROWS: usize = 8;
            let filled = depth / ROWS * ROWS;
            for first in (0..filled).step_by(ROWS) {
                let rows: [&[E]; ROWS] = std::array::from_fn(|k| matrix.row(first + k));
                for (start, panel) in (0..).step_by(width).zip(whole.chunks_exact_mut(depth * width)) {
                    for (to, row) in panel[first * width..][..ROWS * width].chunks_exact_mut(width).zip(rows)
                    {
                        to.copy_from_slice(&row[start..start + width]);
                    }
                }
            }
            for k in filled..depth {
                for (panel, values) in matrix.row(k).chunks_exact(width).enumerate() {
                    whole[(panel * depth + k) * width..][..width].copy_from_slice(values);
                }
            }
        } else {
            for start in (0..cols / width).map(|panel| panel * width) {
                MatMut::new(&mut whole[start * depth..][..width * depth], depth, width)
                    .copy_from(matrix.block(.., start..start + width));
            }
        }
        if !last.is_empty() {
            bytemuck::fill_zeroes(last);
            let rest = matrix.block(.., cols / width * width..);
            MatMut::new(last, depth, width).block(.., ..rest.cols()).copy_from(rest);
        }
        Self { data, depth, cols, width }
    }

    /// Panels that `fill` writes one by one. It gets each one's columns, and must zero the last one's padding.
    #[inline(always)]
    pub(super) fn from_panels(
        depth: usize,
        cols: usize,
        width: usize,
        mut fill: impl FnMut(Range<usize>, &mut [E]),
    ) -> Self {
        let mut data = Buffer::scratch(depth * cols.next_multiple_of(width));
        for (start, panel) in (0..).step_by(width).zip(data.chunks_exact_mut(depth * width)) {
            fill(start..cols.min(start + width), panel);
        }
        Self { data, depth, cols, width }
    }

    /// The same bits as another type of the same size.
    pub(super) fn cast<F: Pod>(&self) -> Rhs<'_, F> {
        let Self { ref data, depth, cols, width } = *self;
        Rhs(Layout::Panels { data: bytemuck::cast_slice(data), depth, cols, width })
    }

    /// Each panel without its padding, and its first column.
    pub(super) fn panels(&self) -> impl Iterator<Item = (usize, MatRef<'_, E>)> {
        let panel = |start: usize| {
            self.cast::<E>().panel(start, self.width).block(.., ..self.width.min(self.cols - start))
        };
        (0..self.cols).step_by(self.width).map(move |start| (start, panel(start)))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.depth
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }
}

impl<'a, E: Pod> From<&'a Packed<E>> for Rhs<'a, E> {
    fn from(packed: &'a Packed<E>) -> Self {
        packed.cast()
    }
}

impl Isa {
    /// Packs a constant right operand, such as a layer's weights.
    pub fn pack<T: Real>(self, matrix: MatRef<'_, T>) -> Packed<T> {
        // `matrixmultiply` packs for itself, and takes the matrix as one panel.
        let whole = matrix.cols().max(1);
        dispatch!(self, simd => Packed::new(matrix, tile::float_width::<_, T>(simd).unwrap_or(whole)))
    }
}
