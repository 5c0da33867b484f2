//! One set of sources under one fusion, made ready on each split for any number of heads.

use super::preparation::Preparation;
use super::split::Split;
use super::study::Study;
use crate::fuse;
use crate::heads::{Calibration, Design, Fitted, Head, Inputs, LinearProblem, Neighbours, Neural, Targets};
use crate::tensor::Tensor;
use crate::{Progress, Result};

/// Penalties from strong to weak, so that each fit starts near its solution. The search stops at the first that
/// is no better.
const PENALTIES: [f32; 9] = [1e5, 1e4, 1e3, 300.0, 100.0, 30.0, 10.0, 1.0, 0.1];
/// Near enough to the minimum that held-out scores no longer move; and where a final fit stops.
const SEARCH_TOLERANCE: f64 = 1e-3;
const TOLERANCE: f64 = 1e-4;

/// One split, fused and standardised by what was fitted on its training side.
pub(super) struct Prepared {
    pub(super) split: Split,
    pub(super) preparation: Preparation,
    pub(super) train: Inputs,
    /// Of the training side.
    pub(super) targets: Targets,
    pub(super) held: Inputs,
    problem: Option<LinearProblem>,
}

impl Prepared {
    fn problem(&mut self) -> Result<&mut LinearProblem> {
        let problem =
            self.problem.take().map_or_else(|| LinearProblem::new(&self.train.rows, &self.targets), Ok)?;
        Ok(self.problem.insert(problem))
    }

    fn fit(
        &mut self,
        design: Design,
        penalty: f32,
        tolerance: f64,
        progress: &dyn Progress,
    ) -> Result<Fitted> {
        Ok(match design.head {
            Head::Logistic => Fitted::Linear(self.problem()?.solve(penalty, tolerance, progress)?.0),
            Head::Neighbours => Fitted::Neighbours(Neighbours::new(&self.train.rows)),
            _ => Fitted::Neural(Neural::fit(design, &self.train, &self.targets, progress)?),
        })
    }
}

/// How a head did on the held-out proteins, at its best penalty.
pub(super) struct Verdict {
    pub(super) penalty: f32,
    /// Of each split's held-out proteins in turn.
    pub(super) scores: Tensor,
    pub(super) calibration: Calibration,
    /// The head of the last split.
    pub(super) last: Fitted,
}

pub(super) struct Trial<'a> {
    study: &'a Study<'a>,
    pub(super) sources: Vec<usize>,
    fusion: fuse::Recipe,
    pub(super) splits: Vec<Prepared>,
    /// What [`Trial::finish`] trains on, if that is none of the splits.
    whole: Option<Prepared>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        study: &'a Study<'a>,
        sources: Vec<usize>,
        fusion: fuse::Recipe,
        splits: &[Split],
    ) -> Result<Self> {
        let mut trial = Self { study, sources, fusion, splits: Vec::new(), whole: None };
        trial.splits = splits.iter().map(|split| trial.prepare(split.clone())).collect::<Result<_>>()?;
        Ok(trial)
    }

    fn prepare(&self, split: Split) -> Result<Prepared> {
        let select = |rows| self.study.data.features.select(&self.sources, rows);
        let (preparation, train) = Preparation::fit(&select(&split.train), self.fusion)?;
        let (held, targets) =
            (preparation.apply(&select(&split.held))?, self.study.targets.select(&split.train));
        Ok(Prepared { split, preparation, train, targets, held, problem: None })
    }

    /// Fits a head on each split. A linear one without a `penalty` is fitted at several.
    pub(super) fn judge(
        &mut self,
        design: Design,
        penalty: Option<f32>,
        progress: &dyn Progress,
    ) -> Result<Verdict> {
        let held = self.study.held(self.splits.iter().map(|prepared| &prepared.split));
        let penalty = penalty.or((design.head != Head::Logistic).then_some(0.0));
        let mut best = None::<Verdict>;
        for &penalty in penalty.as_ref().map_or(&PENALTIES[..], std::slice::from_ref) {
            let (mut scores, mut last) = (Vec::new(), None);
            for split in &mut self.splits {
                scores.push(
                    last.insert(split.fit(design, penalty, SEARCH_TOLERANCE, progress)?)
                        .scores(&split.held, &split.targets)?,
                );
            }
            let scores = Tensor::stack(&scores);
            let calibration = Calibration::fit(&scores, &held);
            if best.as_ref().is_some_and(|best| calibration.loss >= best.calibration.loss) {
                break;
            }
            best = last.map(|last| Verdict { penalty, scores, calibration, last });
        }
        Ok(best.expect("there is a split and a penalty"))
    }

    /// The final head on `rows`, and those rows prepared. It goes on from the `verdict` as far as it can.
    pub(super) fn finish(
        &mut self,
        rows: &[usize],
        design: Design,
        verdict: &Verdict,
        progress: &dyn Progress,
    ) -> Result<(Fitted, &Prepared)> {
        let is_same = self.last().split.train == rows;
        if !is_same && self.whole.is_none() {
            self.whole = Some(self.prepare(Split { train: rows.into(), held: Vec::new() })?);
        }
        let prepared = self.whole.as_mut().or(self.splits.last_mut()).expect("there is a split");
        match &verdict.last {
            Fitted::Neural(_) if is_same => return Ok((verdict.last.clone(), prepared)),
            // A learned fusion has other axes on other proteins.
            Fitted::Linear(start) if is_same || !self.fusion.method.is_learned() => {
                prepared.problem()?.start_from(start)
            }
            _ => {}
        }
        Ok((prepared.fit(design, verdict.penalty, TOLERANCE, progress)?, prepared))
    }

    pub(super) fn last(&self) -> &Prepared {
        self.splits.last().expect("there is a split")
    }
}
