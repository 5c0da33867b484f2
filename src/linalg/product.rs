//! Symmetric rank-k products, in half the work of a general one.

use protlens_kernels::{Epilogue, Isa};

use super::halve;
use crate::tensor::{MatMut, MatRef, Real, Tensor};

/// A diagonal block this small is computed whole.
const SMALLEST: usize = 96;

/// `c += scale·aᵀ·b` on and above the diagonal, for a product known to be symmetric. What `c` holds below
/// the diagonal is undefined afterwards.
pub fn add_gram<T: Real>(mut c: MatMut<'_, T>, scale: T, a: MatRef<'_, T>, b: MatRef<'_, T>) {
    let epilogue = Epilogue::accumulate().scale(scale);
    if c.rows() <= SMALLEST {
        return Isa::active().gemm(a.t(), b, c, epilogue);
    }
    let cut = halve(c.rows());
    Isa::active().gemm(a.block(.., ..cut).t(), b.block(.., cut..), c.block(..cut, cut..), epilogue);
    let (mut top, mut bottom) = c.split_rows(cut);
    rayon::join(
        || add_gram(top.block(.., ..cut), scale, a.block(.., ..cut), b.block(.., ..cut)),
        || add_gram(bottom.block(.., cut..), scale, a.block(.., cut..), b.block(.., cut..)),
    );
}

/// The whole of `aᵀ·b`, for a product known to be symmetric.
pub fn gram<T: Real>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> Tensor<T> {
    let mut c = Tensor::zeros([a.cols(), a.cols()]);
    add_gram(c.matrix_mut(), T::ONE, a, b);
    mirror(c.matrix_mut());
    c
}

/// Copies the upper triangle onto the lower one.
pub fn mirror<T: Real>(mut c: MatMut<'_, T>) {
    if c.rows() <= 32 {
        return (0..c.rows()).for_each(|i| (0..i).for_each(|j| c[(i, j)] = c[(j, i)]));
    }
    let (cut, threaded) = (halve(c.rows()), c.rows() > 256);
    let (top, bottom) = c.split_rows(cut);
    let ((first, above), (mut below, second)) = (top.split_cols(cut), bottom.split_cols(cut));
    let mut corner = || below.copy_from(above.view().t());
    if threaded {
        rayon::join(corner, || rayon::join(|| mirror(first), || mirror(second)));
    } else {
        corner();
        [first, second].into_iter().for_each(mirror);
    }
}
