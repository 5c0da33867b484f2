//! The one training loop.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::optimiser::{Optimiser, Step};
use super::run::Run;
use super::schedule::Schedule;
use crate::autodiff::{Gradient, Tape, Var};
use crate::checkpoints::key;
use crate::error::ensure;
use crate::random::{self, Random};
use crate::tensor::{self, Precision, Tensor};
use crate::{Progress, Result};

/// Examples, and the loss to lower on them.
pub trait Objective: Sync {
    /// The examples of one epoch, in any order. One may appear several times, or not at all.
    fn epoch(&self, random: &mut Random) -> Vec<usize>;

    /// The loss, summed over `examples`.
    ///
    /// # Errors
    /// If they cannot be read.
    fn loss(
        &self,
        tape: &mut Tape<'_>,
        weights: &[Var],
        examples: &[usize],
        random: &mut Random,
    ) -> Result<Var>;

    /// A hash of the examples, the loss and the starting weights. Only a run that has one can be resumed.
    fn fingerprint(&self) -> Option<u64> {
        None
    }
}

/// The settings of a run. The result depends on them and on the generator, never on the thread count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Training {
    /// Passes over the examples.
    pub epochs: usize,
    /// Examples in one step, whose loss is their mean.
    pub batch: usize,
    /// Examples on one tape. A batch's shards run in parallel, and their gradients are added in order.
    pub shard: usize,
    /// The update rule.
    pub optimiser: Optimiser,
    /// The learning rate, before the schedule.
    pub rate: f32,
    /// The factor on that rate.
    pub schedule: Schedule,
    /// Weight decay.
    pub decay: f32,
    /// A longer gradient is scaled down to this L2 norm. May be infinite.
    pub clip: f32,
    /// The arithmetic of large dense layers. Weights and running averages are always `f32`.
    pub precision: Precision,
}

impl Training {
    /// Trains `weights`, and returns each epoch's mean loss. `progress` advances by one for each epoch. A run that
    /// is resumed from its checkpoints ends with the same bits.
    ///
    /// # Errors
    /// If there is nothing to train on, if the loss stops being finite, or if `progress` stops the run.
    pub fn run(
        &self,
        weights: &mut [Tensor],
        objective: &impl Objective,
        random: &mut Random,
        progress: &dyn Progress,
    ) -> Result<Vec<f32>> {
        ensure!(self.batch > 0 && self.shard > 0, "a batch and a shard need at least one example");
        let key = objective
            .fingerprint()
            .map(|examples| key(("training", format!("{self:?}"), examples, random.get_seed())));
        let (states, checkpoints) =
            (weights.iter().map(|w| self.optimiser.state(w)).collect(), progress.checkpoints().zip(key));
        let mut run = Run { weights, states, random, steps: 0, losses: Vec::new() };
        let mut is_long =
            checkpoints.and_then(|(checkpoints, key)| run.restore(checkpoints.resume(key)?)).is_some();
        if is_long {
            progress.resumed(&format!("{} of {} epochs", run.losses.len(), self.epochs));
        }
        progress.advance(run.losses.len() as u64)?;
        while run.losses.len() < self.epochs {
            self.epoch(&mut run, objective)?;
            if let Some((checkpoints, key)) = checkpoints
                && (checkpoints.is_due() || is_long && run.losses.len() == self.epochs)
            {
                run.save(checkpoints, key)?;
                is_long = true;
            }
            progress.advance(1)?;
        }
        ensure!(
            run.weights.par_iter().all(|w| tensor::dot(w, w).is_finite()),
            "training diverged in its last step"
        );
        Ok(run.losses)
    }

    fn epoch(&self, run: &mut Run<'_>, objective: &impl Objective) -> Result<()> {
        let (mut order, epoch) = (objective.epoch(run.random), run.losses.len());
        ensure!(!order.is_empty(), "there are no examples to train on");
        order.shuffle(run.random);
        let (mut total, steps) = (0.0, order.len().div_ceil(self.batch));
        for (i, batch) in order.chunks(self.batch).enumerate() {
            let (loss, mut gradients) = self.gradients(run.weights, objective, batch, run.random)?;
            let mut scale = 1.0 / batch.len() as f32;
            if self.clip.is_finite() {
                let whole = Vec::from_iter(gradients.into_iter().map(Gradient::into_tensor));
                scale =
                    scale.min(self.clip / whole.iter().map(|g| tensor::dot(g, g)).sum::<f64>().sqrt() as f32);
                gradients = whole.into_iter().map(Gradient::Whole).collect();
            }
            ensure!(
                loss.is_finite(),
                "training diverged in epoch {}: the loss is no longer finite",
                epoch + 1
            );
            total += loss;
            run.steps += 1;
            let elapsed = epoch as f32 + (i as f32 + 0.5) / steps as f32;
            let rate = self.rate * self.schedule.factor(elapsed, self.epochs);
            let step = Step { number: run.steps, rate, decay: self.decay, scale };
            let updates = (&mut *run.weights, gradients, &mut run.states).into_par_iter();
            updates
                .for_each(|(weights, gradient, state)| self.optimiser.update(step, weights, gradient, state));
        }
        run.losses.push(total / order.len() as f32);
        Ok(())
    }

    /// The loss and its gradient, both summed over `batch`.
    fn gradients(
        &self,
        weights: &[Tensor],
        objective: &impl Objective,
        batch: &[usize],
        random: &mut Random,
    ) -> Result<(f32, Vec<Gradient>)> {
        if batch.len() <= self.shard {
            let mut tape = Tape::new(self.precision);
            let weights: Vec<Var> = weights.iter().map(|w| tape.parameter(w)).collect();
            let loss = objective.loss(&mut tape, &weights, batch, random)?;
            return Ok((tape[loss][0], tape.gradients(loss, &weights)));
        }
        // Halving fixes the order of the additions, whichever threads do them.
        let (left, right) = batch.split_at(batch.len().div_ceil(self.shard) / 2 * self.shard);
        let whole = |half: &[usize], random: &mut Random| {
            let (loss, gradients) = self.gradients(weights, objective, half, random)?;
            Ok::<_, crate::Error>((loss, Vec::from_iter(gradients.into_iter().map(Gradient::into_tensor))))
        };
        let mut forked = random::fork(random);
        let (left, right) = rayon::join(|| whole(left, random), || whole(right, &mut forked));
        let ((loss, mut sums), (other_loss, others)) = (left?, right?);
        sums.iter_mut().zip(&others).for_each(|(sum, other)| sum.add(other));
        Ok((loss + other_loss, sums.into_iter().map(Gradient::Whole).collect()))
    }
}
