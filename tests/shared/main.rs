//! Checks on the real data in `../shared/data`, which is not part of the project. `.ci/run` runs them with
//! `cargo test --release --test shared -- --ignored --nocapture`.

#[path = "../common/mod.rs"]
mod common;
mod embed;
mod signal;

use std::path::{Path, PathBuf};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}
