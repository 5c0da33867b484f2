//! Choosing the layers, the fusion and the penalty on held-out proteins.

use super::data::{Features, Task};
use super::preparation::Preparation;
use super::split::Split;
use crate::fuse::{self, Method};
use crate::heads::{Calibration, Head, Linear, LinearProblem, Neighbours, Targets};
use crate::random::DEFAULT_SEED;
use crate::tensor::Tensor;
use crate::{Progress, Result};

/// Penalties from strong to weak, so that each fit starts near its solution. The search stops at the first that
/// is no better.
const PENALTIES: [f32; 9] = [1e5, 1e4, 1e3, 300.0, 100.0, 30.0, 10.0, 1.0, 0.1];
/// Layers that are fused. More gain little, and cost as much each.
const LAYERS: usize = 4;
/// Near enough to the minimum that held-out scores no longer move.
const SEARCH_TOLERANCE: f64 = 1e-3;

/// How to train a [`Model`](super::Model). What it leaves open is chosen on held-out proteins.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// The head.
    pub head: Head,
    /// What the labels are. Without it, that is guessed.
    pub task: Option<Task>,
    /// Sources that are used only if they prove among the best, such as every layer of one embedder.
    pub optional_sources: Vec<usize>,
    /// The fusion.
    pub fusion: Option<Method>,
    /// The width of a learned fusion.
    pub dim: Option<usize>,
    /// The L2 penalty: scikit-learn's `1/C`, or its `alpha`.
    pub penalty: Option<f32>,
    /// For the splits and the randomized SVD.
    pub seed: u64,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            head: Head::default(),
            task: None,
            optional_sources: Vec::new(),
            fusion: None,
            dim: None,
            penalty: None,
            seed: DEFAULT_SEED,
        }
    }
}

/// Everything that a search settles.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub(super) sources: Vec<usize>,
    pub(super) fusion: fuse::Recipe,
    pub(super) penalty: f32,
    pub(super) calibration: Calibration,
    /// The solution on one split, for a later fit to start from.
    pub(super) linear: Option<Linear>,
}

pub(super) struct Search<'a> {
    pub(super) features: &'a Features,
    pub(super) targets: &'a Targets,
    pub(super) recipe: &'a Recipe,
    pub(super) progress: &'a dyn Progress,
}

impl Search<'_> {
    pub(super) fn choose(&self, splits: &[Split]) -> Result<Choice> {
        let Recipe { head, ref optional_sources, fusion, .. } = *self.recipe;
        // Nearest neighbours rank the optional sources at almost no cost.
        let rank = |&source: &usize| {
            Ok((self.judge(splits, vec![source], Method::Concat, Head::Neighbours)?.calibration.loss, source))
        };
        let mut ranked = optional_sources.iter().map(rank).collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let with_best = |count: usize| {
            let is_used = |source: &usize| {
                !optional_sources.contains(source) || ranked.iter().take(count).any(|best| best.1 == *source)
            };
            Vec::from_iter((0..self.features.sources.len()).filter(is_used))
        };

        let mut candidates = vec![(with_best(LAYERS), fusion.unwrap_or(Method::Concat))];
        if fusion.is_none() && with_best(LAYERS).len() > 1 {
            candidates.push((with_best(LAYERS), Method::PadAverage));
        }
        if fusion.is_none() && ranked.len() > 1 {
            candidates.push((with_best(1), Method::Concat));
        }
        let choices =
            candidates.into_iter().map(|(sources, method)| self.judge(splits, sources, method, head));
        let choices = choices.collect::<Result<Vec<_>>>()?;
        Ok(choices
            .into_iter()
            .min_by(|a, b| a.calibration.loss.total_cmp(&b.calibration.loss))
            .expect("there is a first candidate"))
    }

    /// One set of sources and one fusion, at its best penalty.
    fn judge(&self, splits: &[Split], sources: Vec<usize>, method: Method, head: Head) -> Result<Choice> {
        let fusion = fuse::Recipe {
            dim: self.recipe.dim.filter(|_| method.is_learned()),
            seed: self.recipe.seed,
            ..fuse::Recipe::new(method)
        };
        let held =
            self.targets.select(&Vec::from_iter(splits.iter().flat_map(|split| split.held.iter().copied())));
        let prepared = splits.iter().map(|Split { train, held }| {
            let (preparation, x) = Preparation::fit(&self.features.select(&sources, train), fusion)?;
            Ok((x, self.targets.select(train), preparation.apply(&self.features.select(&sources, held))?))
        });
        let choice = |penalty, scores: Vec<Tensor>, linear| Choice {
            sources: sources.clone(),
            fusion,
            penalty,
            calibration: Calibration::fit(&Tensor::stack(&scores), &held),
            linear,
        };
        self.progress.advance(1)?;
        if head == Head::Neighbours {
            let scores = prepared.map(|split: Result<_>| {
                split.map(|(x, targets, held)| Neighbours::new(x).scores(&held, &targets))
            });
            return Ok(choice(0.0, scores.collect::<Result<_>>()?, None));
        }

        let problem = |split: Result<_>| {
            split.and_then(|(x, targets, held)| Ok((LinearProblem::new(&x, &targets)?, held)))
        };
        let (mut problems, mut best) = (prepared.map(problem).collect::<Result<Vec<_>>>()?, None::<Choice>);
        for &penalty in self.recipe.penalty.as_ref().map_or(&PENALTIES[..], std::slice::from_ref) {
            let (mut scores, mut linear) = (Vec::new(), None);
            for (problem, held) in &mut problems {
                scores.push(
                    linear.insert(problem.solve(penalty, SEARCH_TOLERANCE, self.progress)?.0).scores(held),
                );
            }
            // A learned fusion has other axes on other proteins.
            let tried = choice(penalty, scores, linear.filter(|_| !method.is_learned()));
            if best.as_ref().is_some_and(|best| tried.calibration.loss >= best.calibration.loss) {
                break;
            }
            best = Some(tried);
        }
        Ok(best.expect("the first penalty is kept"))
    }
}
