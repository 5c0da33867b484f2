//! Labelled proteins that are fit to train on, and how to split them.

use std::collections::BTreeSet;

use super::data::{Data, Part, Task};
use super::split::{FOLDS, Folds, Split};
use crate::Result;
use crate::error::ensure;
use crate::heads::Targets;
use crate::random::seeded;

const FEWEST: usize = 2 * FOLDS;

pub(super) struct Study<'a> {
    pub(super) data: &'a Data,
    /// Those of the training proteins; none for numbers.
    pub(super) classes: Vec<String>,
    pub(super) targets: Targets,
    pub(super) train: Vec<usize>,
    pub(super) validation: Vec<usize>,
    /// Of the training proteins, unless there is a validation set.
    pub(super) folds: Option<Folds>,
}

impl<'a> Study<'a> {
    pub(super) fn new(data: &'a Data, task: Option<Task>, seed: u64) -> Result<Self> {
        let (examples, [train, validation]) =
            (&data.examples, [Part::Train, Part::Validation].map(|part| data.rows(part)));
        ensure!(
            train.len() >= FEWEST,
            "training needs at least {FEWEST} labelled proteins, and there are {}",
            train.len()
        );
        let labels = BTreeSet::from_iter(train.iter().map(|&row| &examples[row].label));
        ensure!(labels.len() > 1, "every training protein has the label {:?}", examples[train[0]].label);
        let classes = match task.map_or_else(|| Task::guess(examples), Ok)? {
            Task::Classes => labels.into_iter().cloned().collect(),
            Task::Numbers => Vec::new(),
        };
        ensure!(
            classes.len() < train.len(),
            "nearly every protein has a label of its own, such as {:?}; is --label the right column? Numbers need to be without units or thousands separators",
            classes[0]
        );
        let targets = data.targets(&classes)?;
        let folds = validation
            .is_empty()
            .then(|| Folds::new(examples, &targets, &train, &mut seeded(seed)))
            .transpose()?;
        Ok(Self { data, classes, targets, train, validation, folds })
    }

    /// The splits that settings are chosen on. Fold `without` is in none of them.
    pub(super) fn splits(&self, without: Option<usize>) -> Vec<Split> {
        match &self.folds {
            Some(folds) => folds.splits(without).into_iter().map(|(_, split)| split).collect(),
            None => vec![Split { train: self.train.clone(), held: self.validation.clone() }],
        }
    }

    /// The targets of what `splits` hold out, in turn.
    pub(super) fn held<'b>(&self, splits: impl IntoIterator<Item = &'b Split>) -> Targets {
        self.targets.select(&Vec::from_iter(splits.into_iter().flat_map(|split| split.held.iter().copied())))
    }
}
