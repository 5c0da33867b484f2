//! The two inputs of a product.

use std::ops::Range;

use crate::view::MatRef;

/// The left operand: `taps` matrices side by side, each the one before it moved down by `dilation` rows.
/// That is a convolution's unfolded input, without the copy. A plain matrix has one tap.
#[derive(Clone, Copy)]
pub(crate) struct Lhs<'a, E> {
    /// Every row that any tap reads.
    pub(super) matrix: MatRef<'a, E>,
    pub(super) taps: usize,
    pub(super) dilation: usize,
}

impl<'a, E: Copy> Lhs<'a, E> {
    #[inline(always)]
    pub(crate) fn unfolded(matrix: MatRef<'a, E>, taps: usize, dilation: usize) -> Self {
        assert!(taps > 0 && (taps - 1).saturating_mul(dilation) <= matrix.rows(), "taps past the last row");
        Self { matrix, taps, dilation }
    }

    #[inline(always)]
    fn reach(&self) -> usize {
        (self.taps - 1) * self.dilation
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> usize {
        self.matrix.rows() - self.reach()
    }

    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        self.taps * self.matrix.cols()
    }

    #[inline(always)]
    pub(super) fn with_rows(self, rows: Range<usize>) -> Self {
        Self { matrix: self.matrix.block(rows.start..rows.end + self.reach(), ..), ..self }
    }

    /// Part of the inner dimension. With several taps it must be made of whole ones.
    pub(super) fn with_depths(self, depths: Range<usize>) -> Self {
        if self.taps == 1 || depths.is_empty() {
            return self.tap(0).block(.., depths).into();
        }
        let (first, taps) = (depths.start / self.matrix.cols(), depths.len() / self.matrix.cols());
        let rows = first * self.dilation..(first + taps - 1) * self.dilation + self.rows();
        Self { matrix: self.matrix.block(rows, ..), taps, ..self }
    }

    #[inline(always)]
    pub(super) fn tap(self, tap: usize) -> MatRef<'a, E> {
        self.matrix.block(tap * self.dilation..tap * self.dilation + self.rows(), ..)
    }
}

impl<'a, E: Copy> From<MatRef<'a, E>> for Lhs<'a, E> {
    #[inline(always)]
    fn from(matrix: MatRef<'a, E>) -> Self {
        Self::unfolded(matrix, 1, 0)
    }
}

/// The right operand of a product: a [`MatRef`] or a borrowed [`Packed`](super::Packed).
#[derive(Clone, Copy)]
pub struct Rhs<'a, E>(pub(super) Layout<'a, E>);

#[derive(Clone, Copy)]
pub(super) enum Layout<'a, E> {
    Plain(MatRef<'a, E>),
    /// Panels of `width` columns, one after another, each row-major. The last is padded with zeros.
    Panels {
        data: &'a [E],
        depth: usize,
        cols: usize,
        width: usize,
    },
}

impl<'a, E: Copy> Rhs<'a, E> {
    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        match self.0 {
            Layout::Plain(matrix) => matrix.rows(),
            Layout::Panels { depth, .. } => depth,
        }
    }

    #[inline(always)]
    pub(super) fn cols(&self) -> usize {
        match self.0 {
            Layout::Plain(matrix) => matrix.cols(),
            Layout::Panels { cols, .. } => cols,
        }
    }

    /// Some of the columns. Panels can only be cut where one starts.
    #[inline(always)]
    pub(super) fn with_cols(self, cols: Range<usize>) -> Self {
        Self(match self.0 {
            Layout::Plain(matrix) => Layout::Plain(matrix.block(.., cols)),
            Layout::Panels { data, depth, width, .. } => {
                Layout::Panels { data: &data[cols.start * depth..], depth, cols: cols.len(), width }
            }
        })
    }

    /// The packed values of the columns `cols`, if they lie together.
    #[inline(always)]
    pub(super) fn packed(&self, cols: Range<usize>) -> &'a [E] {
        match self.0 {
            Layout::Panels { data, depth, .. } => &data[cols.start * depth..cols.end * depth],
            Layout::Plain(_) => &[],
        }
    }

    /// A plain matrix, or one that was packed as a single panel.
    pub(super) fn whole(&self) -> MatRef<'a, E> {
        self.panel(0, self.cols())
    }

    /// The `width` columns from `start`, or as many as there are, with a panel's padding.
    #[inline(always)]
    pub(super) fn panel(&self, start: usize, width: usize) -> MatRef<'a, E> {
        match self.0 {
            Layout::Plain(matrix) => matrix.block(.., start..matrix.cols().min(start + width)),
            Layout::Panels { data, depth, width: packed, .. } => {
                assert_eq!(packed, width, "a matrix packed for another instruction set");
                MatRef::new(&data[start * depth..][..depth * width], depth, width)
            }
        }
    }
}

impl<'a, E> From<MatRef<'a, E>> for Rhs<'a, E> {
    #[inline(always)]
    fn from(matrix: MatRef<'a, E>) -> Self {
        Self(Layout::Plain(matrix))
    }
}
