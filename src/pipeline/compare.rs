//! Ranking a grid of recipes on held-out proteins, and telling their differences from noise.

use super::data::{Data, Features, Task};
use super::grid::{Cell, Grid};
use super::predictions::{Predictions, Runner};
use super::preparation::with_rows;
use super::split::Holdout;
use super::study::Study;
use crate::dependence::{Dependence, Pair};
use crate::heads::Targets;
use crate::linalg::Source;
use crate::metrics::{holm, mcnemar_p_value, paired_p_value, spearman, wilson_interval};
use crate::progress::Within;
use crate::{Progress, Result};

/// How one cell did on one set of proteins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The accuracy, or for numbers the RMSE.
    pub value: f64,
    /// Its 95% interval, which takes the proteins as independent.
    pub interval: (f64, f64),
    /// For numbers, the rank correlation.
    pub spearman: Option<f64>,
    /// The chance of so large a difference from the first-ranked cell if both were as good, after Holm's correction
    /// for the number of cells. That cell has none, and nor has the training set.
    pub p_value: Option<f64>,
}

/// How one cell did.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The cell.
    pub cell: Cell,
    /// The number of features that its fusion gave.
    pub dim: usize,
    /// On the proteins that it was fitted on.
    pub train: Score,
    /// On the held-out ones that rank it.
    pub validation: Score,
    /// On each test set.
    pub tests: Vec<Score>,
    /// For a pair of sources: their mutual information, without its bias.
    pub bits: Option<f64>,
    /// For a pair: how much better it did in validation than the better of the two alone, with the same settings.
    pub gain: Option<f64>,
}

/// A grid's cells, best first.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// What the labels were.
    pub task: Task,
    /// The proteins that ranked the cells.
    pub holdout: Holdout,
    /// One for each cell.
    pub outcomes: Vec<Outcome>,
    /// If the proteins were too few to measure information in full, the principal components of each source that
    /// were used.
    pub components: Option<usize>,
}

impl Comparison {
    /// Fits each cell on the training part of `data`, ranks it as [`Model::train`](super::Model::train) would its
    /// settings, and scores it on `tests`. Finished cells are kept in the checkpoints of `progress`.
    ///
    /// # Errors
    /// Those of [`Grid::cells`] and of training, or if a test set has other sources.
    pub fn run(data: &Data, tests: &[&Data], grid: &Grid, progress: &dyn Progress) -> Result<Self> {
        let (cells, study) = (grid.cells(&data.features.sources)?, Study::new(data, grid.task, grid.seed)?);
        tests
            .iter()
            .try_for_each(|test| Source::check_all(&test.features.sources, &data.features.sources))?;
        let (pairs, components) = if cells.iter().any(|cell| cell.sources.len() == 2) {
            information(&data.features, &study.train)?
        } else {
            Default::default()
        };

        let (mut runner, count, mut found) = (Runner::new(&study, tests)?, cells.len(), Vec::new());
        for (cell, number) in cells.into_iter().zip(1..) {
            let progress = Within::new(progress, format!("cell {number} of {count}"));
            let Predictions { dim, sets } = runner.run(&cell, &progress)?;
            let (mut scores, errors): (Vec<_>, Vec<_>) =
                sets.iter().zip(&runner.truths).map(|(set, truth)| score(set, truth)).unzip();
            let bits = pairs
                .iter()
                .find(|pair| cell.sources == <[usize; 2]>::from(pair.sources))
                .map(Pair::corrected_bits);
            found.push((
                Outcome {
                    cell,
                    dim,
                    train: scores[0],
                    validation: scores[1],
                    tests: scores.split_off(2),
                    bits,
                    gain: None,
                },
                errors,
            ));
        }
        found.sort_by(|a, b| a.0.validation.merit().total_cmp(&b.0.validation.merit()).reverse());
        let (mut outcomes, errors): (Vec<_>, Vec<_>) = found.into_iter().unzip();

        let task = if study.classes.is_empty() { Task::Numbers } else { Task::Classes };
        let test = if task == Task::Numbers { paired_p_value } else { mcnemar_p_value };
        for set in 1..runner.truths.len() {
            let p_values =
                holm(&Vec::from_iter(errors[1..].iter().map(|own| test(&errors[0][set], &own[set]))));
            for (outcome, p_value) in outcomes[1..].iter_mut().zip(p_values) {
                let score = if set == 1 { &mut outcome.validation } else { &mut outcome.tests[set - 2] };
                score.p_value = Some(p_value);
            }
        }
        let gains = Vec::from_iter(outcomes.iter().map(|outcome| outcome.gain_among(&outcomes)));
        outcomes.iter_mut().zip(gains).for_each(|(outcome, gain)| outcome.gain = gain);
        Ok(Self {
            task,
            holdout: study.folds.as_ref().map_or(Holdout::Validation, |folds| folds.holdout),
            outcomes,
            components,
        })
    }

