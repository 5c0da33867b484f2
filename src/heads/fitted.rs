//! A head of any kind, once it is fitted.

use super::{Inputs, Linear, Neighbours, Neural, Targets};
use crate::Result;
use crate::tensor::Tensor;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fitted {
    Linear(Linear),
    Neighbours(Neighbours),
    Neural(Neural),
}

impl Fitted {
    /// `targets` are those that it was fitted on.
    pub(crate) fn scores(&self, inputs: &Inputs, targets: &Targets) -> Result<Tensor> {
        match self {
            Self::Linear(linear) => Ok(linear.scores(&inputs.rows)),
            Self::Neighbours(neighbours) => Ok(neighbours.scores(&inputs.rows, targets)),
            Self::Neural(neural) => neural.scores(inputs),
        }
    }
}
