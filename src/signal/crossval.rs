//! Cross-validation over the partitions that the records name.

use std::collections::{BTreeMap, BTreeSet};

use super::labels::{Kingdom, Labelled};
use super::model::{Model, Recipe};
use super::predict::Call;
use crate::error::ensure;
use crate::{Error, Progress, Result};

/// Which partitions a model is kept from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Only the one that it is tested on.
    Plain,
    /// That one, and another that SignalP 6 keeps for validation. Only these figures compare with SignalP's.
    Nested,
}

/// One model's calls on a partition that it never saw.
#[derive(Clone, Debug)]
pub struct Fold<'a> {
    /// The tested partition.
    pub test: u32,
    /// The other partition left out, under [`Protocol::Nested`].
    pub validation: Option<u32>,
    /// Each record of the tested partition, with its call.
    pub calls: Vec<(&'a Labelled, Option<Call>)>,
}

/// Trains and tests a model for each fold. `kingdom` is as for [`Model::predict_labelled`].
///
/// # Errors
/// If a record has no partition, if there are too few partitions, or if training fails.
pub fn cross_validate<'a>(
    records: &'a [Labelled],
    recipe: Recipe,
    protocol: Protocol,
    kingdom: Option<Kingdom>,
    progress: &dyn Progress,
) -> Result<Vec<Fold<'a>>> {
    let partition = |record: &Labelled| {
        let missing = "no partition; cross-validation needs headers like >ID|KINGDOM|TYPE|PARTITION";
        record.partition.ok_or_else(|| Error::invalid(missing).at(format!("record {}", record.id)))
    };
    let partitions: BTreeSet<u32> = records.iter().map(partition).collect::<Result<_>>()?;
    let needed = if protocol == Protocol::Nested { 3 } else { 2 };
    let found = partitions.len();
    ensure!(found >= needed, "this cross-validation needs {needed} partitions, but the records have {found}");

    if let Some(kingdom) = kingdom.filter(|&kingdom| kingdom != Kingdom::Any) {
        ensure!(
            records.iter().any(|record| record.kingdom == kingdom),
            "no record is of kingdom {kingdom}; use 'any'"
        );
    }

    // No setting is chosen on the validation partition, so swapping it with the test one gives the same model.
    let mut models: BTreeMap<BTreeSet<u32>, Model> = BTreeMap::new();
    let mut folds = Vec::new();
    for &test in &partitions {
        let validations: Vec<Option<u32>> = match protocol {
            Protocol::Plain => vec![None],
            Protocol::Nested => partitions.iter().copied().filter(|&other| other != test).map(Some).collect(),
        };
        for validation in validations {
            let unseen: BTreeSet<u32> = validation.into_iter().chain([test]).collect();
            if !models.contains_key(&unseen) {
                let seen =
                    records.iter().filter(|record| record.partition.is_some_and(|p| !unseen.contains(&p)));
                models.insert(unseen.clone(), Model::train(seen, recipe, progress)?);
            }
            let tested: Vec<&Labelled> =
                records.iter().filter(|record| record.partition == Some(test)).collect();
            let calls = models[&unseen].predict_labelled(&tested, kingdom)?;
            folds.push(Fold { test, validation, calls: tested.into_iter().zip(calls).collect() });
        }
    }
    Ok(folds)
}
