//! Choosing the layers, the fusion and the penalty on held-out proteins.

use super::data::Task;
use super::split::Split;
use super::study::Study;
use super::trial::{Trial, Verdict};
use crate::error::ensure;
use crate::fuse::{self, Method};
use crate::heads::{Design, Head};
use crate::{Progress, Result};

/// Layers that are fused. More gain little, and cost as much each.
const LAYERS: usize = 4;

/// How to train a [`Model`](super::Model). What it leaves open is chosen on held-out proteins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    /// The head, and the seed. The paper's design also means concatenation and a penalty of 1, unless others are given.
    pub design: Design,
    /// What the labels are. Without it, that is guessed.
    pub task: Option<Task>,
    /// Sources that are used only if they prove among the best, such as every layer of one embedder.
    pub optional_sources: Vec<usize>,
    /// The fusion.
    pub fusion: Option<Method>,
    /// The width of a learned fusion.
    pub dim: Option<usize>,
    /// The L2 penalty of a linear head: scikit-learn's `1/C`, or its `alpha`.
    pub penalty: Option<f32>,
}

impl Recipe {
    /// Refuses settings that contradict each other, which is worth knowing before anything is embedded.
    ///
    /// # Errors
    /// Names the setting.
    pub fn check(&self) -> Result<()> {
        let head = self.design.head;
        ensure!(
            self.fusion.is_none() || !head.reads_residues(),
            "the {head} head fuses the sources itself, so it takes no --fuse"
        );
        ensure!(
            self.dim.is_none() || self.fusion.is_some_and(Method::is_learned),
            "--dim needs --fuse svd or --fuse one-to-n"
        );
        self.design.check()
    }

    pub(super) fn penalty(&self) -> Option<f32> {
        self.penalty.or(self.design.paper.then_some(1.0))
    }

    pub(super) fn fuse(&self, method: Method) -> fuse::Recipe {
        fuse::Recipe {
            dim: self.dim.filter(|_| method.is_learned()),
            seed: self.design.seed,
            ..fuse::Recipe::new(method)
        }
    }

    /// The best sources and fusion on `splits`. Nearest neighbours, which cost almost nothing, rank the optional
    /// sources, and stand in for a neural head.
    pub(super) fn choose<'a>(
        &self,
        study: &'a Study<'a>,
        splits: &[Split],
        progress: &dyn Progress,
    ) -> Result<(Trial<'a>, Verdict)> {
        let Self { design, ref optional_sources, .. } = *self;
        progress.start("settings tried", 0);
        let judge = |sources, method, design| {
            let mut trial = Trial::new(study, sources, self.fuse(method), splits)?;
            let verdict = trial.judge(design, self.penalty(), progress)?;
            progress.advance(1).map(|()| (trial, verdict))
        };
        let neighbours = Design::from(Head::Neighbours);
        let rank = |&source: &usize| {
            Ok((judge(vec![source], Method::Concat, neighbours)?.1.calibration.loss, source))
        };
        let mut ranked = optional_sources.iter().map(rank).collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let with_best = |count: usize| {
            let is_used = |source: &usize| {
                !optional_sources.contains(source) || ranked.iter().take(count).any(|best| best.1 == *source)
            };
            Vec::from_iter((0..study.data.features.sources.len()).filter(is_used))
        };

        let is_open = self.fusion.is_none() && !design.paper && !design.head.reads_residues();
        let others = [
            (with_best(LAYERS).len() > 1).then(|| (with_best(LAYERS), Method::PadAverage)),
            (ranked.len() > 1).then(|| (with_best(1), Method::Concat)),
        ];
        let design = if design.head.is_neural() { neighbours } else { design };
        let mut best = judge(with_best(LAYERS), self.fusion.unwrap_or(Method::Concat), design)?;
        for (sources, method) in others.into_iter().flatten().filter(|_| is_open) {
            let other = judge(sources, method, design)?;
            if other.1.calibration.loss < best.1.calibration.loss {
                best = other;
            }
        }
        Ok(best)
    }
}
