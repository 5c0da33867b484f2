//! Classifiers and regressors on standardised features.
//!
//! Each gives *scores*: a logit for each class, or one number.

mod basis;
mod calibration;
mod lbfgs;
mod linear;
mod neighbours;
mod standardiser;

pub use calibration::{Calibration, probabilities};
pub use linear::{Linear, LinearProblem};
pub use neighbours::Neighbours;
pub use standardiser::Standardiser;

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
