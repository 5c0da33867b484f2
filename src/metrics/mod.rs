//! Measures of classifiers and regressions, and the functions behind p-values.

mod classes;
mod numbers;
mod paired;
mod reliability;
pub mod special;

pub use classes::{ClassCounts, Confusions, wilson_interval};
pub use numbers::{rmse, spearman};
pub use paired::{holm, mcnemar_p_value, paired_p_value};
pub use reliability::{Bin, Reliability};

/// `part / whole`; zero where the whole is.
pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}
