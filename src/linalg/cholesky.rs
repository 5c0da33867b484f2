//! Cholesky factorisation, plain and rank-revealing.

use super::{add_gram, add_scaled, halve, triangular};
use crate::random::seeded;
use crate::tensor::{self, MatMut, Real, Tensor};

/// `A = RᵀR`, with `R` upper triangular.
#[derive(Clone, Debug)]
pub struct Cholesky(Tensor<f64>);

/// A matrix has no Cholesky factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotPositiveDefinite {
    /// The first row whose pivot was not positive, counted from 0.
    pub pivot: usize,
}

impl std::fmt::Display for NotPositiveDefinite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the matrix is not positive definite at row {}", self.pivot)
    }
}

impl std::error::Error for NotPositiveDefinite {}

impl Cholesky {
    /// Factorises `a` in its own memory.
    ///
    /// # Errors
    /// If it is not positive definite to working precision.
    pub fn new(mut a: Tensor<f64>) -> Result<Self, NotPositiveDefinite> {
        factorise(a.matrix_mut()).map_err(|pivot| NotPositiveDefinite { pivot })?;
        (0..a.rows()).for_each(|i| a.row_mut(i)[..i].fill(0.0));
        Ok(Self(a))
    }

    /// `R`.
    pub fn factor(&self) -> &Tensor<f64> {
        &self.0
    }

    /// `ln det A`.
    pub fn log_determinant(&self) -> f64 {
        (0..self.0.rows()).map(|i| 2.0 * self.0.row(i)[i].ln()).sum()
    }

    /// `b ← R⁻ᵀ·b`. Rows whose Gram matrix is `A` come out orthonormal.
    pub(crate) fn whiten<T: Real>(&self, b: MatMut<'_, T>) {
        triangular::solve_transposed(self.0.map(T::from_f64).matrix(), b);
    }

    /// `x ← A⁻¹·x`.
    pub fn solve(&self, x: &mut [f64]) {
        triangular::solve_both(self.0.matrix(), x);
    }

    /// An estimate of `A`'s least eigenvalue by inverse iteration: never too low, and close where that
    /// eigenvalue stands apart.
    pub fn least_eigenvalue(&self) -> f64 {
        let (mut x, mut growth) = (Tensor::<f64>::uniform([self.0.rows()], 1.0, &mut seeded(0)), 0.0);
        for _ in 0..3 {
            let norm = tensor::dot(&x, &x).sqrt();
            x.iter_mut().for_each(|x| *x /= norm);
            self.solve(&mut x);
            growth = tensor::dot(&x, &x).sqrt();
        }
        1.0 / growth
    }
}

/// Returns the row of a pivot that is not positive.
fn factorise(mut a: MatMut<'_, f64>) -> Result<(), usize> {
    if a.rows() > 16 {
        let cut = halve(a.rows());
        let (top, mut bottom) = a.split_rows(cut);
        let (mut corner, mut right) = top.split_cols(cut);
        factorise(corner.reborrow())?;
        triangular::solve_transposed(corner.view(), right.reborrow());
        add_gram(bottom.block(.., cut..), -1.0, right.view(), right.view());
        return factorise(bottom.block(.., cut..)).map_err(|pivot| cut + pivot);
    }
    for i in 0..a.rows() {
        let (done, mut rest) = a.reborrow().split_rows(i);
        let row = &mut rest.row_mut(0)[i..];
        (0..i).for_each(|k| add_scaled(row, -done[(k, i)], &done.view().row(k)[i..]));
        let pivot = Some(row[0]).filter(|&pivot| pivot > 0.0).ok_or(i)?.sqrt();
        row.iter_mut().for_each(|x| *x /= pivot);
    }
    Ok(())
}

/// The largest set of independent rows of a positive semidefinite matrix, found by taking the largest pivot
/// at each step.
#[derive(Clone, Debug, PartialEq)]
pub struct PivotedCholesky {
    /// Those rows, in the order in which they were taken. Their number is the rank.
    pub rows: Vec<usize>,
    /// `ln det` of the matrix that they and their columns make.
    pub log_determinant: f64,
}

impl PivotedCholesky {
    /// Stops when no pivot is above `tolerance`.
    pub fn new(mut a: Tensor<f64>, tolerance: f64) -> Self {
        // Nothing is swapped: a factor row keeps the original order, with zeros where rows are already taken.
        const PANEL: usize = 64;
        let n = a.rows();
        let mut pivots: Vec<f64> = (0..n).map(|i| a.row(i)[i]).collect();
        let (mut found, mut panel) =
            (Self { rows: Vec::new(), log_determinant: 0.0 }, Tensor::zeros([PANEL, n]));
        while let Some(p) =
            (0..n).rev().max_by(|&i, &j| pivots[i].total_cmp(&pivots[j])).filter(|&p| pivots[p] > tolerance)
        {
            let (pivot, filled) = (pivots[p], found.rows.len() % PANEL);
            let (done, row) = panel.split_at_mut(filled * n);
            let (row, whole) = (&mut row[..n], a.matrix());
            row.iter_mut().enumerate().for_each(|(j, x)| *x = whole[(p.min(j), p.max(j))]);
            done.chunks(n).for_each(|earlier| add_scaled(row, -earlier[p], earlier));
            pivots[p] = f64::NEG_INFINITY;
            for (x, left) in row.iter_mut().zip(&mut pivots) {
                *x = if left.is_finite() { *x / pivot.sqrt() } else { 0.0 };
                *left -= *x * *x;
            }
            found.rows.push(p);
            found.log_determinant += pivot.ln();
            if filled + 1 == PANEL {
                add_gram(a.matrix_mut(), -1.0, panel.matrix(), panel.matrix());
            }
        }
        found
    }
}