    /// The rank correlation between the bits that a pair shares and its mean gain, and the number of pairs, if there
    /// are three or more. The meta-embedding paper expects it to be negative.
    pub fn information_and_gain(&self) -> Option<(f64, usize)> {
        let mut cells = Vec::from_iter(
            self.outcomes
                .iter()
                .filter_map(|outcome| Some((&outcome.cell.sources, outcome.bits?, outcome.gain?))),
        );
        cells.sort_by_key(|cell| cell.0);
        let mean = |pair: &[(_, f64, f64)]| {
            (pair[0].1, pair.iter().map(|cell| cell.2).sum::<f64>() / pair.len() as f64)
        };
        let pairs = Vec::from_iter(cells.chunk_by(|a, b| a.0 == b.0).map(mean));
        (pairs.len() > 2).then(|| (spearman(&pairs), pairs.len()))
    }
}

impl Score {
    /// Higher is better.
    fn merit(&self) -> f64 {
        if self.spearman.is_some() { -self.value } else { self.value }
    }
}

impl Outcome {
    fn gain_among(&self, all: &[Self]) -> Option<f64> {
        let Cell { ref sources, fusion, dim, design } = self.cell;
        let &[a, b] = &sources[..] else { return None };
        // A source alone is reduced as the pair is, unless it is narrower than that.
        let alone = |source| {
            let is_alike = |Self { cell, .. }: &&Self| {
                cell.sources == [source]
                    && (cell.design, cell.fusion) == (design, fusion.filter(|fusion| fusion.is_learned()))
                    && cell.dim <= dim
            };
            all.iter().filter(is_alike).max_by_key(|other| other.cell.dim)
        };
        Some(self.validation.merit() - alone(a)?.validation.merit().max(alone(b)?.validation.merit()))
    }
}

/// Also returns each protein's error: 1 for a wrong class, or the square of a number's.
fn score(predictions: &[f32], truth: &Targets) -> (Score, Vec<f64>) {
    let (errors, spearman) = match truth {
        Targets::Classes { labels, .. } => (
            Vec::from_iter(
                labels.iter().zip(predictions).map(|(&label, &class)| f64::from(label != class as usize)),
            ),
            None,
        ),
        Targets::Numbers(numbers) => {
            let pairs = Vec::from_iter(
                numbers.iter().zip(predictions).map(|(&number, &found)| (number, f64::from(found))),
            );
            (pairs.iter().map(|(number, found)| (number - found).powi(2)).collect(), Some(spearman(&pairs)))
        }
    };
    let (count, mean) = (errors.len() as f64, errors.iter().sum::<f64>() / errors.len() as f64);
    let margin = 1.96 * errors.iter().map(|error| (error - mean).powi(2)).sum::<f64>().sqrt() / count;
    let (value, interval) = match spearman {
        Some(_) => (mean.sqrt(), ((mean - margin).max(0.0).sqrt(), (mean + margin).sqrt())),
        None => (1.0 - mean, wilson_interval(1.0 - mean, errors.len())),
    };
    (Score { value, interval, spearman, p_value: None }, errors)
}

/// What each pair of sources shares over the proteins of `rows`, and [`Comparison::components`].
fn information(features: &Features, rows: &[usize]) -> Result<(Vec<Pair>, Option<usize>)> {
    let mut widths = Vec::from_iter(features.sources.iter().map(|source| source.width));
    widths.sort_unstable();
    // Near one protein for each dimension the estimate is mostly noise.
    let components =
        (rows.len() < 2 * widths.iter().rev().take(2).sum::<usize>()).then_some((rows.len() / 10).max(1));
    let features = features.select(&Vec::from_iter(0..widths.len()), rows);
    Ok((with_rows(&features, |rows| Dependence::measure(rows, components))?.pairs, components))
}
