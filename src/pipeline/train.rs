//! Training a model, and estimating its accuracy on proteins that played no part in it.

use std::collections::HashSet;

use super::data::{Data, Features, Part};
use super::evaluation::Evaluation;
use super::model::{Estimate, Model, Settings};
use super::search::Recipe;
use super::split::{Holdout, Split};
use super::study::Study;
use super::trial::{Prepared, Trial};
use crate::heads::{Calibration, Fitted, Neighbours};
use crate::tensor::Tensor;
use crate::{Progress, Result};

/// A protein is unlike the training set if only this share of held-out ones were further from it.
const UNUSUAL: f64 = 0.05;
/// That distance is found from about this many of them at most, since each is compared with the whole training set.
const MOST_COMPARED: usize = 5000;

/// A model, and the places of its sources in the data.
struct Trained(Model, Vec<usize>);

impl Trained {
    fn features(&self, data: &Data, rows: &[usize]) -> Features {
        data.features.select(&self.1, rows)
    }

    fn evaluate(&self, data: &Data, rows: &[usize], evaluation: &mut Evaluation) -> Result<()> {
        evaluation.add(&self.0, rows.iter().map(|&row| &data.examples[row]), &self.features(data, rows))
    }
}

impl Model {
    /// Trains on the examples of [`Part::Train`]. `progress` advances by the settings tried, and by epochs.
    ///
    /// Settings are chosen on [`Part::Validation`], and the estimate is made on [`Part::Test`]. For a part that
    /// is missing, groups of related training proteins are held out in turn.
    ///
    /// # Errors
    /// If there are too few proteins or classes, a protein has no embedding, or `progress` stops the run.
    pub fn train(data: &Data, recipe: &Recipe, progress: &dyn Progress) -> Result<Self> {
        recipe.check()?;
        let (study, test) = (Study::new(data, recipe.task, recipe.design.seed)?, data.rows(Part::Test));
        let is_neural = recipe.design.head.is_neural();
        let mut trained = fit(&study, recipe, None, &study.train, progress)?;

        let (mut evaluation, mut scores, mut held) = (Evaluation::default(), Vec::new(), Vec::new());
        let mut judge = |trained: &Trained, rows: &[usize]| {
            if is_neural {
                scores.push(trained.0.scores(&trained.features(data, rows))?.1);
                held.extend(rows);
            }
            if test.is_empty() { trained.evaluate(data, rows, &mut evaluation) } else { Ok(()) }
        };
        match &study.folds {
            None => judge(&trained, &study.validation)?,
            // The whole search runs again without each held-out fold, or its luck would count as accuracy.
            Some(folds) if test.is_empty() || is_neural => {
                for (fold, Split { train, held }) in folds.splits(None) {
                    judge(&fit(&study, recipe, Some(fold), &train, progress)?, &held)?;
                }
            }
            Some(_) => {}
        }
        // The search never ran a neural head, so these are its only held-out scores.
        if is_neural {
            trained.0.settings.sharpness =
                Calibration::fit(&Tensor::stack(&scores), &study.targets.select(&held)).sharpness;
        }
        let (holdout, given) = match &study.folds {
            _ if !test.is_empty() => {
                trained.evaluate(data, &test, &mut evaluation).map(|()| (Holdout::Test, &test))?
            }
            folds => (folds.as_ref().map_or(Holdout::Validation, |folds| folds.holdout), &study.validation),
        };

        let group = |row: &usize| data.examples[*row].group.as_ref();
        let groups = HashSet::<_>::from_iter(study.train.iter().filter_map(group));
        let in_groups = given.iter().filter_map(group).filter(|group| groups.contains(group)).count();
        let seen_in_training = in_groups.max(evaluation.seen_in_training.count());
        trained.0.settings.estimate =
            Some(Estimate { holdout, figures: evaluation.figures(), seen_in_training });
        Ok(trained.0)
    }
}

/// Chooses the settings without one fold, and fits them on `rows`.
fn fit(
    study: &Study<'_>,
    recipe: &Recipe,
    without: Option<usize>,
    rows: &[usize],
    progress: &dyn Progress,
) -> Result<Trained> {
    let (mut trial, verdict) = recipe.choose(study, &study.splits(without), progress)?;
    let (sources, usual_similarity) =
        (trial.sources.clone(), if without.is_none() { usual_similarity(&trial) } else { -1.0 });
    let (head, Prepared { preparation, train, targets, .. }) =
        trial.finish(rows, recipe.design, &verdict, progress)?;
    let proteins = || rows.iter().map(|&row| &study.data.examples[row].protein);
    let settings = Settings {
        sources: sources.iter().map(|&source| study.data.features.sources[source].clone()).collect(),
        head: recipe.design.head,
        penalty: matches!(head, Fitted::Linear(_)).then_some(verdict.penalty),
        shape: if let Fitted::Neural(neural) = &head { Some(neural.shape().clone()) } else { None },
        classes: study.classes.clone(),
        sharpness: verdict.calibration.sharpness,
        usual_similarity,
        ids: proteins().map(|protein| protein.id.clone()).collect(),
        fingerprints: proteins().filter_map(|protein| protein.sequence.fingerprint()).collect(),
        targets: targets.clone(),
        estimate: None,
        label_name: "label".into(),
        locations: Default::default(),
    };
    let neighbours =
        if let Fitted::Neighbours(own) = &head { own.clone() } else { Neighbours::new(&train.rows) };
    Ok(Trained(Model { settings, preparation: preparation.clone(), head, neighbours }, sources))
}

/// How near the training set all but a few held-out proteins come.
fn usual_similarity(trial: &Trial<'_>) -> f32 {
    let step = trial.splits.iter().map(|split| split.held.rows.rows()).sum::<usize>().div_ceil(MOST_COMPARED);
    let nearest = |Prepared { train, held, .. }: &Prepared| {
        let sample = Vec::from_iter((0..held.rows.rows()).step_by(step));
        Neighbours::new(&train.rows).nearest(&held.rows.select_rows(&sample))
    };
    let mut similarities =
        Vec::from_iter(trial.splits.iter().flat_map(nearest).map(|(_, similarity)| similarity));
    similarities.sort_by(f32::total_cmp);
    similarities[(UNUSUAL * similarities.len() as f64) as usize]
}
