//! Gradients, whole or still as two factors.

use std::sync::Arc;

use protlens_kernels::{Epilogue, Isa};

use super::{Tape, Var};
use crate::tensor::{NARROW, Precision, Tensor};

/// Up to this many columns would not repay transposing `x`.
const FEW: usize = 32;

/// The gradient of one value.
#[derive(Clone, Debug)]
pub enum Gradient {
    /// In that value's shape.
    Whole(Tensor),
    /// `xᵀ·dy`, for the weights of a dense layer. An optimiser can use it without ever storing the product.
    Product {
        /// The layer's input.
        x: Arc<Tensor>,
        /// The gradient of its output.
        dy: Tensor,
        /// How to multiply them.
        precision: Precision,
    },
}

impl Gradient {
    /// Its values.
    pub fn into_tensor(self) -> Tensor {
        match self {
            Self::Whole(tensor) => tensor,
            Self::Product { x, dy, precision } => {
                let mut product = Tensor::scratch([1, x.cols(), dy.cols()]);
                precision.multiply(x.matrix().t(), dy.matrix(), product.matrix_mut(), Epilogue::store());
                product
            }
        }
    }

    /// Adds it to a tensor of its size.
    pub(crate) fn add_to(&self, sum: &mut Tensor) {
        match self {
            Self::Whole(tensor) => sum.add(tensor),
            Self::Product { x, dy, .. } if dy.cols() <= NARROW => {
                Isa::active().gemm_narrow(
                    x.matrix().t(),
                    dy.matrix(),
                    sum.matrix_mut(),
                    Epilogue::accumulate(),
                );
            }
            // As `(dyᵀ·x)ᵀ`.
            Self::Product { x, dy, .. } if dy.cols() <= FEW && x.cols() > FEW => {
                let transposed = Tensor::product(dy.matrix().t(), x.matrix(), Epilogue::store());
                sum.add(&Tensor::from_matrix(transposed.matrix().t()));
            }
            Self::Product { x, dy, precision } => {
                precision.multiply(x.matrix().t(), dy.matrix(), sum.matrix_mut(), Epilogue::accumulate());
            }
        }
    }
}

impl From<Tensor> for Gradient {
    fn from(tensor: Tensor) -> Self {
        Self::Whole(tensor)
    }
}

/// What has reached each value of a tape so far.
pub(super) struct Gradients(Vec<Option<Gradient>>);

impl Gradients {
    pub(super) fn new(values: usize) -> Self {
        Self(vec![None; values])
    }

    pub(super) fn take(&mut self, var: Var) -> Option<Gradient> {
        self.0[var.0].take()
    }

    pub(super) fn add(&mut self, var: Var, gradient: impl Into<Gradient>) {
        let mut gradient = gradient.into();
        if let Some(mut sum) = self.take(var).map(Gradient::into_tensor) {
            gradient.add_to(&mut sum);
            gradient = sum.into();
        }
        self.0[var.0] = Some(gradient);
    }

    /// The running sum, for a kernel to add to.
    pub(super) fn sum(&mut self, tape: &Tape<'_>, var: Var) -> &mut Tensor {
        let sum = self.take(var).map_or_else(|| Tensor::zeros(tape[var].shape()), Gradient::into_tensor);
        let Gradient::Whole(sum) = self.0[var.0].insert(sum.into()) else {
            unreachable!("it was just made whole")
        };
        sum
    }
}
