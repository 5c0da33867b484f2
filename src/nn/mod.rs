//! Networks, optimisers, and the one training loop.
//!
//! A [`Network`] is described once, as a list of layers. Training, inference ([`Frozen`]) and relevance
//! ([`Explainer`]) are three walks over that list.

mod frozen;
mod layer;
mod network;
mod optimiser;
mod propagate;
mod run;
mod schedule;
mod training;

pub use frozen::{Activations, Explainer, Explanation, Frozen};
pub use network::{Input, Network, Node};
pub use optimiser::Optimiser;
pub use protlens_kernels::{Conv, Lookup, Pooling};
pub use schedule::Schedule;
pub use training::{Objective, Training};
