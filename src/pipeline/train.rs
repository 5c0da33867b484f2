//! Training a model, and estimating its accuracy on proteins that played no part in it.

use std::collections::HashSet;

use super::data::{Data, Part, Task};
use super::evaluation::Evaluation;
use super::model::{Estimate, Model, Settings};
use super::preparation::Preparation;
use super::search::{Choice, Recipe, Search};
use super::split::{FOLDS, Folds, Holdout, Split};
use crate::error::ensure;
use crate::heads::{Head, LinearProblem, Neighbours};
use crate::random::seeded;
use crate::{Progress, Result};

const FEWEST: usize = 2 * FOLDS;
const TOLERANCE: f64 = 1e-4;
/// A protein is unlike the training set if only this share of held-out ones were further from it.
const UNUSUAL: f64 = 0.05;

struct Trainer<'a> {
    data: &'a Data,
    classes: Vec<String>,
    search: Search<'a>,
}

impl Model {
    /// Trains on the examples of [`Part::Train`]. `progress` advances by the settings tried.
    ///
    /// Settings are chosen on [`Part::Validation`], and the estimate is made on [`Part::Test`]. For a part that
    /// is missing, groups of related training proteins are held out in turn.
    ///
    /// # Errors
    /// If there are too few proteins or classes, a protein has no embedding, or `progress` stops the run.
    pub fn train(data: &Data, recipe: &Recipe, progress: &dyn Progress) -> Result<Self> {
        let Data { examples, features } = data;
        ensure!(
            features.matrices.iter().all(|matrix| matrix.rows() == examples.len()),
            "each source needs a row for each example"
        );
        let rows = |part: Part| Vec::from_iter((0..examples.len()).filter(|&row| examples[row].part == part));
        let [train, validation, test] = [Part::Train, Part::Validation, Part::Test].map(rows);
        ensure!(
            train.len() >= FEWEST,
            "training needs at least {FEWEST} labelled proteins, and there are {}",
            train.len()
        );
        let label = |row: &usize| &examples[*row].label;
        ensure!(
            train.iter().any(|row| label(row) != label(&train[0])),
            "every training protein has the label {:?}",
            label(&train[0])
        );
        let task = recipe.task.map_or_else(|| Task::guess(examples), Ok)?;
        let (classes, targets) = data.targets(task)?;
        ensure!(
            task == Task::Numbers || classes.len() < train.len(),
            "nearly every protein has a label of its own; is --label the right column?"
        );
        let trainer =
            Trainer { data, classes, search: Search { features, targets: &targets, recipe, progress } };
        progress.start("settings tried", 0);

        let folds = validation
            .is_empty()
            .then(|| Folds::new(examples, &targets, &train, &mut seeded(recipe.seed)))
            .transpose()?;
        let inner = |without| match &folds {
            Some(folds) => folds.splits(without).into_iter().map(|(_, split)| split).collect(),
            None => vec![Split { train: train.clone(), held: validation.clone() }],
        };
        let splits = inner(None);
        let choice = trainer.search.choose(&splits)?;
        let mut model = trainer.fit(&choice, &train)?;
        model.settings.usual_similarity = trainer.usual_similarity(&choice, &splits)?;

        let mut evaluation = Evaluation::default();
        let mut judge = |model: &Model, choice: &Choice, rows: &[usize]| {
            evaluation.add(
                model,
                rows.iter().map(|&row| &examples[row]),
                &features.select(&choice.sources, rows),
            )
        };
        let holdout = match &folds {
            _ if !test.is_empty() => judge(&model, &choice, &test).map(|()| Holdout::Test)?,
            None => judge(&model, &choice, &validation).map(|()| Holdout::Validation)?,
            // The whole search runs again without each held-out fold, or its luck would count as accuracy.
            Some(folds) => {
                for (fold, Split { train, held }) in folds.splits(None) {
                    let choice = trainer.search.choose(&inner(Some(fold)))?;
                    judge(&trainer.fit(&choice, &train)?, &choice, &held)?;
                }
                folds.holdout
            }
        };
        let group = |row: &usize| examples[*row].group.as_ref();
        let (groups, given) = (
            HashSet::<_>::from_iter(train.iter().filter_map(group)),
            if test.is_empty() { &validation } else { &test },
        );
        let in_groups = given.iter().filter_map(group).filter(|group| groups.contains(group)).count();
        let seen_in_training = in_groups.max(evaluation.seen_in_training.count());
        model.settings.estimate = Some(Estimate { holdout, figures: evaluation.figures(), seen_in_training });
        Ok(model)
    }
}

impl Trainer<'_> {
    fn fit(&self, choice: &Choice, rows: &[usize]) -> Result<Model> {
        let Search { features, targets, recipe, progress } = self.search;
        let (features, targets) = (features.select(&choice.sources, rows), targets.select(rows));
        let (preparation, x) = Preparation::fit(&features, choice.fusion)?;
        let solve = || {
            let mut problem = LinearProblem::new(&x, &targets)?;
            choice.linear.iter().for_each(|linear| problem.start_from(linear));
            problem.solve(choice.penalty, TOLERANCE, progress).map(|solution| solution.0)
        };
        let linear = (recipe.head == Head::Logistic).then(solve).transpose()?;
        let proteins = || rows.iter().map(|&row| &self.data.examples[row].protein);
        let settings = Settings {
            sources: features.sources,
            head: recipe.head,
            penalty: linear.is_some().then_some(choice.penalty),
            classes: self.classes.clone(),
            sharpness: choice.calibration.sharpness,
            usual_similarity: -1.0,
            ids: proteins().map(|protein| protein.id.clone()).collect(),
            fingerprints: proteins().filter_map(|protein| protein.sequence.fingerprint()).collect(),
            targets,
            estimate: None,
            label_name: "label".into(),
            locations: Default::default(),
        };
        Ok(Model { settings, preparation, linear, neighbours: Neighbours::new(x) })
    }

    /// How near the training set all but a few held-out proteins come.
    fn usual_similarity(&self, choice: &Choice, splits: &[Split]) -> Result<f32> {
        let (features, mut similarities) = (self.search.features, Vec::new());
        for Split { train, held } in splits {
            let (preparation, x) = Preparation::fit(&features.select(&choice.sources, train), choice.fusion)?;
            let nearest =
                Neighbours::new(x).nearest(&preparation.apply(&features.select(&choice.sources, held))?);
            similarities.extend(nearest.into_iter().map(|(_, similarity)| similarity));
        }
        similarities.sort_by(f32::total_cmp);
        Ok(similarities[(UNUSUAL * similarities.len() as f64) as usize])
    }
}
