//! Signal peptides: their models, and how those are trained and scored.
//!
//! A [`Model`] holds weights. A [`Predictor`] is one made ready for a kingdom, and gives a [`Call`] for
//! each protein; [`Predictor::explainer`] adds the relevance of each residue.

mod architecture;
mod crossval;
mod labels;
mod model;
mod objective;
mod predict;
mod score;

pub use architecture::Architecture;
pub use crossval::{Fold, Protocol, cross_validate};
pub use labels::{Class, Kingdom, Labelled};
pub use model::{Model, Recipe};
pub use predict::{Call, Explainer, MIN_RESIDUES, Predictor, Site};
pub use score::{Figures, GroupScore, Scores};
