//! A model's predictions beside the truth.

use std::fmt::{self, Display};

use super::data::{Example, Features};
use super::model::{Answer, Model};
use super::seen::seen_among;
use crate::Result;
use crate::ids::Tally;
use crate::metrics::{Confusions, Reliability, rmse, share, spearman, wilson_interval};

/// The accuracy of some predictions.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub enum Figures {
    /// Of classes.
    Classes {
        /// Proteins.
        count: usize,
        /// The share that were right.
        accuracy: f64,
        /// Its 95% interval, which takes the proteins as independent.
        interval: (f64, f64),
        /// The share whose class was among the five likeliest.
        top5: f64,
        /// The mean F1 of the classes that occurred or were predicted.
        macro_f1: f64,
        /// The Matthews correlation.
        mcc: f64,
    },
    /// Of numbers.
    Numbers {
        /// Proteins.
        count: usize,
        /// The rank correlation.
        spearman: f64,
        /// The root of the mean squared error.
        rmse: f64,
    },
}

impl Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Classes { count, accuracy, interval: (low, high), mcc, .. } => {
                write!(f, "accuracy {accuracy:.3} (95%: {low:.3} to {high:.3}), MCC {mcc:.3}, n = {count}")
            }
            Self::Numbers { count, spearman, rmse } => {
                write!(f, "Spearman {spearman:.3}, RMSE {rmse:.3}, n = {count}")
            }
        }
    }
}

/// Gathers predictions of labelled proteins.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// Each truth and its prediction.
    classes: Vec<(String, String)>,
    numbers: Vec<(f64, f64)>,
    in_top5: usize,
    /// Proteins that were in the training set, by sequence or, where either lacks one, by id.
    pub seen_in_training: Tally,
    /// Proteins of a class that the model does not know. They count as wrong.
    pub unknown_class: Tally,
    /// How often the likeliest class was right, by its confidence.
    pub reliability: Reliability,
}

impl Evaluation {
    /// Predicts `examples`, whose rows `features` holds. One without an embedding is passed over.
    ///
    /// # Errors
    /// Those of [`Model::predict`], or if a regression's label is not a number.
    pub fn add<'a>(
        &mut self,
        model: &Model,
        examples: impl IntoIterator<Item = &'a Example>,
        features: &Features,
    ) -> Result<()> {
        let is_seen = seen_among(model.training_ids().iter(), &model.settings.fingerprints);
        let answers = examples.into_iter().zip(model.answers(&model.scores(features)?.1, 5)).enumerate();
        for (_, (example @ Example { protein, label, .. }, answer)) in
            answers.filter(|(row, _)| features.has(*row))
        {
            if is_seen(protein) {
                self.seen_in_training.add(&protein.id);
            }
            match answer {
                Answer::Number(number) => self.numbers.push((example.number()?, number.into())),
                Answer::Classes(ranked) => {
                    if model.classes().binary_search(label).is_err() {
                        self.unknown_class.add(&format!("{}: {label}", protein.id));
                    }
                    self.in_top5 += usize::from(
                        ranked.iter().any(|&(class, probability)| class == label && probability > 0.0),
                    );
                    self.reliability.add(ranked[0].1, ranked[0].0 == label);
                    self.classes.push((label.clone(), ranked[0].0.into()));
                }
            }
        }
        Ok(())
    }

    /// How often each class was taken for each.
    pub fn confusions(&self) -> Confusions<&str> {
        self.classes.iter().map(|(truth, prediction)| (truth.as_str(), prediction.as_str())).collect()
    }

    /// For a regression, each truth and its prediction.
    pub fn numbers(&self) -> &[(f64, f64)] {
        &self.numbers
    }

    /// The figures so far.
    pub fn figures(&self) -> Figures {
        if self.classes.is_empty() {
            return Figures::Numbers {
                count: self.numbers.len(),
                spearman: spearman(&self.numbers),
                rmse: rmse(&self.numbers),
            };
        }
        let (count, confusions) = (self.classes.len(), self.confusions());
        let accuracy =
            share(self.classes.iter().filter(|(truth, prediction)| truth == prediction).count(), count);
        let (interval, top5) = (wilson_interval(accuracy, count), share(self.in_top5, count));
        Figures::Classes {
            count,
            accuracy,
            interval,
            top5,
            macro_f1: confusions.macro_f1(),
            mcc: confusions.mcc(),
        }
    }
}
