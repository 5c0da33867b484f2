//! Householder reflections, applied a block at a time so that the work is in products.
//!
//! A reflector is a row `v` with `‖v‖² = 2`, or zero, and stands for `H = I - vᵀv`. For a block `V` of them,
//! `H₁·H₂·… = I - Yᵀ·V`, where `Y = U⁻ᵀ·V` and `U` is the upper triangle of `V·Vᵀ` with ones on its diagonal.

use protlens_kernels::{Epilogue, Isa};

use super::{multiply, triangular};
use crate::tensor::{self, MatMut, MatRef, Real, Tensor};

/// Reflectors in a block.
pub(super) const BLOCK: usize = 48;

/// Turns `x` into the reflector that takes it to `(β, 0, 0, …)`, and returns `β`.
pub(super) fn make<T: Real>(x: &mut [T]) -> f64 {
    let norm = tensor::dot(x, x).sqrt();
    if norm < T::LEAST_NORM {
        x.fill(T::ZERO);
        return 0.0;
    }
    let beta = -norm.copysign(x[0].into());
    let first = x[0].into() - beta;
    x[0] = T::from_f64(first);
    let scale = T::from_f64(1.0 / (norm * first.abs()).sqrt());
    x.iter_mut().for_each(|x| *x = *x * scale);
    beta
}

fn companion<T: Real>(v: MatRef<'_, T>) -> Tensor<T> {
    let (mut u, mut y) = (multiply(v, v.t()), Tensor::from_matrix(v));
    (0..u.rows()).for_each(|i| u.row_mut(i)[i] = T::ONE);
    triangular::solve_transposed(u.matrix(), y.matrix_mut());
    y
}

/// `x -= x·aᵀ·b`.
fn subtract<T: Real>(x: MatMut<'_, T>, a: MatRef<'_, T>, b: MatRef<'_, T>) {
    let shares = multiply(x.view(), a.t());
    Isa::active().gemm(shares.matrix(), b, x, Epilogue::accumulate().scale(-T::ONE));
}

/// Reflects each row of `x` by the rows of `v`, first to last.
pub(super) fn apply<T: Real>(v: MatRef<'_, T>, x: MatMut<'_, T>) {
    subtract(x, companion(v).matrix(), v);
}

/// Multiplies `x`, which starts as rows of the identity, into those rows of `Qᵀ = …·H₂·H₁`.
/// Reflector `i` must be zero before column `i`.
pub(super) fn accumulate<T: Real>(v: MatRef<'_, T>, mut x: MatMut<'_, T>) {
    // Twice the usual block, since no panel has to be factorised here.
    for first in (0..v.rows()).step_by(2 * BLOCK).rev() {
        let block = v.block(first..v.rows().min(first + 2 * BLOCK), first..);
        subtract(x.block(first.., first..), block, companion(block).matrix());
    }
}
