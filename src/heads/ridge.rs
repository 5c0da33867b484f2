//! Ridge regression by its normal equations, `(XᵀX + α·I)·w = Xᵀy`.
//!
//! With fewer proteins than features, `w = Xᵀ·(XXᵀ + α·I)⁻¹·y` is the smaller problem.

use protlens_kernels::{Epilogue, Isa};

use crate::Result;
use crate::error::ensure;
use crate::linalg::{Cholesky, gram, multiply};
use crate::tensor::{self, Tensor};

pub(super) struct Ridge {
    gram: Tensor,
    /// `Xᵀy`, or `y`, for a centred `y`.
    right: Tensor,
    mean: f64,
    /// `X`, in the second form.
    wide: Option<Tensor>,
}

impl Ridge {
    pub(super) fn new(x: &Tensor, numbers: &[f64]) -> Result<Self> {
        let (rows, mean) = (x.matrix(), numbers.iter().sum::<f64>() / numbers.len() as f64);
        let y = Tensor::from_fn([1, numbers.len()], |i| (numbers[i] - mean) as f32);
        let ridge = match x.rows() >= x.cols() {
            true => {
                let mut right = Tensor::scratch([x.cols(), 1]);
                Isa::active().gemm_narrow(rows.t(), y.matrix().t(), right.matrix_mut(), Epilogue::store());
                Self { gram: gram(rows, rows), right: right.reshape([1, x.cols()]), mean, wide: None }
            }
            false => Self { gram: gram(rows.t(), rows.t()), right: y, mean, wide: Some(x.clone()) },
        };
        ensure!(tensor::is_finite(&ridge.gram), "the features hold NaN or infinity");
        Ok(ridge)
    }

    /// A column of the slopes, and then the intercept.
    pub(super) fn solve(&self, penalty: f32) -> Tensor {
        let factorise = |penalty: f64| {
            let mut matrix = self.gram.map(f64::from);
            (0..matrix.rows()).for_each(|i| matrix.row_mut(i)[i] += penalty);
            Cholesky::new(matrix).ok()
        };
        // A penalty under the rounding noise of dependent features leaves no factor, and is raised until it does.
        let mut penalties =
            std::iter::successors(Some(f64::from(penalty)), |penalty| Some(10.0 * penalty.max(1e-6)));
        let mut solution = self.right.map(f64::from);
        penalties.find_map(factorise).expect("a finite matrix has a factor in the end").solve(&mut solution);
        let solution = solution.map(|x| x as f32);
        let slopes = self.wide.as_ref().map(|x| multiply(solution.matrix(), x.matrix())).unwrap_or(solution);
        Tensor::from_slice([slopes.len() + 1, 1], &[&slopes[..], &[self.mean as f32]].concat())
    }
}
