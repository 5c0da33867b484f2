//! Linear algebra on our own products. No result depends on the thread count.
//!
//! Matrices are row-major, so triangular factors are *upper* ones and sets of vectors are *rows*. Of a
//! symmetric argument, only the upper triangle is read. This is for dense problems a few thousand wide.

mod cholesky;
mod eigen;
mod moments;
mod product;
mod qr;
mod randomized;
mod reflectors;
mod sources;
mod standardiser;
mod svd;
mod triangular;

pub use cholesky::{Cholesky, NotPositiveDefinite, PivotedCholesky};
pub use eigen::Eigen;
pub use moments::{Moments, Products};
pub use product::{add_gram, gram, mirror};
pub use qr::Qr;
pub(crate) use sources::columns;
pub use sources::{InMemory, Origin, Rows, Source, Sources};
pub use standardiser::Standardiser;
pub use svd::Svd;

use protlens_kernels::Epilogue;

use crate::tensor::{MatRef, Real, Tensor, add_scaled};

/// `a·b`.
pub fn multiply<T: Real>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> Tensor<T> {
    Tensor::product(a, b, Epilogue::store())
}

/// Where a recursion cuts `len`: near the middle, on a register tile's edge where it can.
fn halve(len: usize) -> usize {
    (len / 2).next_multiple_of(if len >= 128 { 64 } else { 8 })
}
