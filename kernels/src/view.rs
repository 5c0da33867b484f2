//! Borrowed matrices.
//!
//! They hold pointers, not slices, because the column halves of one matrix interleave in memory and must
//! still be usable from two threads.

use std::marker::PhantomData;
use std::ops::{Bound, Index, IndexMut, Range, RangeBounds};

use bytemuck::Pod;

/// A read-only matrix whose rows or columns are contiguous.
#[derive(Clone, Copy, Debug)]
pub struct MatRef<'a, T> {
    // Invariant: `ptr + i * row_stride + j * col_stride` is readable for `'a`, for all `i < rows`,
    // `j < cols`, and at least one stride is 1.
    pub(crate) ptr: *const T,
    pub(crate) row_stride: usize,
    pub(crate) col_stride: usize,
    rows: usize,
    cols: usize,
    borrow: PhantomData<&'a [T]>,
}

/// A writable matrix whose rows are contiguous.
#[derive(Debug)]
pub struct MatMut<'a, T> {
    // Invariant: as for `MatRef` with `col_stride == 1`; the elements are distinct and borrowed uniquely.
    view: MatRef<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a `MatRef` is a shared borrow of its elements.
unsafe impl<T: Sync> Send for MatRef<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for MatRef<'_, T> {}
// SAFETY: a `MatMut` is a unique borrow of its elements.
unsafe impl<T: Send> Send for MatMut<'_, T> {}

#[inline(always)]
fn resolve(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&i) => i,
        Bound::Excluded(&i) => i + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&i) => i + 1,
        Bound::Excluded(&i) => i,
        Bound::Unbounded => len,
    };
    assert!(start <= end && end <= len, "block {start}..{end} of a dimension of {len}");
    start..end
}

impl<'a, T: Copy> MatRef<'a, T> {
    /// Reads `data` row by row.
    #[inline(always)]
    pub fn new(data: &'a [T], rows: usize, cols: usize) -> Self {
        let len = data.len();
        assert!(rows.checked_mul(cols) == Some(len), "{len} values as a {rows}×{cols} matrix");
        Self { ptr: data.as_ptr(), rows, cols, row_stride: cols, col_stride: 1, borrow: PhantomData }
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The transpose, without copying.
    #[inline(always)]
    pub fn t(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..self
        }
    }

    /// A rectangular part.
    #[inline(always)]
    pub fn block(self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Self {
        let (rows, cols) = (resolve(rows, self.rows), resolve(cols, self.cols));
        let ptr = self.ptr.wrapping_add(rows.start * self.row_stride + cols.start * self.col_stride);
        Self { ptr, rows: rows.len(), cols: cols.len(), ..self }
    }

    /// The same bits as another type of the same size and alignment.
    #[inline(always)]
    pub(crate) fn cast<U: Pod>(self) -> MatRef<'a, U>
    where
        T: Pod,
    {
        const { assert!(size_of::<T>() == size_of::<U>() && align_of::<T>() == align_of::<U>()) };
        let Self { ptr, row_stride, col_stride, rows, cols, .. } = self;
        MatRef { ptr: ptr.cast(), row_stride, col_stride, rows, cols, borrow: PhantomData }
    }

    /// Whether [`MatRef::row`] can be called.
    #[inline(always)]
    pub fn has_contiguous_rows(&self) -> bool {
        self.col_stride == 1 || self.cols <= 1
    }

    /// Row `i` of a matrix that is not transposed.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &'a [T] {
        assert!(i < self.rows && self.has_contiguous_rows(), "a row out of range, or of a transposed matrix");
        // SAFETY: the row is in range and contiguous. An empty one needs only an aligned pointer.
        unsafe { std::slice::from_raw_parts(self.ptr.wrapping_add(i * self.row_stride), self.cols) }
    }
}

