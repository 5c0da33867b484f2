//! Linear algebra, fusion, dependence and heads against NumPy and its kin (`fixtures/make_numerics.py`).

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod dependence;
mod fuse;
mod heads;
mod linalg;
mod neural;
mod pipeline;

use common::noise;
use protlens::Silent;
use protlens::linalg::{InMemory, Rows, multiply};
use protlens::tensor::Tensor;

/// The script's three sources.
fn sources() -> [Tensor; 3] {
    [5, 9, 7].map(|width| {
        let mut source = multiply(noise(12_000, 3, 1).matrix(), noise(3, width, width).matrix());
        source.add(&noise(12_000, width, 10 + width));
        source.map(|x| (x + 1.0) as f32)
    })
}

fn expected(key: &str) -> Vec<f64> {
    common::parse(&common::fixture_json("numerics.json")["sources"][key])
}

fn with_rows<T>(sources: &[Tensor], job: impl FnOnce(Rows<'_>) -> T) -> T {
    job(Rows::new(&mut InMemory::new(sources.iter().map(Tensor::matrix)).unwrap(), &Silent))
}

#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (i, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "value {i}: {actual} ≠ {expected}");
    }
}

#[track_caller]
fn assert_orthonormal(rows: &Tensor<f64>, tolerance: f64) {
    assert_near(
        &multiply(rows.matrix(), rows.matrix().t()),
        &Tensor::identity(rows.rows(), rows.rows()),
        tolerance,
    );
}
