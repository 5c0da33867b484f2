//! Symmetric rank-k products, in half the work of a general one.

use protlens_kernels::{Epilogue, Isa};

use super::halve;
use crate::tensor::{MatMut, MatRef, Real, Tensor};

/// A diagonal block this small is computed whole.
const SMALLEST: usize = 96;

/// `c += scale·aᵀ·b` on and above the diagonal, for a product known to be symmetric. What `c` holds below
/// the diagonal is undefined afterwards.
pub fn add_gram<T: Real>(c: MatMut<'_, T>, scale: T, a: MatRef<'_, T>, b: MatRef<'_, T>) {
    add_gram_on(rayon::current_num_threads(), c, scale, a, b);
}

/// [`add_gram`] as a task that has about this share of the `threads`.
pub(super) fn add_gram_on<T: Real>(
    threads: usize,
    c: MatMut<'_, T>,
    scale: T,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
) {
    let epilogue = Epilogue::accumulate().scale(scale);
    if c.rows() <= SMALLEST {
        return multiply_on(threads, a.t(), b, c, epilogue);
    }
    let cut = halve(c.rows());
    let (top, mut bottom) = c.split_rows(cut);
    let ((corner, beside), quarter) = (top.split_cols(cut), threads.div_ceil(4));
    let diagonal = || {
        rayon::join(
            || add_gram_on(quarter, corner, scale, a.block(.., ..cut), b.block(.., ..cut)),
            || add_gram_on(quarter, bottom.block(.., cut..), scale, a.block(.., cut..), b.block(.., cut..)),
        )
    };
    rayon::join(
        || multiply_on(threads.div_ceil(2), a.block(.., ..cut).t(), b.block(.., cut..), beside, epilogue),
        diagonal,
    );
}

/// A product that is shared out only if threads would otherwise idle, since each share packs an operand again.
pub(super) fn multiply_on<T: Real>(
    threads: usize,
    a: MatRef<'_, T>,
    b: MatRef<'_, T>,
    c: MatMut<'_, T>,
    epilogue: Epilogue<'_, T>,
) {
    if threads > 1 {
        Isa::active().gemm(a, b, c, epilogue)
    } else {
        Isa::active().gemm_serial(a, b, c, epilogue)
    }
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
