//! Labelled proteins, and their embeddings.

use std::collections::BTreeSet;

use super::seen::seen_among;
use crate::error::ensure;
use crate::heads::{Residues, Targets};
use crate::ids::Tally;
use crate::linalg::Source;
use crate::names::named_enum;
use crate::protein::Protein;
use crate::tensor::Tensor;
use crate::{Error, Result};

/// Whole numbers with more distinct values than this are measurements, if most of them differ.
const MOST_NUMBERED_CLASSES: usize = 20;

named_enum! {
    /// The part of a data set that a protein belongs to.
    #[derive(Default)]
    pub enum Part as "a set" {
        /// The model is fitted on it.
        #[default]
        Train = "train" | "training",
        /// Settings are chosen on it.
        Validation = "valid" | "val" | "validation" | "dev",
        /// Only the estimate sees it.
        Test = "test",
    }
}

named_enum! {
    /// What the labels are.
    pub enum Task as "a task" {
        /// Names of classes
        Classes = "classes" | "classification",
        /// Measurements
        Numbers = "numbers" | "regression",
    }
}

/// One labelled protein. Its sequence is empty if only other tools' embeddings describe it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Example {
    /// The protein.
    pub protein: Protein,
    /// Its class, or its number as text.
    pub label: String,
    /// Its part.
    pub part: Part,
    /// Proteins of one group stay on one side of every split. Without groups, related sequences do.
    pub group: Option<String>,
}

impl Example {
    /// The label as a number.
    pub(super) fn number(&self) -> Result<f64> {
        let number = self.label.parse().ok().filter(|number: &f64| number.abs() < 1e30);
        number.ok_or_else(|| {
            Error::invalid(format!("the label {:?} of {} is not a number", self.label, self.protein.id))
        })
    }
}

/// Embeddings of some proteins: one matrix for each source, with a row for each protein.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// The sources.
    pub sources: Vec<Source>,
    /// Their matrices.
    pub matrices: Vec<Tensor>,
    /// The same proteins' residues, for a head that [reads those](crate::heads::Head::reads_residues).
    pub residues: Option<Residues>,
}

impl Features {
    /// Whether protein `row` has an embedding in every source. One that has none is all zeros there.
    pub fn has(&self, row: usize) -> bool {
        self.matrices.iter().all(|matrix| matrix.row(row).iter().any(|&x| x != 0.0))
    }

    /// These `rows` of these `sources`.
    pub fn select(&self, sources: &[usize], rows: &[usize]) -> Self {
        Self {
            sources: sources.iter().map(|&i| self.sources[i].clone()).collect(),
            matrices: sources.iter().map(|&i| self.matrices[i].select_rows(rows)).collect(),
            residues: self.residues.as_ref().map(|residues| residues.select(sources, rows)),
        }
    }
}

/// Labelled proteins with their embeddings, row for row.
#[derive(Clone, Debug)]
pub struct Data {
    /// The proteins.
    pub examples: Vec<Example>,
    /// Their embeddings.
    pub features: Features,
}

impl Task {
    /// What the labels seem to be: numbers if any is a fraction, or if most are distinct whole numbers.
    ///
    /// # Errors
    /// If they could be either, or are numbers but for a few.
    pub fn guess(examples: &[Example]) -> Result<Self> {
        let (numbers, others): (Vec<_>, Vec<_>) =
            examples.iter().map(Example::number).partition(Result::is_ok);
        let numbers: Vec<f64> = numbers.into_iter().flatten().collect();
        let distinct = BTreeSet::from_iter(numbers.iter().map(|number| number.to_bits())).len();
        let (many, has_fractions) =
            (distinct > MOST_NUMBERED_CLASSES, numbers.iter().any(|number| number.fract() != 0.0));
        if let Some(Err(odd)) = others.first() {
            ensure!(
                !(many && 10 * others.len() < numbers.len()),
                "{odd}, though most are; mend it, or give --task classes"
            );
            return Ok(Task::Classes);
        }
        if !many && !has_fractions {
            return Ok(Task::Classes);
        }
        // Codes such as 1.1 and 1.10, or 1 to 1,195, repeat far more than measurements do.
        let is_clear =
            if has_fractions { many || 2 * distinct > numbers.len() } else { 2 * distinct > numbers.len() };
        ensure!(
            is_clear,
            "the labels are {distinct} different numbers; give --task numbers if they are measurements, or --task classes"
        );
        Ok(Task::Numbers)
    }
}

impl Data {
    /// Those of `others` that are among its training proteins.
    pub fn seen_in_training<'a>(&self, others: impl IntoIterator<Item = &'a Example>) -> Tally {
        let training = || {
            self.examples.iter().filter(|example| example.part == Part::Train).map(|example| &example.protein)
        };
        let (fingerprints, mut seen) =
            (training().filter_map(|protein| protein.sequence.fingerprint()).collect(), Tally::default());
        let is_seen = seen_among(training().map(|protein| &protein.id), &fingerprints);
        others
            .into_iter()
            .filter(|other| is_seen(&other.protein))
            .for_each(|other| seen.add(&other.protein.id));
        seen
    }

    /// Each protein's target: its number if there are no `classes`. A class that is not among them is numbered past the last.
    pub(super) fn targets(&self, classes: &[String]) -> Result<Targets> {
        let Self { examples, features } = self;
        ensure!(
            features.matrices.iter().all(|matrix| matrix.rows() == examples.len()),
            "each source needs a row for each example"
        );
        let (count, examples) = (classes.len(), examples.iter());
        Ok(match count {
            0 => Targets::Numbers(examples.map(Example::number).collect::<Result<_>>()?),
            _ => Targets::Classes {
                labels: examples
                    .map(|example| classes.binary_search(&example.label).unwrap_or(count))
                    .collect(),
                count,
            },
        })
    }

    /// The rows of one part.
    pub(super) fn rows(&self, part: Part) -> Vec<usize> {
        (0..self.examples.len()).filter(|&row| self.examples[row].part == part).collect()
    }
}
