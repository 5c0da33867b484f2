//! Helpers that the integration tests share.
#![allow(dead_code)] // Each test binary uses a part.

use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

pub(crate) fn fixture_json(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

pub(crate) fn parse<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

/// The settings of a seeded property test.
pub(crate) fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub(crate) fn with_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

#[track_caller]
pub(crate) fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (i, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "value {i}: {actual} ≠ {expected}");
    }
}

#[cfg(feature = "files")]
pub(crate) fn proteins(path: PathBuf) -> Vec<protlens::protein::Protein> {
    protlens::io::fasta::Reader::open([path]).unwrap().collect::<Result<_, _>>().unwrap()
}

/// `‖actual - expected‖ / ‖expected‖`.
pub(crate) fn relative_error(actual: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(actual.len(), expected.len());
    let distance: f32 = actual.iter().zip(expected).map(|(a, e)| (a - e).powi(2)).sum();
    (distance / expected.iter().map(|e| e * e).sum::<f32>()).sqrt()
}

/// Every id and embedding in a file. Where it has no ids, they are empty.
#[cfg(feature = "files")]
pub(crate) fn embeddings(path: PathBuf) -> Vec<(String, protlens::tensor::Tensor)> {
    let file = protlens::io::embeddings::EmbeddingFile::open(path).unwrap();
    (0..file.len())
        .map(|i| (file.ids().map_or(String::new(), |ids| ids[i].clone()), file.read(i).unwrap()))
        .collect()
}

/// The layers of one embedding, side by side.
pub(crate) fn embed(embedder: &protlens::embed::Embedder, sequence: &str) -> protlens::tensor::Tensor {
    let mut embeddings = embedder.embed(&[sequence.parse().unwrap()], &protlens::Silent).unwrap();
    protlens::tensor::Tensor::side_by_side(embeddings.remove(0))
}

/// The `noise` of the scripts in `fixtures`.
pub(crate) fn noise(rows: usize, cols: usize, seed: usize) -> protlens::tensor::Tensor<f64> {
    let mix = |x: u32| (x ^ (x >> 15)).wrapping_mul(0x2C1B_3C6D);
    protlens::tensor::Tensor::from_fn([rows, cols], |i| {
        f64::from(mix(mix((i + seed * 1_000_003) as u32)) >> 16) / 65536.0 - 0.5
    })
}
