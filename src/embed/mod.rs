//! Protein language models: ESM-2, TAPE BERT, UniRep and SeqVec, behind one [`Embedder`].
//!
//! This module works on weights in memory. `io::checkpoint` finds and opens the files that they come in.

mod architecture;
mod bert;
mod collect;
mod embedder;
mod esm;
mod model;
mod recurrent;
mod seqvec;
mod trace;
mod transformer;
mod unirep;
mod windows;

pub use architecture::Architecture;
pub use embedder::{Embedder, Layers, MAX_RESIDUES, NUMERICS_VERSION, Settings};
pub use model::Weights;
pub use seqvec::SeqVecShape;
pub use trace::Trace;
pub use transformer::TransformerShape;
pub use unirep::UniRepShape;
