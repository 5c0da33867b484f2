//! The one tensor type, its views, and the named tensors that make up a model.

mod named;
mod packed;

use std::ops::{Deref, DerefMut};

pub use named::NamedTensors;
#[cfg(feature = "models")]
pub(crate) use named::Parts;
pub(crate) use packed::NARROW;
pub(crate) use packed::PackedWeights;
pub use packed::Precision;
use protlens_kernels::{Buffer, Epilogue, Isa};
pub use protlens_kernels::{MatMut, MatRef, Real};
use rand::RngExt;
use rayon::prelude::*;

use crate::random::Random;

/// A row-major array. It dereferences to its values.
///
/// As a matrix, its columns are its last dimension and its rows all the others.
/// Mismatched shapes are a fault in the calling code, and panic.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor<T: Real = f32> {
    shape: Vec<usize>,
    values: Buffer<T>,
}

impl<T: Real> Tensor<T> {
    /// All zeros.
    pub fn zeros(shape: impl Into<Vec<usize>>) -> Self {
        let shape = shape.into();
        Self { values: Buffer::zeroed(shape.iter().product()), shape }
    }

    /// Arbitrary values, for a caller that overwrites them all.
    pub(crate) fn scratch(shape: impl Into<Vec<usize>>) -> Self {
        let shape = shape.into();
        Self { values: Buffer::scratch(shape.iter().product()), shape }
    }

    /// A copy of `values`.
    pub fn from_slice(shape: impl Into<Vec<usize>>, values: &[T]) -> Self {
        Self { shape: vec![values.len()], values: values.into() }.reshape(shape)
    }

    /// `value(i)` at each flat index `i`, in order.
    pub fn from_fn(shape: impl Into<Vec<usize>>, mut value: impl FnMut(usize) -> T) -> Self {
        let mut tensor = Self::scratch(shape);
        tensor.iter_mut().enumerate().for_each(|(i, slot)| *slot = value(i));
        tensor
    }

    /// A copy of a matrix, which may be transposed.
    pub fn from_matrix(matrix: MatRef<'_, T>) -> Self {
        let mut tensor = Self::scratch([matrix.rows(), matrix.cols()]);
        tensor.matrix_mut().copy_from(matrix);
        tensor
    }

    /// A matrix with ones on its diagonal.
    pub fn identity(rows: usize, cols: usize) -> Self {
        let mut matrix = Self::zeros([rows, cols]);
        (0..rows.min(cols)).for_each(|i| matrix.row_mut(i)[i] = T::ONE);
        matrix
    }

    /// Tensors of equal width, one below another, as a matrix.
    pub fn stack(parts: &[Self]) -> Self {
        let cols = parts.first().map_or(0, Self::cols);
        let mut stacked = Self::scratch([parts.iter().map(Self::rows).sum(), cols]);
        let mut rest: &mut [T] = &mut stacked;
        for part in parts {
            assert_eq!(part.cols(), cols, "stacking tensors of unequal widths");
            rest.split_off_mut(..part.len()).expect("the rows were counted").copy_from_slice(part);
        }
        stacked
    }

    /// Tensors of one shape, with their columns one after another.
    pub fn side_by_side(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let (mut shape, cols) = (parts[0].shape.clone(), parts[0].cols());
        *shape.last_mut().expect("a scalar has no columns") *= parts.len();
        let mut joined = Self::scratch(shape);
        for (i, part) in parts.iter().enumerate() {
            joined.matrix_mut().block(.., i * cols..(i + 1) * cols).copy_from(part.matrix());
        }
        joined
    }

    /// Undoes [`Tensor::side_by_side`], for `count` parts of this `shape`.
    pub(crate) fn parts(&self, count: usize, shape: &[usize]) -> impl Iterator<Item = Self> {
        let cols = shape.last().copied().unwrap_or(1);
        let all = MatRef::new(self, self.len() / (count * cols), count * cols);
        (0..count).map(move |i| Self::from_matrix(all.block(.., i * cols..(i + 1) * cols)).reshape(shape))
    }

