//! A trained signal peptide model.

use std::collections::BTreeSet;

use super::architecture::{Architecture, Layout, MAX_WINDOW};
use super::labels::{Kingdom, Labelled};
use super::objective::SignalObjective;
use super::predict::MIN_RESIDUES;
use crate::error::ensure;
use crate::nn::{Optimiser, Schedule, Training};
use crate::random::{self, DEFAULT_SEED};
use crate::tensor::{Precision, Tensor};
use crate::{Progress, Result};

/// How to train a [`Model`].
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

impl Recipe {
    /// The usual settings for `architecture`.
    pub fn new(architecture: Architecture) -> Self {
        let epochs = match architecture {
            Architecture::Default => 50,
            Architecture::DeepSig => 20,
        };
        Self { architecture, epochs, seed: DEFAULT_SEED }
    }

    fn training(&self) -> Training {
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
}

/// Everything about a model but its weights.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Settings {
    recipe: Recipe,
    /// The number of training records.
    records: usize,
    /// Residues read from the N-terminus: as many as a quarter of the training records had.
    window: usize,
    /// The kingdoms that the training records came from.
    kingdoms: BTreeSet<Kingdom>,
}

impl Settings {
    /// The kingdom of each network. The first, [`Kingdom::Any`], serves those without their own.
    fn members(&self) -> impl Iterator<Item = Kingdom> {
        let specialists = self.recipe.architecture.specialists().iter().copied();
        [Kingdom::Any].into_iter().chain(specialists.filter(|kingdom| self.kingdoms.contains(kingdom)))
    }

    fn layout(&self, member: Kingdom) -> Layout {
        self.recipe.architecture.layout(member, self.window)
    }
}

/// A trained signal peptide model. Make a [`Predictor`](super::Predictor) from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    settings: Settings,
    /// The weights of each of the settings' members.
    weights: Vec<Vec<Tensor>>,
}

impl Model {
    /// Trains a model on `records`.
    ///
    /// # Errors
    /// If the records do not hold both peptides and other N-termini, or if `progress` stops the run.
    pub fn train<'a>(
        records: impl IntoIterator<Item = &'a Labelled>,
        recipe: Recipe,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let records: Vec<&Labelled> = records.into_iter().collect();
        let peptides = records.iter().filter(|record| record.class().is_peptide()).count();
        ensure!(
            0 < peptides && peptides < records.len(),
            "training needs records with and without a signal peptide, but {peptides} of {} have one",
            records.len()
        );
        ensure!(recipe.epochs > 0, "training needs at least one epoch");
        let mut lengths: Vec<usize> = records.iter().map(|record| record.sequence().len()).collect();
        let window = (*lengths.select_nth_unstable(records.len() * 3 / 4).1).min(MAX_WINDOW);
        ensure!(window >= MIN_RESIDUES, "training needs records of at least {MIN_RESIDUES} residues");
        let kingdoms = records.iter().map(|record| record.kingdom).collect();
        let settings = Settings { recipe, records: records.len(), window, kingdoms };

        progress.start("training", (settings.members().count() * recipe.epochs) as u64);
        let mut random = random::seeded(recipe.seed);
        let train = |member| {
            let layout = settings.layout(member);
            let own =
                records.iter().copied().filter(|record| member == Kingdom::Any || record.kingdom == member);
            let objective = SignalObjective { layout: &layout, records: own.collect(), window };
            let mut weights = layout.network.initialise(&mut random);
            recipe.training().run(&mut weights, &objective, &mut random, progress)?;
            // Deep Taylor explains a logit's positive part, and training lets all of them drift below zero.
            layout.network.centre(layout.outputs.class_logits, &mut weights);
            Ok(weights)
        };
        Ok(Self { weights: settings.members().map(train).collect::<Result<_>>()?, settings })
    }

    /// Its kind of network.
    pub fn architecture(&self) -> Architecture {
        self.settings.recipe.architecture
    }

    /// How many residues of a protein it reads: as many as a quarter of its training records had.
    pub fn window(&self) -> usize {
        self.settings.window
    }

    /// Whether it can predict for `kingdom`: [`Kingdom::Any`], or one that it was trained on.
    pub fn knows(&self, kingdom: Kingdom) -> bool {
        kingdom == Kingdom::Any || self.settings.kingdoms.contains(&kingdom)
    }

    /// The network that serves `kingdom`, and its weights.
    pub(super) fn member(&self, kingdom: Kingdom) -> (Layout, &[Tensor]) {
        let (i, member) =
            self.settings.members().enumerate().find(|&(_, m)| m == kingdom).unwrap_or((0, Kingdom::Any));
        (self.settings.layout(member), &self.weights[i])
    }
}

#[cfg(feature = "models")]
impl crate::tensor::Parts for Model {
    const KIND: &str = "signal";
    type Settings = Settings;

    fn to_parts(&self) -> (Settings, crate::tensor::NamedTensors) {
        let mut tensors = crate::tensor::NamedTensors::default();
        for (member, weights) in self.settings.members().zip(&self.weights) {
            for (name, weight) in self.settings.layout(member).network.weight_names().zip(weights) {
                tensors.insert(format!("{member}.{name}"), weight.clone());
            }
        }
        (self.settings.clone(), tensors)
    }

    fn from_parts(settings: Settings, mut tensors: crate::tensor::NamedTensors) -> Result<Self> {
        let window = settings.window;
        ensure!(
            (MIN_RESIDUES..=MAX_WINDOW).contains(&window),
            "a window of {window} residues is out of range"
        );
        let take = |member| settings.layout(member).network.take_weights(&mut tensors, &format!("{member}."));
        Ok(Self { weights: settings.members().map(take).collect::<Result<_>>()?, settings })
    }
}
