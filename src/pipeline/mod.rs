//! From labelled embeddings to a fitted model with an honest estimate of its accuracy.
//!
//! ```text
//! sources ─► fuse ─► standardise ─► head ─► calibrate ─► label
//! ```
//!
//! Everything in that line is fitted inside each split. `io::dataset` reads the labels and finds the embeddings.

mod compare;
mod data;
mod evaluation;
mod explain;
mod grid;
mod model;
mod predictions;
mod preparation;
mod search;
mod seen;
mod split;
mod study;
mod train;
mod trial;

pub use compare::{Comparison, Outcome, Score};
pub use data::{Data, Example, Features, Part, Task};
pub use evaluation::{Evaluation, Figures};
pub use explain::{Attribution, Explainer, Method};
pub use grid::{Cell, Grid, Subsets};
pub use model::{Answer, Estimate, Model, Prediction};
pub use search::Recipe;
pub use split::Holdout;