impl<'a, T: Copy> MatMut<'a, T> {
    /// Reads `data` row by row.
    #[inline(always)]
    pub fn new(data: &'a mut [T], rows: usize, cols: usize) -> Self {
        let MatRef { row_stride, col_stride, .. } = MatRef::new(data, rows, cols);
        let ptr = data.as_mut_ptr().cast_const();
        Self::from_view(MatRef { ptr, rows, cols, row_stride, col_stride, borrow: PhantomData })
    }

    #[inline(always)]
    fn from_view(view: MatRef<'a, T>) -> Self {
        Self { view, borrow: PhantomData }
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.view.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.view.cols
    }

    /// A read-only view.
    #[inline(always)]
    pub fn view(&self) -> MatRef<'_, T> {
        self.view
    }

    /// A shorter borrow, to pass by value and keep `self`.
    #[inline(always)]
    pub fn reborrow(&mut self) -> MatMut<'_, T> {
        MatMut::from_view(self.view)
    }

    /// A rectangular part.
    #[inline(always)]
    pub fn block(&mut self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> MatMut<'_, T> {
        MatMut::from_view(self.view.block(rows, cols))
    }

    /// The rows before `row`, and the rest.
    #[inline(always)]
    pub fn split_rows(self, row: usize) -> (Self, Self) {
        (Self::from_view(self.view.block(..row, ..)), Self::from_view(self.view.block(row.., ..)))
    }

    /// The columns before `col`, and the rest.
    #[inline(always)]
    pub fn split_cols(self, col: usize) -> (Self, Self) {
        (Self::from_view(self.view.block(.., ..col)), Self::from_view(self.view.block(.., col..)))
    }

    /// Row `i`.
    #[inline(always)]
    pub fn row_mut(&mut self, i: usize) -> &mut [T] {
        assert!(i < self.rows(), "a row out of range");
        let start = self.view.ptr.wrapping_add(i * self.view.row_stride).cast_mut();
        // SAFETY: the row is in range, contiguous, and borrowed uniquely through `self`.
        unsafe { std::slice::from_raw_parts_mut(start, self.cols()) }
    }

    /// Sets every element.
    pub fn fill(&mut self, value: T) {
        (0..self.rows()).for_each(|i| self.row_mut(i).fill(value));
    }

    /// Copies a matrix of the same shape, which may be transposed.
    pub fn copy_from(&mut self, source: MatRef<'_, T>) {
        assert_eq!((self.rows(), self.cols()), (source.rows, source.cols), "copy between unequal shapes");
        let (rows, cols) = (source.rows, source.cols);
        if source.col_stride == 1 && source.row_stride == cols && self.view.row_stride == cols {
            // SAFETY: both are `rows * cols` contiguous elements, and `self` is borrowed uniquely.
            return unsafe { self.view.ptr.cast_mut().copy_from_nonoverlapping(source.ptr, rows * cols) };
        }
        if source.has_contiguous_rows() {
            return (0..self.rows()).for_each(|i| self.row_mut(i).copy_from_slice(source.row(i)));
        }
        // A strip of eight source lines stays in the first-level cache, whatever their stride.
        const STRIP: usize = 8;
        let whole = self.cols() / STRIP * STRIP;
        for start in (0..whole).step_by(STRIP) {
            let lines: [&[T]; STRIP] = std::array::from_fn(|j| source.t().row(start + j));
            for i in 0..self.rows() {
                self.row_mut(i)[start..start + STRIP].copy_from_slice(&lines.map(|line| line[i]));
            }
        }
        for j in whole..self.cols() {
            source.t().row(j).iter().enumerate().for_each(|(i, &value)| self[(i, j)] = value);
        }
    }
}

impl<T> Index<(usize, usize)> for MatRef<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &T {
        assert!(i < self.rows && j < self.cols, "an element out of range");
        // SAFETY: the element is in range.
        unsafe { &*self.ptr.add(i * self.row_stride + j * self.col_stride) }
    }
}

impl<T> Index<(usize, usize)> for MatMut<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: (usize, usize)) -> &T {
        &self.view[at]
    }
}

impl<T: Copy> IndexMut<(usize, usize)> for MatMut<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.row_mut(i)[j]
    }
}
