//! The truncated SVD of a tall matrix, from its Gram matrix and so from one pass over its rows.

use super::{Eigen, Moments, Products, Rows, gram, multiply, randomized};
use crate::Result;
use crate::random::Random;
use crate::tensor::Tensor;

/// A squared singular value below this share of the largest is rounding noise of `f32` rows.
const RANK_TOLERANCE: f64 = 1e-11;

/// The right half of `X = U·Σ·Vᵀ`, not centred.
#[derive(Clone, Debug, PartialEq)]
pub struct Svd {
    /// `Σ²`, and the rows of `Vᵀ`. There are fewer than were asked for if the rank is lower.
    pub gram: Eigen,
}

impl Svd {
    /// The first `rank` singular vectors: randomized where that is well below the width and the rows are many, and
    /// else exact.
    ///
    /// The randomized route works in 16-bit integers and `f32`. Its vectors are orthogonal to about 1e-3, though the
    /// columns of `X·V` are so to working precision. If the values that it finds are too small for it to resolve, the
    /// exact one follows, with a second pass.
    ///
    /// # Errors
    /// Those of [`Moments::gather`].
    pub fn new(rows: &mut Rows<'_>, rank: usize, random: &mut Random) -> Result<Self> {
        let (width, rank) = (rows.width(), rank.min(rows.width()));
        if 2 * rows.count() <= width {
            return Self::of_few(rows, rank);
        }
        if rank > 0
            && 2 * randomized::subspace(rank) <= width
            && let Some(gram) = randomized::leading(Moments::gather(rows, Products::I16)?, rank, random)?
        {
            return Ok(Self { gram });
        }
        let moments = Moments::gather(rows, Products::F64)?;
        Ok(Self { gram: Eigen::new(moments.into_gram())?.truncate(rank).above(RANK_TOLERANCE) })
    }

    /// From the rows' products with each other: `XXᵀ = U·Σ²·Uᵀ`, and then `Vᵀ = Σ⁻¹·Uᵀ·X`.
    fn of_few(rows: &mut Rows<'_>, rank: usize) -> Result<Self> {
        let (width, mut chunks) = (rows.width(), Vec::new());
        Moments::check_width(width)?;
        rows.for_each_chunk(|chunk| {
            chunks.push(Tensor::from_fn([chunk.len() / width, width], |i| f64::from(chunk[i])));
            Ok(())
        })?;
        let x = Tensor::stack(&chunks);
        let small = Eigen::new(gram(x.matrix().t(), x.matrix().t()))?.truncate(rank).above(RANK_TOLERANCE);
        Ok(Self {
            gram: Eigen { vectors: multiply(small.whitening().matrix(), x.matrix()), values: small.values },
        })
    }
}
