//! What happens to a product before it is stored.

use std::ops::Range;

use crate::activation::Activation;
use crate::simd::Real;
use crate::view::MatRef;

/// `C = activation(scale·A·B + C + bias + residual)`, with each part optional.
#[derive(Clone, Copy)]
pub struct Epilogue<'a, T> {
    pub(super) scale: T,
    pub(super) restore: Option<Restore<'a, T>>,
    pub(super) accumulate: bool,
    pub(super) bias: Option<&'a [T]>,
    pub(super) residual: Option<MatRef<'a, T>>,
    /// Only `Epilogue<f32>` can set this.
    pub(super) activation: Activation,
}

/// How the sums of an integer product become real numbers.
#[derive(Clone, Copy)]
pub(super) struct Restore<'a, T> {
    /// The factor of each row, and of each column.
    pub(super) rows: &'a [T],
    pub(super) cols: &'a [T],
    /// Elements that may be summed as integers before they could overflow.
    pub(super) run: usize,
}

impl<'a, T: Real> Epilogue<'a, T> {
    /// `C = A·B`. What `C` held is never read.
    pub fn store() -> Self {
        Self {
            scale: T::ONE,
            restore: None,
            accumulate: false,
            bias: None,
            residual: None,
            activation: Activation::Identity,
        }
    }

    /// `C += A·B`.
    pub fn accumulate() -> Self {
        Self { accumulate: true, ..Self::store() }
    }

    /// Multiplies the product by `scale`.
    pub fn scale(self, scale: T) -> Self {
        Self { scale, ..self }
    }

    /// Adds `bias` to every row.
    pub fn bias(self, bias: &'a [T]) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Adds a matrix of `C`'s shape, which must not be transposed.
    pub fn residual(self, residual: MatRef<'a, T>) -> Self {
        Self { residual: Some(residual), ..self }
    }

    pub(super) fn check(&self, rows: usize, cols: usize) {
        assert!(self.bias.is_none_or(|bias| bias.len() == cols), "a bias that is not {cols} wide");
        assert!(
            self.residual.is_none_or(|r| (r.rows(), r.cols()) == (rows, cols) && r.has_contiguous_rows()),
            "a residual that is not a row-major {rows}×{cols} matrix"
        );
    }

    /// The epilogue of one block of `C`.
    #[inline(always)]
    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Self {
            restore: self.restore.map(|all| Restore {
                rows: &all.rows[rows.clone()],
                cols: &all.cols[cols.clone()],
                ..all
            }),
            bias: self.bias.map(|bias| &bias[cols.clone()]),
            residual: self.residual.map(|residual| residual.block(rows, cols)),
            ..self
        }
    }

    /// The epilogue of one of several partial sums over the inner dimension.
    pub(super) fn partial(self, first: bool, last: bool) -> Self {
        let rest = if last { self } else { Self::store().scale(self.scale) };
        Self { accumulate: self.accumulate || !first, ..rest }
    }
}

impl Epilogue<'_, f32> {
    /// Applies `activation` last.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }
}
