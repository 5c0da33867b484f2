//! Labelled proteins, and their embeddings.

use std::collections::BTreeSet;

use crate::error::ensure;
use crate::heads::Targets;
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Features {
    /// The sources.
    pub sources: Vec<Source>,
    /// Their matrices.
    pub matrices: Vec<Tensor>,
}

impl Features {
    /// Whether protein `row` has an embedding in every source. One that has none is all zeros there.
    pub fn has(&self, row: usize) -> bool {
        self.matrices.iter().all(|matrix| matrix.row(row).iter().any(|&x| x != 0.0))
    }

    /// These `rows` of these `sources`.
    pub fn select(&self, sources: &[usize], rows: &[usize]) -> Self {
        let pick = |matrix: &Tensor| {
            let mut picked = Tensor::scratch([rows.len(), matrix.cols()]);
            rows.iter().enumerate().for_each(|(i, &row)| picked.row_mut(i).copy_from_slice(matrix.row(row)));
            picked
        };
        Self {
            sources: sources.iter().map(|&i| self.sources[i].clone()).collect(),
            matrices: sources.iter().map(|&i| pick(&self.matrices[i])).collect(),
        }
    }
}

/// Labelled proteins with their embeddings, row for row.
#[derive(Clone, Debug, PartialEq)]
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
    /// The names of the classes, which are none for numbers, and each protein's target. A class that no
    /// training protein has is numbered past the last.
    pub(super) fn targets(&self, task: Task) -> Result<(Vec<String>, Targets)> {
        if task == Task::Numbers {
            return Ok((
                Vec::new(),
                Targets::Numbers(self.examples.iter().map(Example::number).collect::<Result<_>>()?),
            ));
        }
        let training = self.examples.iter().filter(|example| example.part == Part::Train);
        let names = Vec::from_iter(BTreeSet::from_iter(training.map(|example| example.label.clone())));
        let count = names.len();
        let labels = self
            .examples
            .iter()
            .map(|example| names.binary_search(&example.label).unwrap_or(count))
            .collect();
        Ok((names, Targets::Classes { labels, count }))
    }
}
