//! Signal peptides: their models, and how those are trained and scored.
//!
//! A [`Model`] holds weights. A [`Predictor`] is one made ready for a kingdom, and gives a [`Call`] for
//! each protein; [`Predictor::explainer`] adds the relevance of each residue.

mod architecture;
mod call;
mod crossval;
mod distil;
mod example;
mod explain;
mod head;
mod labels;
mod language;
mod model;
mod objective;
mod predict;
mod recipe;
mod regions;
mod score;

pub use architecture::Architecture;
pub use call::{Call, Site};
pub use crossval::{Fold, Protocol, cross_validate};
pub use explain::Explainer;
pub use labels::{Class, Kingdom, Labelled};
pub use language::{Identity, Language};
pub use model::Model;
pub use predict::{MIN_RESIDUES, Predictor};
pub use recipe::{Aids, Recipe};
pub use regions::Regions;
pub use score::{Figures, GroupScore, Scores};
