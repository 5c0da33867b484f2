//! A trained model, and its predictions.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use rayon::prelude::*;

use super::data::Features;
use super::evaluation::Figures;
use super::preparation::Preparation;
use super::split::Holdout;
use crate::Result;
use crate::fuse::Fusion;
use crate::heads::{Fitted, Head, Inputs, Neighbours, Shape, Targets, probabilities};
use crate::linalg::Source;
use crate::tensor::Tensor;

/// How well a model should do on new proteins.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct Estimate {
    /// Which proteins that is known from.
    pub holdout: Holdout,
    /// How it did on them.
    pub figures: Figures,
    /// How many of them, or of their groups, were in the training set too.
    pub seen_in_training: usize,
}

impl Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, on {}", self.figures, self.holdout.meaning())?;
        match self.seen_in_training {
            0 => Ok(()),
            seen => write!(
                f,
                "; but {seen} of those share a sequence, id or group with a training protein, which flatters it"
            ),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Settings {
    pub(super) sources: Vec<Source>,
    pub(super) head: Head,
    pub(super) penalty: Option<f32>,
    pub(super) shape: Option<Shape>,
    pub(super) classes: Vec<String>,
    pub(super) sharpness: f32,
    pub(super) usual_similarity: f32,
    /// Of the training proteins.
    pub(super) ids: Vec<String>,
    pub(super) fingerprints: BTreeSet<u64>,
    pub(super) targets: Targets,
    pub(super) estimate: Option<Estimate>,
    pub(super) label_name: String,
    pub(super) locations: Vec<String>,
}

/// A fusion and a head, fitted on labelled proteins.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(super) settings: Settings,
    pub(super) preparation: Preparation,
    pub(super) head: Fitted,
    pub(super) neighbours: Neighbours,
}

/// What a model says of one protein.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer<'a> {
    /// The likeliest classes with their calibrated probabilities, likeliest first.
    Classes(Vec<(&'a str, f32)>),
    /// A number.
    Number(f32),
}

/// An [`Answer`], and how far to trust it.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction<'a> {
    /// The answer.
    pub answer: Answer<'a>,
    /// The id of the most similar training protein.
    pub nearest: &'a str,
    /// The cosine of their standardised features.
    pub similarity: f32,
    /// Whether that is lower than for 95% of held-out proteins. The protein may then be of no known class.
    pub is_unusual: bool,
}

impl Model {
    /// The sources that it needs, in order.
    pub fn sources(&self) -> &[Source] {
        &self.settings.sources
    }

    /// The classes; none for a regression.
    pub fn classes(&self) -> &[String] {
        &self.settings.classes
    }

    /// Its head, and that head's penalty if it has one.
    pub fn head(&self) -> (Head, Option<f32>) {
        (self.settings.head, self.settings.penalty)
    }

    /// The sizes of its head, if that is a neural one.
    pub fn shape(&self) -> Option<&Shape> {
        self.settings.shape.as_ref()
    }

    /// Its fusion. A head that reads residues does not use it, but the search for the nearest protein does.
    pub fn fusion(&self) -> &Fusion {
        &self.preparation.fusion
    }

    /// The ids of its training proteins.
    pub fn training_ids(&self) -> &[String] {
        &self.settings.ids
    }

    /// How well it should do.
    pub fn estimate(&self) -> Option<Estimate> {
        self.settings.estimate
    }

    /// For each of its first sources, which embedders compute, where that embedder is found. The other sources come
    /// from files.
    pub fn locations(&self) -> &[String] {
        &self.settings.locations
    }

    /// The field that held its labels.
    pub fn label_name(&self) -> &str {
        &self.settings.label_name
    }

    /// Records [`Model::label_name`] and [`Model::locations`], given the location of each source that was `computed`.
    pub fn with_context(mut self, label_name: String, computed: &[(Source, String)]) -> Self {
        let location =
            |source: &Source| computed.iter().find(|own| own.0 == *source).map(|own| own.1.clone());
        (self.settings.label_name, self.settings.locations) =
            (label_name, self.sources().iter().map_while(location).collect());
        self
    }

