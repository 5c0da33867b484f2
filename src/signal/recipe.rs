//! The settings of training.

use super::architecture::Architecture;
use super::language::Language;
use crate::nn::{Optimiser, Schedule, Training};
use crate::protein::Sequence;
use crate::random::DEFAULT_SEED;
use crate::tensor::Precision;

/// How to train a [`Model`](super::Model).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct Recipe {
    /// The network.
    pub architecture: Architecture,
    /// Passes over the records.
    pub epochs: usize,
    /// The same seed gives the same model, on one instruction set.
    pub seed: u64,
}

/// What training may use beside its records.
#[derive(Clone, Copy, Default)]
pub struct Aids<'a> {
    /// The language model, which [`Architecture::Accurate`] and `unlabelled` need.
    pub language: Option<&'a Language>,
    /// Proteins of any kingdom. An accurate model labels them, and the fast network learns from it.
    pub unlabelled: &'a [&'a Sequence],
}

impl Recipe {
    /// The usual settings for `architecture`.
    pub fn new(architecture: Architecture) -> Self {
        let epochs = if architecture == Architecture::DeepSig { 20 } else { 50 };
        Self { architecture, epochs, seed: DEFAULT_SEED }
    }

    /// For a network on residues.
    pub(super) fn training(&self) -> Training {
        Training {
            epochs: self.epochs,
            batch: 32,
            shard: 8,
            optimiser: Optimiser::ADAMW,
            rate: 7e-3,
            schedule: Schedule::Cosine { warmup: 0.1 },
            decay: 0.15,
            clip: 1.0,
            precision: Precision::F32,
        }
    }

    /// For one on a language model's states, which has less to learn.
    pub(super) fn head_training(&self) -> Training {
        Training {
            epochs: self.epochs.div_ceil(3),
            shard: 16,
            rate: 2e-3,
            precision: Precision::Fast,
            ..self.training()
        }
    }
}
