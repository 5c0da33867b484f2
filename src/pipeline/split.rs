//! Splits that keep related proteins on one side.

use std::collections::{BTreeMap, HashMap};

use rand::seq::SliceRandom;

use super::data::Example;
use crate::Result;
use crate::error::ensure;
use crate::heads::Targets;
use crate::protein::relatives;
use crate::random::Random;

pub(super) const FOLDS: usize = 5;
/// A fold of this many proteins is enough to judge by, and the other folds are not run.
const ENOUGH: usize = 1000;

/// Which proteins an estimate was made on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub enum Holdout {
    /// The given test set.
    Test,
    /// The given validation set.
    Validation,
    /// Groups that the user named.
    Groups,
    /// Groups of related sequences.
    Unrelated,
    /// Random proteins, since most are related to each other.
    Variants,
    /// Random proteins, since there are no sequences.
    Random,
}

impl Holdout {
    /// Those proteins, and so what the estimate means, for a user.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Test => "the given test set",
            Self::Validation => {
                "the given validation set, on which the settings were also chosen, so it is a little high"
            }
            Self::Groups => "groups that training never saw",
            Self::Unrelated => "proteins with no close relative in training",
            Self::Variants => {
                "random proteins, since most are related: it holds for more such variants, not for other proteins"
            }
            Self::Random => {
                "random proteins, since there are no sequences to group: it is too high if some are related (see --groups)"
            }
        }
    }
}

/// Rows to fit on, and rows to judge by.
#[derive(Clone)]
pub(super) struct Split {
    pub(super) train: Vec<usize>,
    pub(super) held: Vec<usize>,
}

/// A fold for each of some proteins.
pub(super) struct Folds {
    /// Each row, and its fold.
    rows: Vec<(usize, usize)>,
    pub(super) holdout: Holdout,
}

impl Folds {
    /// Deals out whole groups of `rows`, largest first, each to the fold that is smallest so far.
    pub(super) fn new(
        examples: &[Example],
        targets: &Targets,
        rows: &[usize],
        random: &mut Random,
    ) -> Result<Self> {
        let (leaders, holdout) = groups(&Vec::from_iter(rows.iter().map(|&row| &examples[row])))?;
        let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        leaders.iter().zip(rows).for_each(|(&leader, &row)| members.entry(leader).or_default().push(row));
        let mut members = Vec::from_iter(members.into_values());
        members.shuffle(random);
        // Within one size, a class's groups come together, and so are spread over the folds.
        let target = |group: &[usize]| match targets {
            Targets::Classes { labels, .. } => labels[group[0]] as f64,
            Targets::Numbers(numbers) => numbers[group[0]],
        };
        members.sort_by(|a, b| b.len().cmp(&a.len()).then(target(a).total_cmp(&target(b))));
        let (mut sizes, mut rows) = ([0; FOLDS], Vec::new());
        for group in members {
            let fold = (0..FOLDS).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
            sizes[fold] += group.len();
            rows.extend(group.into_iter().map(|row| (row, fold)));
        }
        rows.sort_unstable();
        Ok(Self { rows, holdout })
    }

    /// Each fold in turn against the rest, until enough proteins have been held out. Fold `without` is in neither.
    /// The last fold comes first, because the first has the largest group.
    pub(super) fn splits(&self, without: Option<usize>) -> Vec<(usize, Split)> {
        let (rows, mut held) = (|| self.rows.iter().filter(|row| Some(row.1) != without), 0);
        let split = |fold: usize| {
            let side =
                |is_held: bool| rows().filter(|row| (row.1 == fold) == is_held).map(|row| row.0).collect();
            (fold, Split { train: side(false), held: side(true) })
        };
        let is_needed = |(_, split): &(usize, Split)| {
            held += split.held.len();
            held - split.held.len() < ENOUGH
        };
        (0..FOLDS).rev().filter(|&fold| Some(fold) != without).map(split).take_while(is_needed).collect()
    }
}

/// For each example, the first of its group.
fn groups<'a>(examples: &[&'a Example]) -> Result<(Vec<usize>, Holdout)> {
    let sizes = |leaders: &[usize]| {
        let mut sizes = vec![0; leaders.len()];
        leaders.iter().for_each(|&leader| sizes[leader] += 1);
        (sizes.iter().filter(|&&size| size > 0).count(), sizes.iter().copied().max().unwrap_or(0))
    };
    let sequences = Vec::from_iter(examples.iter().map(|example| example.protein.sequence.residues()));
    let related = relatives(&sequences);
    if examples.iter().any(|example| example.group.is_some()) {
        // A protein without a group follows its relatives.
        let named = examples
            .iter()
            .zip(&related)
            .rev()
            .filter_map(|(example, &leader)| Some((leader, example.group.as_deref()?)));
        let named = HashMap::<_, _>::from_iter(named);
        let group = |(example, leader): (&&'a Example, &usize)| {
            example.group.as_deref().or(named.get(leader).copied()).ok_or(*leader)
        };
        let leaders = firsts(examples.iter().zip(&related).map(group));
        let count = sizes(&leaders).0;
        ensure!(count >= FOLDS, "an estimate needs at least {FOLDS} groups, and there are {count}");
        return Ok((leaders, Holdout::Groups));
    }
    let (count, largest) = sizes(&related);
    if sequences.iter().all(|sequence| sequence.is_empty()) {
        let leaders = firsts(examples.iter().map(|example| &example.protein.id));
        ensure!(sizes(&leaders).0 >= FOLDS, "an estimate needs at least {FOLDS} different ids");
        Ok((leaders, Holdout::Random))
    } else if count >= FOLDS && 2 * largest <= examples.len() {
        Ok((related, Holdout::Unrelated))
    } else {
        let identical = firsts(sequences.iter());
        ensure!(sizes(&identical).0 >= FOLDS, "an estimate needs at least {FOLDS} different sequences");
        Ok((identical, Holdout::Variants))
    }
}

/// For each key, the place where it first stands.
fn firsts<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut seen = HashMap::new();
    keys.enumerate().map(|(i, key)| *seen.entry(key).or_insert(i)).collect()
}
