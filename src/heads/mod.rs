//! Classifiers and regressors on standardised features, or on residues.
//!
//! Each gives *scores*: a logit for each class, or one number.

mod basis;
mod calibration;
mod curvature;
mod design;
mod explain;
mod fitted;
mod lbfgs;
mod linear;
mod logistic;
mod neighbours;
mod neural;
mod residues;
mod ridge;
mod shape;

pub use calibration::{Calibration, probabilities};
pub use design::Design;
pub(crate) use explain::{HeadExplainer, Reasons};
pub(crate) use fitted::Fitted;
pub use linear::{Linear, LinearProblem};
pub use neighbours::Neighbours;
pub use neural::Neural;
pub use residues::{Inputs, ResidueStore, Residues};
pub use shape::Shape;

use crate::names::named_enum;

named_enum! {
    /// A kind of head.
    #[derive(Default)]
    pub enum Head as "a head" {
        /// Multinomial logistic regression, or ridge regression for numbers
        #[default]
        Logistic = "logistic" | "ridge",
        /// The labels of the most similar training proteins
        Neighbours = "neighbours" | "neighbors",
        /// Two hidden layers
        Mlp = "mlp",
        /// A learned mix of a deep network's layers, and then an MLP
        Attention = "attention",
        /// Attention among the features, and then an MLP
        Transformer = "transformer",
        /// Dynamic meta-embeddings: a learned mix of the sources along the protein, and then a BiLSTM
        Dme = "dme",
        /// The same, with a mix that depends on the residues around
        Cdme = "cdme",
    }
}

impl Head {
    /// Whether it is a [`Neural`] one.
    pub fn is_neural(self) -> bool {
        !matches!(self, Self::Logistic | Self::Neighbours)
    }

    /// Whether it reads each residue's embeddings, and so is its own fusion.
    pub fn reads_residues(self) -> bool {
        matches!(self, Self::Dme | Self::Cdme)
    }
}

/// What each protein should be predicted as.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub enum Targets {
    /// A class for each.
    Classes {
        /// The classes, counted from 0.
        labels: Vec<usize>,
        /// How many there are. Some may have no member.
        count: usize,
    },
    /// A number for each.
    Numbers(Vec<f64>),
}

impl Targets {
    /// The number of proteins.
    pub fn count(&self) -> usize {
        match self {
            Self::Classes { labels, .. } => labels.len(),
            Self::Numbers(numbers) => numbers.len(),
        }
    }

    /// The scores that a head gives each protein.
    pub fn width(&self) -> usize {
        if let Self::Classes { count, .. } = self { *count } else { 1 }
    }

    /// Whether any protein is of `class`.
    pub(crate) fn has_class(&self, class: usize) -> bool {
        matches!(self, Self::Classes { labels, .. } if labels.contains(&class))
    }

    /// A hash of them.
    pub(crate) fn key(&self) -> u64 {
        crate::checkpoints::key(format!("{self:?}"))
    }

    /// Those of `rows`.
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Classes { labels, count } => {
                Self::Classes { labels: rows.iter().map(|&i| labels[i]).collect(), count: *count }
            }
            Self::Numbers(numbers) => Self::Numbers(rows.iter().map(|&i| numbers[i]).collect()),
        }
    }
}

/// The logit of a class that had no training member. It is finite, so that it can be saved and scaled.
const IMPOSSIBLE: f32 = -1e4;

/// The first class with the highest of `scores`.
pub(crate) fn likeliest(scores: &[f32]) -> usize {
    (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}
