//! The truncated SVD of a tall matrix, from its Gram matrix and so from one pass over its rows.

use super::{Eigen, Moments, Products, Rows};
use crate::Result;
use crate::random::Random;

/// A squared singular value below this share of the largest is rounding noise of `f32` rows.
const RANK_TOLERANCE: f64 = 1e-11;

/// The right half of `X = U·Σ·Vᵀ`, not centred.
#[derive(Clone, Debug, PartialEq)]
pub struct Svd {
    /// `Σ²`, and the rows of `Vᵀ`. There are fewer than were asked for if the rank is lower.
    pub gram: Eigen,
    /// The number of rows of `X`.
    pub count: usize,
}

impl Svd {
    /// The first `rank` singular vectors: randomized where that is well below the width, and else exact.
    ///
    /// The randomized route starts from `f32` products. If the values that it finds are too small for those
    /// to resolve, the exact one follows, with a second pass.
    ///
    /// # Errors
    /// Those of [`Moments::gather`].
    pub fn new(rows: &mut Rows<'_>, rank: usize, random: &mut Random) -> Result<Self> {
        let (width, rank) = (rows.width(), rank.min(rows.width()));
        if rank > 0 && 2 * Eigen::subspace(rank) <= width {
            let moments = Moments::gather(rows, Products::F32)?;
            let (count, spread) =
                (moments.count, (0..width).map(|i| moments.scatter.row(i)[i]).fold(0.0, f64::max));
            let gram = Eigen::randomized(&moments.into_gram(), rank, random)?;
            // Whitening divides the products' error, 3e-8 of `spread`, by the last value.
            if gram.values[rank - 1] > (1e-4 * spread).max(1e-7 * gram.values[0]) {
                return Ok(Self { gram, count });
            }
        }
        let moments = Moments::gather(rows, Products::F64)?;
        let count = moments.count;
        Ok(Self { gram: Eigen::new(moments.into_gram())?.truncate(rank).above(RANK_TOLERANCE), count })
    }
}
