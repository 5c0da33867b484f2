//! Labelled proteins in users' files, and the embeddings that a model needs of them.

mod external;
mod featuriser;
mod labels;
mod records;

pub use featuriser::{Featuriser, Wanted};
pub use labels::{Columns, Labels};
