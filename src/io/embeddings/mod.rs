//! Files of embeddings, ours and other tools': HDF5, npz, npy, TSV and CSV.
//!
//! `docs/formats.md` gives each layout.

mod columns;
mod file;
mod flat;
mod hdf5;
mod job;
mod join;
mod npy;
mod npz;
mod shards;
mod table;
mod writer;

pub use file::EmbeddingFile;
pub use job::{Summary, embed_files};
pub use join::Joined;
use serde::{Deserialize, Serialize};
pub use writer::{Contents, EmbeddingWriter, Format};

use crate::Shard;
use crate::tensor::Precision;

/// What made the embeddings in a file of ours. Its columns are those of each layer in turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The embedder, as it was named.
    pub embedder: String,
    /// Its layers, counted from 1.
    pub layers: Vec<usize>,
    /// Its arithmetic.
    pub precision: Precision,
    /// The hash of its weights. A table does not record it.
    pub weights: Option<String>,
    /// The length at which proteins were cut. A table does not record it.
    pub max_length: Option<usize>,
    /// The part of the input that was embedded. A table does not record it.
    #[serde(default)]
    pub shard: Shard,
}

impl Provenance {
    fn to_json(&self) -> String {
        serde_json::to_string(self).expect("plain fields always serialise")
    }

    /// `None` for another tool's text.
    fn from_json(text: &[u8]) -> Option<Self> {
        serde_json::from_slice(text).ok()
    }
}
