//! Cross-validation over the partitions that the records name.

use std::collections::{BTreeMap, BTreeSet};

use super::architecture::MAX_WINDOW;
use super::call::Call;
use super::labels::{Kingdom, Labelled};
use super::language::Language;
use super::model::Model;
use super::recipe::{Aids, Recipe};
use crate::error::ensure;
use crate::protein::{Sequence, relatives};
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

/// Trains and tests a model for each fold. `kingdom` is as for [`Model::predict_labelled`]. No fold learns from
/// an unlabelled relative of a record that it is kept from.
///
/// # Errors
/// If a record has no partition, if there are too few partitions, or if training fails.
pub fn cross_validate<'a>(
    records: &'a [Labelled],
    recipe: Recipe,
    aids: Aids<'_>,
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
    let (language, mut folds) = (aids.language.map(Language::remembering), Vec::new());
    for &test in &partitions {
        let validations: Vec<Option<u32>> = match protocol {
            Protocol::Plain => vec![None],
            Protocol::Nested => partitions.iter().copied().filter(|&other| other != test).map(Some).collect(),
        };
        for validation in validations {
            let unseen: BTreeSet<u32> = validation.into_iter().chain([test]).collect();
            if !models.contains_key(&unseen) {
                let (seen, hidden): (Vec<_>, Vec<_>) =
                    records.iter().partition(|record| record.partition.is_some_and(|p| !unseen.contains(&p)));
                let aids =
                    Aids { language: language.as_ref(), unlabelled: &unrelated(aids.unlabelled, &hidden) };
                models.insert(unseen.clone(), Model::train(seen, recipe, aids, progress)?);
            }
            let tested: Vec<&Labelled> =
                records.iter().filter(|record| record.partition == Some(test)).collect();
            let calls = models[&unseen].predict_labelled(&tested, kingdom, language.as_ref())?;
            folds.push(Fold { test, validation, calls: tested.into_iter().zip(calls).collect() });
        }
    }
    Ok(folds)
}

/// Those of `pool` whose N-termini no chain of relatives joins to any of `records`.
fn unrelated<'a>(pool: &[&'a Sequence], records: &[&Labelled]) -> Vec<&'a Sequence> {
    if pool.is_empty() {
        return Vec::new();
    }
    let length = records.iter().map(|record| record.sequence().len()).max().unwrap_or(0).min(MAX_WINDOW);
    let sequences = records.iter().map(|record| record.sequence()).chain(pool.iter().copied());
    let firsts = relatives(&Vec::from_iter(sequences.map(|sequence| sequence.start(length))));
    pool.iter()
        .zip(&firsts[records.len()..])
        .filter(|(_, first)| **first >= records.len())
        .map(|(sequence, _)| *sequence)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::labels::Class;
    use super::*;

    #[test]
    fn relatives_of_hidden_records_leave_the_pool() {
        let [hidden, relative, stranger] = [
            "MKKTAIAIAVALAGFATVAQAAPKDNTWYTGAKLGWSQYH",
            "MKRTAIALAVALAGFASVAQAAPKDNSWYVGGKLGWSQFHDTGFINNNGPTHENQLGAGAFGGYQVNPYV",
            "MSEQNNTEMTFQIQRIYTKDISFEAPNAPHVFQKDWQPEV",
        ]
        .map(|text| text.parse::<Sequence>().unwrap());
        let record = Labelled::new("a".into(), Kingdom::Eukarya, Class::Other, hidden, &[b'I'; 40]).unwrap();
        assert_eq!(unrelated(&[&relative, &stranger], &[&record]), [&stranger]);
    }
}
