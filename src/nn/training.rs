//! The one training loop.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::optimiser::{Optimiser, Step};
use super::schedule::Schedule;
use crate::autodiff::{Tape, Var};
use crate::error::ensure;
use crate::random::{self, Random};
use crate::tensor::{self, Tensor};
use crate::{Progress, Result};

/// Examples, and the loss to lower on them.
pub trait Objective: Sync {
    /// The examples of one epoch, in any order. One may appear several times, or not at all.
    fn epoch(&self, random: &mut Random) -> Vec<usize>;

    /// The loss, summed over `examples`.
    fn loss(&self, tape: &mut Tape<'_>, weights: &[Var], examples: &[usize], random: &mut Random) -> Var;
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
}

impl Training {
    /// Trains `weights`, and returns each epoch's mean loss. `progress` advances by one for each epoch.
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
        let mut states: Vec<Tensor> = weights.iter().map(|w| self.optimiser.state(w)).collect();
        let (mut losses, mut number) = (Vec::new(), 0);
        for epoch in 0..self.epochs {
            let mut order = objective.epoch(random);
            ensure!(!order.is_empty(), "there are no examples to train on");
            order.shuffle(random);
            let (mut total, steps) = (0.0, order.len().div_ceil(self.batch));
            for (i, batch) in order.chunks(self.batch).enumerate() {
                let (loss, gradients) = self.gradients(weights, objective, batch, random);
                let norm = gradients.iter().map(|g| tensor::dot(g, g)).sum::<f64>().sqrt() as f32;
                ensure!(
                    loss.is_finite() && norm.is_finite(),
                    "training diverged in epoch {}: the loss is no longer finite",
                    epoch + 1
                );
                total += loss;
                number += 1;
                let elapsed = epoch as f32 + (i as f32 + 0.5) / steps as f32;
                let rate = self.rate * self.schedule.factor(elapsed, self.epochs);
                let scale = (1.0 / batch.len() as f32).min(self.clip / norm);
                let step = Step { number, rate, decay: self.decay, scale };
                (&mut *weights, &gradients, &mut states).into_par_iter().for_each(
                    |(weights, gradient, state)| self.optimiser.update(step, weights, gradient, state),
                );
            }
            losses.push(total / order.len() as f32);
            progress.advance(1)?;
        }
        Ok(losses)
    }

    /// The loss and its gradient, both summed over `batch`.
    fn gradients(
        &self,
        weights: &[Tensor],
        objective: &impl Objective,
        batch: &[usize],
        random: &mut Random,
    ) -> (f32, Vec<Tensor>) {
        if batch.len() <= self.shard {
            let mut tape = Tape::default();
            let weights: Vec<Var> = weights.iter().map(|w| tape.parameter(w)).collect();
            let loss = objective.loss(&mut tape, &weights, batch, random);
            return (tape[loss][0], tape.gradients(loss, &weights));
        }
        // Halving fixes the order of the additions, whichever threads do them.
        let (left, right) = batch.split_at(batch.len().div_ceil(self.shard) / 2 * self.shard);
        let mut forked = random::fork(random);
        let ((loss, mut sums), (other_loss, others)) = rayon::join(
            || self.gradients(weights, objective, left, random),
            || self.gradients(weights, objective, right, &mut forked),
        );
        sums.iter_mut().zip(&others).for_each(|(sum, other)| sum.add(other));
        (loss + other_loss, sums)
    }
}
