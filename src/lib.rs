//! Protein sequences to predictions, with the residues that drove them.
//!
//! ```
//! # #[cfg(feature = "models")] {
//! use protlens::protein::Sequence;
//! use protlens::signal::{Class, Kingdom, Model, Predictor};
//!
//! let ompa: Sequence = "MKKTAIAIAVALAGFATVAQAAPKDNTWYTGAKLGWSQYHDTGFINNNGPTHENQLGAGAFGGYQVNPYV".parse()?;
//! let predictor = Predictor::new(&Model::built_in(), Kingdom::Any)?;
//! let call = predictor.predict(&[ompa])?[0].expect("long enough for a call");
//! assert_eq!((call.class, call.site.map(|site| site.position)), (Class::Sp, Some(21)));
//! # }
//! # Ok::<(), protlens::Error>(())
//! ```
//!
//! Work runs on the current [rayon] thread pool, and no result depends on its size. Only [`io`] touches
//! files; it needs the `models` or `files` feature. `docs/architecture.md` maps the other modules.

#![forbid(unsafe_code)]

pub mod autodiff;
mod checkpoints;
pub mod dependence;
pub mod embed;
mod error;
pub mod fuse;
pub mod heads;
pub mod ids;
#[cfg(feature = "models")]
pub mod io;
pub mod linalg;
pub mod metrics;
mod names;
pub mod nn;
pub mod pipeline;
mod progress;
pub mod protein;
pub mod random;
pub mod relevance;
pub mod report;
mod shard;
pub mod signal;
pub mod tensor;

pub use checkpoints::Checkpoints;
pub use error::{Error, Result};
pub use progress::{Progress, Silent};
pub use protlens_kernels as kernels;
pub use shard::{Selection, Shard};
