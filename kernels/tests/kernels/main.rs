//! Every kernel against a plain version in `f64`, on every instruction set that this machine has.
//! Outputs start as NaN, so that a value left unwritten, or read when it should not be, shows.

mod conv;
mod elementwise;
mod gemm;
mod inference;
mod symmetric;
mod training;

use proptest::test_runner::{Config, RngSeed};
use protlens_kernels::{Isa, Real};
use rand::{RngExt, SeedableRng};

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Values spread evenly over -1..1.
fn random<T: Real>(len: usize, seed: u64) -> Vec<T> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    (0..len).map(|_| T::from_f64(random.random_range(-1.0..1.0))).collect()
}

#[track_caller]
fn assert_close<T: Real>(isa: Isa, actual: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (i, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual.into() - expected).abs() <= tolerance, "{isa}, value {i}: {actual:?} ≠ {expected}");
    }
}

#[test]
fn detection_ends_in_portable_and_obeys_the_environment() {
    let available = Isa::available();
    assert_eq!(available.last().map(|isa| isa.name()), Some("portable"));
    let wanted = std::env::var("PROTLENS_ISA").unwrap_or_else(|_| available[0].name().into());
    assert_eq!(Isa::active().name(), wanted);
    // Set by whoever runs these tests on an emulated processor, and so knows what it has.
    if let Ok(expected) = std::env::var("EXPECTED_ISA") {
        assert_eq!(available[0].name(), expected);
    }
}