    /// `epilogue(a·b)`, for an epilogue that does not accumulate.
    pub fn product(a: MatRef<'_, T>, b: MatRef<'_, T>, epilogue: Epilogue<'_, T>) -> Self {
        let mut c = Self::scratch([a.rows(), b.cols()]);
        Isa::active().gemm(a, b, c.matrix_mut(), epilogue);
        c
    }

    /// Values drawn evenly from `-bound..bound`.
    pub fn uniform(shape: impl Into<Vec<usize>>, bound: f32, random: &mut Random) -> Self {
        Self::from_fn(shape, |_| T::from((2.0 * random.random::<f32>() - 1.0) * bound))
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The product of every dimension but the last.
    pub fn rows(&self) -> usize {
        self.shape.iter().rev().skip(1).product()
    }

    /// The last dimension.
    pub fn cols(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    /// The same values in another shape.
    pub fn reshape(self, shape: impl Into<Vec<usize>>) -> Self {
        let shape = shape.into();
        assert_eq!(shape.iter().product::<usize>(), self.len(), "reshaping {:?} to {shape:?}", self.shape);
        Self { shape, ..self }
    }

    /// Row `i`.
    pub fn row(&self, i: usize) -> &[T] {
        &self[i * self.cols()..][..self.cols()]
    }

    /// Row `i`, to write.
    pub fn row_mut(&mut self, i: usize) -> &mut [T] {
        let cols = self.cols();
        &mut self[i * cols..][..cols]
    }

    /// A matrix of these `rows`.
    pub(crate) fn select_rows(&self, rows: &[usize]) -> Self {
        let mut picked = Self::scratch([rows.len(), self.cols()]);
        let tasks =
            picked.par_chunks_mut(self.cols().max(1)).zip(rows).with_min_len(rows_per_task(self.cols()));
        tasks.for_each(|(out, &row)| out.copy_from_slice(self.row(row)));
        picked
    }

    /// A view as a matrix.
    pub fn matrix(&self) -> MatRef<'_, T> {
        MatRef::new(self, self.rows(), self.cols())
    }

    /// A view as a matrix, to write.
    pub fn matrix_mut(&mut self) -> MatMut<'_, T> {
        let (rows, cols) = (self.rows(), self.cols());
        MatMut::new(self, rows, cols)
    }

    /// `function` of each value.
    pub fn map<U: Real>(&self, function: impl Fn(T) -> U) -> Tensor<U> {
        let mut out = Tensor::scratch(self.shape());
        Isa::active().zip(&mut out, [self], |out, [x]| *out = function(x));
        out
    }

    /// Adds a tensor of the same size.
    pub fn add(&mut self, other: &Self) {
        add(self, other);
    }
}

/// Copies a matrix, on all threads if it is large. Most of the time goes to the pages that are touched first.
pub(crate) fn copy<T: Real>(from: MatRef<'_, T>, mut to: MatMut<'_, T>) {
    if from.rows() < 4 * rows_per_task(from.cols()) {
        return to.copy_from(from);
    }
    let cut = from.rows() / 2;
    let (top, bottom) = to.split_rows(cut);
    rayon::join(|| copy(from.block(..cut, ..), top), || copy(from.block(cut.., ..), bottom));
}

/// Enough rows of this width to repay a task.
pub(crate) fn rows_per_task(width: usize) -> usize {
    (32_768 / width.max(1)).max(1)
}

/// `sum += term`, element by element.
pub(crate) fn add<T: Real>(sum: &mut [T], term: &[T]) {
    Isa::active().zip(sum, [term], |sum, [term]| *sum += term);
}

/// `y += factor·x`.
pub(crate) fn add_scaled<T: Real>(y: &mut [T], factor: T, x: &[T]) {
    Isa::active().zip(y, [x], |y, [x]| *y += factor * x);
}

/// Whether no value is NaN or infinite.
pub(crate) fn is_finite(values: &[f32]) -> bool {
    // Only a sum that overflows needs a second look.
    Isa::active().sum(values).is_finite() || values.iter().all(|value| value.is_finite())
}

/// `Σ aᵢ·bᵢ` in `f64`.
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    Isa::active().dot(a, b)
}

impl<T: Real> Deref for Tensor<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T: Real> DerefMut for Tensor<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}
