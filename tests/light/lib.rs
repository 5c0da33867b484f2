//! Uses protlens with none of its features.

use protlens::Silent;
use protlens::fuse::{Fusion, Method, Recipe};
use protlens::linalg::{InMemory, Rows};
use protlens::tensor::Tensor;

/// The leading direction of two embeddings of the same proteins.
///
/// # Errors
/// If they have different numbers of rows.
pub fn leading_direction(a: &Tensor, b: &Tensor) -> protlens::Result<Tensor> {
    let mut sources = InMemory::new([a.matrix(), b.matrix()])?;
    let mut rows = Rows::new(&mut sources, &Silent);
    Fusion::fit(&mut rows, Recipe { dim: Some(1), ..Recipe::new(Method::Svd) })?.apply(&mut rows)
}

#[test]
fn equal_rows_share_a_unit_vector_equally() {
    let rows = Tensor::from_fn([4, 3], |i| (i % 3) as f32);
    assert!(leading_direction(&rows, &rows).unwrap().iter().all(|x| (x.abs() - 0.5).abs() < 1e-5));
}
