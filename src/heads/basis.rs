//! Centred features in the basis of their principal axes. An L2 penalty is the same in any orthonormal basis,
//! and in this one a linear model's curvature is nearly diagonal.

use crate::Result;
use crate::linalg::{Eigen, gram, multiply};
use crate::tensor::Tensor;

/// Axes with less than this share of the largest variance are rounding noise.
const TOLERANCE: f64 = 1e-7;

pub(super) struct Basis {
    /// One unit row for each axis: no more than there are proteins or features.
    pub(super) axes: Tensor,
    /// The sum of squares along each.
    pub(super) squares: Vec<f32>,
}

impl Basis {
    pub(super) fn new(x: &Tensor) -> Result<Self> {
        let (rows, squares) =
            (x.matrix(), |values: &[f64]| values.iter().map(|&value| value as f32).collect());
        if x.rows() >= x.cols() {
            let eigen = Eigen::new(gram(rows, rows))?.above(TOLERANCE);
            return Ok(Self { squares: squares(&eigen.values), axes: eigen.vectors });
        }
        // The rows' own Gram matrix is the smaller problem. Its faint axes are divided by their values, which needs `f64`.
        let eigen = Eigen::new(gram(rows.t(), rows.t()).map(f64::from))?.above(TOLERANCE);
        Ok(Self {
            squares: squares(&eigen.values),
            axes: multiply(eigen.whitening().map(|x| x as f32).matrix(), rows),
        })
    }
}
