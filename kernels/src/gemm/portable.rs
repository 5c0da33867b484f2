//! Products where we have no vectors of our own.

use super::Product;
use crate::activation::Activation;
use crate::simd::{Portable, Real};

/// The signature of `matrixmultiply`'s products: `m, k, n, α, A, B, β, C`, each matrix with its strides.
#[rustfmt::skip]
pub(super) type Gemm<T> = unsafe fn(
    usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize,
);

pub(super) fn run<T: Real>(Product { a, b, mut c, epilogue, .. }: Product<'_, T>) {
    let (rows, cols, width) = (c.rows(), c.cols(), a.matrix.cols());
    if cols == 0 {
        return;
    }
    // Summed apart from `c`, because `matrixmultiply` rounds `α·AB + β·C` differently at a matrix's edge.
    let mut sums = crate::Buffer::<T>::zeroed(rows * cols);
    let b = b.whole();
    for tap in 0..a.taps {
        let (a, b) = (a.tap(tap), b.block(tap * width..(tap + 1) * width, ..));
        // SAFETY: `Product::new` checked the shapes, the views vouch for their strides, and `sums` is ours.
        #[rustfmt::skip]
        unsafe {
            T::PORTABLE(
                rows, width, cols,
                T::ONE, a.ptr, a.row_stride as isize, a.col_stride as isize,
                b.ptr, b.row_stride as isize, b.col_stride as isize,
                T::ONE, sums.as_mut_ptr(), cols as isize, 1,
            )
        };
    }
    for (i, sums) in sums.chunks_exact_mut(cols).enumerate() {
        sums.iter_mut().for_each(|sum| *sum = *sum * epilogue.scale);
        let row = c.row_mut(i);
        let terms =
            [epilogue.accumulate.then_some(&*row), epilogue.bias, epilogue.residual.map(|r| r.row(i))];
        for term in terms.into_iter().flatten() {
            sums.iter_mut().zip(term).for_each(|(sum, &term)| *sum += term);
        }
        row.copy_from_slice(sums);
        if epilogue.activation != Activation::Identity {
            epilogue.activation.apply(Portable, bytemuck::cast_slice_mut(row));
        }
    }
}
