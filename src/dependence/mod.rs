//! What embeddings share: mutual information, correlations, angles, and how normal they look.
//!
//! ```
//! use protlens::Silent;
//! use protlens::dependence::Dependence;
//! use protlens::linalg::{InMemory, Rows};
//! use protlens::random::seeded;
//! use protlens::tensor::Tensor;
//!
//! let [a, b] = [20, 30].map(|width| Tensor::uniform([500, width], 1.0, &mut seeded(width as u64)));
//! let mut sources = InMemory::new([a.matrix(), b.matrix()])?;
//! let pair = Dependence::measure(&mut Rows::new(&mut sources, &Silent), None)?.pairs[0];
//! assert!(pair.bits > 0.7 && pair.corrected_bits().abs() < 0.2);
//! # Ok::<(), protlens::Error>(())
//! ```

mod angles;
mod correlation;
mod information;
mod normality;

pub use angles::{Angles, angles};
pub use correlation::{Correlations, FeatureCorrelations};
pub use information::{Dependence, Pair};
pub use normality::{Normality, Shape, normality};

use crate::linalg::Moments;

/// Every `(a, b)` with `a < b < count`.
fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (a + 1..count).map(move |b| (a, b)))
}

/// The root of each feature's scatter; `None` for one that varies no more than its rounding to `f32`.
fn spreads(Moments { count, mean, scatter }: &Moments) -> Vec<Option<f64>> {
    let spread = |(i, mean): (usize, &f64)| {
        Some(scatter.row(i)[i].sqrt()).filter(|&spread| spread > 3e-7 * mean.abs() * (*count as f64).sqrt())
    };
    mean.iter().enumerate().map(spread).collect()
}
