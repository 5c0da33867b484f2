//! What each cell of a grid predicts for each set of proteins. It is computed once, and kept.

use super::data::Data;
use super::grid::Cell;
use super::split::Split;
use super::study::Study;
use super::trial::{Prepared, Trial};
use crate::checkpoints::{key, tensor_key};
use crate::fuse::Method;
use crate::heads::{Fitted, Inputs, Targets, likeliest};
use crate::tensor::{NamedTensors, Tensor};
use crate::{Checkpoints, Progress, Result};

/// One cell's predictions: a class's number, or a number, for each protein.
pub(super) struct Predictions {
    /// The number of features that the head read.
    pub(super) dim: usize,
    /// For the training proteins, for the held-out ones, and then for each test set.
    pub(super) sets: Vec<Tensor>,
}

/// Runs cells in turn. Those that follow each other with one fusion share it.
pub(super) struct Runner<'a> {
    study: &'a Study<'a>,
    splits: Vec<Split>,
    tests: &'a [&'a Data],
    /// The truth of each of [`Predictions::sets`].
    pub(super) truths: Vec<Targets>,
    /// A hash of the proteins in each source.
    keys: Vec<u64>,
    trial: Option<(Trial<'a>, Method, Option<usize>)>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(study: &'a Study<'a>, tests: &'a [&'a Data]) -> Result<Self> {
        let splits = study.splits(None);
        let fitted = if tests.is_empty() { &splits[splits.len() - 1].train } else { &study.train };
        let own = [study.targets.select(fitted), study.held(&splits)].map(Ok);
        let truths = own
            .into_iter()
            .chain(tests.iter().map(|test| test.targets(&study.classes)))
            .collect::<Result<_>>()?;
        let shared = key((
            study.targets.key(),
            Vec::from_iter(splits.iter().map(|split| (&split.train, &split.held))),
        ));
        let source_key = |source: usize| {
            key((
                shared,
                Vec::from_iter(
                    [study.data].iter().chain(tests).map(|data| tensor_key(&data.features.matrices[source])),
                ),
            ))
        };
        let keys = (0..study.data.features.sources.len()).map(source_key).collect();
        Ok(Self { study, splits, tests, truths, keys, trial: None })
    }

    /// The predictions of `cell`, from the checkpoints if they are there.
    pub(super) fn run(&mut self, cell: &Cell, progress: &dyn Progress) -> Result<Predictions> {
        let Cell { ref sources, fusion, dim, design } = *cell;
        let settings =
            format!("{:?} {:?}", design.shape(vec![1], 1), design.training(self.study.train.len()));
        let key = key((
            "cell",
            Vec::from_iter(sources.iter().map(|&source| self.keys[source])),
            fusion,
            dim,
            design,
            settings,
        ));
        if let Some(kept) =
            progress.checkpoints().and_then(|checkpoints| self.restore(checkpoints.load(key)?))
        {
            return Ok(kept);
        }
        let predictions = self.compute(cell, progress)?;
        progress.checkpoints().map_or(Ok(()), |checkpoints| predictions.keep(checkpoints, key))?;
        Ok(predictions)
    }

    fn restore(&self, mut kept: NamedTensors) -> Option<Predictions> {
        let sets = self
            .truths
            .iter()
            .enumerate()
            .map(|(i, truth)| kept.take(&i.to_string(), &[truth.count()]).ok())
            .collect::<Option<_>>()?;
        Some(Predictions { dim: kept.take("dim", &[1]).ok()?[0] as usize, sets })
    }

    fn compute(&mut self, cell: &Cell, progress: &dyn Progress) -> Result<Predictions> {
        let (recipe, method, study) = (cell.recipe(), cell.fusion.unwrap_or(Method::Concat), self.study);
        let shared = self
            .trial
            .take()
            .filter(|(trial, own, dim)| (&trial.sources, *own, *dim) == (&cell.sources, method, cell.dim));
        let trial = shared.map_or_else(
            || Trial::new(study, cell.sources.clone(), recipe.fuse(method), &self.splits),
            |shared| Ok(shared.0),
        )?;
        let trial = &mut self.trial.insert((trial, method, cell.dim)).0;

        let verdict = trial.judge(cell.design, recipe.penalty(), progress)?;
        // Where folds stand in for a validation set, only a test set calls for one more fit.
        let (head, prepared) = match study.folds.is_some() && self.tests.is_empty() {
            true => (verdict.last.clone(), trial.last()),
            false => trial.finish(&study.train, cell.design, &verdict, progress)?,
        };
        let predict = |inputs| predict(&head, prepared, inputs);
        let held = if study.folds.is_some() {
            best(&verdict.scores, &study.targets)
        } else {
            predict(&prepared.held)?
        };
        let mut sets = vec![predict(&prepared.train)?, held];
        for Data { examples, features } in self.tests {
            let features = features.select(&cell.sources, &Vec::from_iter(0..examples.len()));
            sets.push(self::predict(&head, prepared, &prepared.preparation.apply(&features)?)?);
        }
        Ok(Predictions { dim: prepared.train.rows.cols(), sets })
    }
}

impl Predictions {
    fn keep(&self, checkpoints: &dyn Checkpoints, key: u64) -> Result<()> {
        let dim = Tensor::from_slice([1], &[self.dim as f32]);
        let sets = self.sets.iter().enumerate().map(|(i, set)| (i.to_string(), set));
        checkpoints.keep(key, &Vec::from_iter(sets.chain([("dim".into(), &dim)])))
    }
}

fn predict(head: &Fitted, prepared: &Prepared, inputs: &Inputs) -> Result<Tensor> {
    Ok(best(&head.scores(inputs, &prepared.targets)?, &prepared.targets))
}

/// The first class with each row's highest score, or its number.
fn best(scores: &Tensor, targets: &Targets) -> Tensor {
    Tensor::from_fn([scores.rows()], |i| match (targets, scores.row(i)) {
        (Targets::Numbers(_), row) => row[0],
        (_, row) => likeliest(row) as f32,
    })
}
