//! A trained signal peptide model.

use std::collections::BTreeSet;

use super::architecture::{Architecture, Layout, MAX_WINDOW};
use super::distil::{Taught, teach};
use super::head::Head;
use super::labels::{Kingdom, Labelled};
use super::language::{Identity, Language};
use super::objective::SignalObjective;
use super::predict::{MIN_RESIDUES, Predictor};
use super::recipe::{Aids, Recipe};
use crate::error::ensure;
use crate::random::{self, Random};
use crate::tensor::Tensor;
use crate::{Error, Progress, Result};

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
    /// What an accurate model's head reads.
    language: Option<Identity>,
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
    pub(super) head: Option<Head>,
}

impl Model {
    /// Trains a model on `records`.
    ///
    /// # Errors
    /// If the records do not hold both peptides and other N-termini, if a language model is needed and not given, or
    /// if `progress` stops the run.
    pub fn train<'a>(
        records: impl IntoIterator<Item = &'a Labelled>,
        recipe: Recipe,
        aids: Aids<'_>,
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
        let settings = Settings { recipe, records: records.len(), window, kingdoms, language: None };
        let (architecture, mut random) = (recipe.architecture, random::seeded(recipe.seed));
        if architecture != Architecture::Accurate && aids.unlabelled.is_empty() {
            return Self::on_residues(settings, &records, &[], &mut random, progress);
        }
        ensure!(architecture.gives_sites(), "a {architecture} model does not learn from unlabelled proteins");
        let language = aids
            .language
            .map(Language::remembering)
            .ok_or_else(|| Error::invalid("this training needs a language model"))?;

        let mut model = Self::on_residues(settings.clone(), &records, &[], &mut random, progress)?;
        let head = Head::train(
            &records,
            &Predictor::screen(&model, Kingdom::Any)?,
            &language,
            recipe,
            &mut random,
            progress,
        )?;
        (model.head, model.settings.language) = (Some(head), Some(language.identity.clone()));
        model.settings.recipe.architecture = Architecture::Accurate;
        if !aids.unlabelled.is_empty() {
            let taught = teach(&model, &language, &records, aids.unlabelled, progress)?;
            model.weights = Self::on_residues(settings, &records, &taught, &mut random, progress)?.weights;
        }
        Ok(if architecture == Architecture::Accurate { model } else { model.into_fast() })
    }

    fn on_residues(
        settings: Settings,
        records: &[&Labelled],
        taught: &[Taught],
        random: &mut Random,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Settings { recipe, window, .. } = settings;
        progress.start(
            if taught.is_empty() { "training" } else { "distilling" },
            (settings.members().count() * recipe.epochs) as u64,
        );
        let train = |member| {
            let layout = settings.layout(member);
            let own =
                records.iter().copied().filter(|record| member == Kingdom::Any || record.kingdom == member);
            SignalObjective { layout: &layout, records: own.collect(), window, states: None, taught }
                .minimise(recipe.training(), random, progress)
        };
        Ok(Self { weights: settings.members().map(train).collect::<Result<_>>()?, settings, head: None })
    }

    /// Of an accurate model, only the screen. Any other stays as it is.
    pub fn into_fast(mut self) -> Self {
        if self.head.take().is_some() {
            (self.settings.language, self.settings.recipe.architecture) = (None, Architecture::Default);
        }
        self
    }

    /// The language model that it needs, if it is an accurate one.
    pub fn language(&self) -> Option<&Identity> {
        self.settings.language.as_ref()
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
        if let Some((head, language)) = self.head.as_ref().zip(self.language()) {
            tensors.insert("head.standardiser", head.standardiser.0.clone());
            for (name, weight) in language.layout(self.window()).network.weight_names().zip(&head.weights) {
                tensors.insert(format!("head.{name}"), weight.clone());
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
        let weights = settings.members().map(take).collect::<Result<_>>()?;
        ensure!(
            settings.language.is_some() == (settings.recipe.architecture == Architecture::Accurate),
            "an accurate model, and no other, names a language model"
        );
        let head = |language: &Identity| {
            let standardiser =
                crate::linalg::Standardiser(tensors.take("head.standardiser", &[2, language.channels()])?);
            Ok::<_, Error>(Head {
                standardiser,
                weights: language.layout(window).network.take_weights(&mut tensors, "head.")?,
            })
        };
        Ok(Self { head: settings.language.as_ref().map(head).transpose()?, weights, settings })
    }
}
