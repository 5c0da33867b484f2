//! The library on models and embeddings in files.

#[path = "../common/mod.rs"]
mod common;
mod embedders;
mod embedding_files;
mod relevance;
mod store;

use protlens::Silent;
use protlens::embed::{Embedder, Settings};
use protlens::io::checkpoint::Checkpoint;

/// One of the tiny models in `fixtures/embedders`.
fn tiny(model: &str, settings: Settings) -> Embedder {
    let path = common::fixture("embedders").join(model);
    Checkpoint::open(path.to_str().unwrap(), &Silent).unwrap().load(settings).unwrap()
}
