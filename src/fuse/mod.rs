//! Meta-embeddings: one vector for each protein from several (Dimlioglu, Bakirtas and McMinn).
//!
//! ```
//! use protlens::Silent;
//! use protlens::fuse::{Fusion, Method, Recipe};
//! use protlens::linalg::{InMemory, Rows};
//! use protlens::random::seeded;
//! use protlens::tensor::Tensor;
//!
//! let [a, b] = [8, 12].map(|width| Tensor::uniform([100, width], 1.0, &mut seeded(width as u64)));
//! let mut sources = InMemory::new([a.matrix(), b.matrix()])?;
//! let mut rows = Rows::new(&mut sources, &Silent);
//! let fusion = Fusion::fit(&mut rows, Recipe { dim: Some(5), ..Recipe::new(Method::Svd) })?;
//! assert_eq!(fusion.apply(&mut rows)?.shape(), [100, 5]);
//! # Ok::<(), protlens::Error>(())
//! ```

mod average;
mod fusion;
mod one_to_n;

pub use fusion::{DEFAULT_DIM, Fusion, Method, Recipe};
