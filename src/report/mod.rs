//! Reports: each is one HTML file with inline SVG, which needs no network.
//!
//! Everything here builds text in memory. A report shows a bounded part of what it is given, and says what it left out.

mod classifier;
mod colours;
mod comparison;
mod explanations;
mod markup;
mod page;
mod plots;
mod sequences;
mod signal;

pub use classifier::evaluation;
pub use comparison::{comparison, information};
pub use explanations::ExplanationReport;
pub use signal::SignalReport;