    /// A prediction for each protein that has every source, with up to `top` classes.
    ///
    /// # Errors
    /// If the sources are not those that it was trained on.
    pub fn predict(&self, features: &Features, top: usize) -> Result<Vec<Option<Prediction<'_>>>> {
        let (Settings { usual_similarity, ids, .. }, (inputs, scores)) =
            (&self.settings, self.scores(features)?);
        let rows =
            self.answers(&scores, top).into_iter().zip(self.neighbours.nearest(&inputs.rows)).enumerate();
        let predict = |(row, (answer, (nearest, similarity))): (usize, (_, (usize, f32)))| {
            let is_unusual = similarity < *usual_similarity;
            features.has(row).then(|| Prediction { answer, nearest: &ids[nearest], similarity, is_unusual })
        };
        Ok(rows.map(predict).collect())
    }

    /// Each row's number, or its `top` classes.
    pub(super) fn answers(&self, scores: &Tensor, top: usize) -> Vec<Answer<'_>> {
        let Settings { classes, sharpness, targets, .. } = &self.settings;
        let answer = |scores: &[f32]| {
            let Targets::Classes { .. } = targets else { return Answer::Number(scores[0]) };
            let (chances, count) = (probabilities(scores, *sharpness), top.clamp(1, classes.len()));
            let (mut ranked, likelier) = (Vec::from_iter(0..classes.len()), |&a: &usize, &b: &usize| {
                chances[b].total_cmp(&chances[a]).then(a.cmp(&b))
            });
            ranked.select_nth_unstable_by(count - 1, likelier);
            ranked[..count].sort_unstable_by(likelier);
            Answer::Classes(
                ranked[..count].iter().map(|&class| (classes[class].as_str(), chances[class])).collect(),
            )
        };
        scores.par_chunks(targets.width()).map(answer).collect()
    }

    /// What the head reads, and what it gives.
    pub(super) fn scores(&self, features: &Features) -> Result<(Inputs, Tensor)> {
        Source::check_all(&features.sources, self.sources())?;
        let inputs = self.preparation.apply(features)?;
        let scores = self.head.scores(&inputs, &self.settings.targets)?;
        Ok((inputs, scores))
    }
}

#[cfg(feature = "models")]
impl crate::tensor::Parts for Model {
    const KIND: &str = "pipeline";
    type Settings = (Settings, <Fusion as crate::tensor::Parts>::Settings);

    fn to_parts(&self) -> (Self::Settings, crate::tensor::NamedTensors) {
        let (fusion, mut tensors) = self.fusion().to_parts();
        tensors.insert("standardiser", self.preparation.standardiser.0.clone());
        tensors.insert("centre", self.preparation.centre.clone());
        tensors.insert("neighbours", Tensor::clone(&self.neighbours.0));
        match &self.head {
            Fitted::Linear(linear) => tensors.insert("linear", linear.0.clone()),
            Fitted::Neighbours(_) => {}
            Fitted::Neural(neural) => neural.put(&mut tensors),
        }
        ((self.settings.clone(), fusion), tensors)
    }

    fn from_parts(
        (settings, fusion): Self::Settings,
        mut tensors: crate::tensor::NamedTensors,
    ) -> Result<Self> {
        let (count, width) = (settings.ids.len(), settings.targets.width());
        let labels_fit = match &settings.targets {
            Targets::Classes { labels, count } => {
                *count == settings.classes.len() && labels.iter().all(|label| label < count)
            }
            Targets::Numbers(_) => true,
        };
        crate::error::ensure!(
            count > 0 && settings.targets.count() == count && labels_fit,
            "its labels do not fit its training proteins"
        );
        let dim = fusion.dim;
        let standardiser = crate::linalg::Standardiser(tensors.take("standardiser", &[2, dim])?);
        let centre = tensors.take(
            "centre",
            &[settings.sources.iter().fold(0, |sum: usize, source| sum.saturating_add(source.width))],
        )?;
        let neighbours = Neighbours(tensors.take("neighbours", &[count, dim])?.into());
        let head = match (settings.head, settings.shape.clone()) {
            (Head::Logistic, _) => {
                Fitted::Linear(crate::heads::Linear(tensors.take("linear", &[dim + 1, width])?))
            }
            (Head::Neighbours, _) => Fitted::Neighbours(neighbours.clone()),
            (head, shape) => {
                let inputs = if head.reads_residues() {
                    settings.sources.iter().map(|source| source.width).collect()
                } else {
                    vec![dim]
                };
                let shape = shape
                    .filter(|shape| (shape.head, &shape.inputs, shape.outputs) == (head, &inputs, width));
                let shape = shape
                    .ok_or_else(|| crate::Error::invalid("its head does not fit its sources and labels"))?;
                Fitted::Neural(crate::heads::Neural::take(shape, &mut tensors)?)
            }
        };
        let fusion = Fusion::from_parts(fusion, tensors)?;
        fusion.check(&settings.sources)?;
        Ok(Self { settings, preparation: Preparation { fusion, standardiser, centre }, head, neighbours })
    }
}
