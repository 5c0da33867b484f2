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
        // With fewer rows than features, the rows' own Gram matrix is the smaller problem.
        let (is_tall, rows) = (x.rows() >= x.cols(), x.matrix());
        let tall = if is_tall { rows } else { rows.t() };
        let eigen = Eigen::new(gram(tall, tall).map(f64::from))?.above(TOLERANCE);
        let axes = if is_tall {
            eigen.vectors.map(|x| x as f32)
        } else {
            multiply(eigen.whitening().map(|x| x as f32).matrix(), rows)
        };
        Ok(Self { axes, squares: eigen.values.iter().map(|&value| value as f32).collect() })
    }
}
