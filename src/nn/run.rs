//! Where a training run stands between two epochs, and keeping that for later.

use crate::random::Random;
use crate::tensor::{NamedTensors, Tensor};
use crate::{Checkpoints, Result};

/// `f32` holds whole numbers of this many bits exactly.
const DIGIT_BITS: usize = 16;

pub(super) struct Run<'a> {
    pub(super) weights: &'a mut [Tensor],
    /// The optimiser's, for each of the weights.
    pub(super) states: Vec<Tensor>,
    pub(super) random: &'a mut Random,
    pub(super) steps: u32,
    /// Of each finished epoch.
    pub(super) losses: Vec<f32>,
}

impl Run<'_> {
    pub(super) fn save(&self, checkpoints: &dyn Checkpoints, key: u64) -> Result<()> {
        let counts = [self.random.get_word_pos(), self.steps.into()];
        let counts = Tensor::from_fn([2, 8], |i| f32::from((counts[i / 8] >> (i % 8 * DIGIT_BITS)) as u16));
        let losses = Tensor::from_slice([self.losses.len()], &self.losses);
        let numbered =
            self.weights.iter().chain(&self.states).enumerate().map(|(i, tensor)| (i.to_string(), tensor));
        checkpoints.save(
            key,
            &Vec::from_iter(numbered.chain([("counts".into(), &counts), ("losses".into(), &losses)])),
        )
    }

    /// Goes on from what was saved. If that does not fit this run, nothing changes.
    pub(super) fn restore(&mut self, mut saved: NamedTensors) -> Option<()> {
        let (counts, losses) = (saved.take("counts", &[2, 8]).ok()?, saved.get("losses")?.to_vec());
        let own = self.weights.iter().chain(&self.states).enumerate();
        let tensors: Vec<Tensor> =
            own.map(|(i, own)| saved.take(&i.to_string(), own.shape()).ok()).collect::<Option<_>>()?;
        self.weights.iter_mut().chain(&mut self.states).zip(tensors).for_each(|(own, saved)| *own = saved);
        let count =
            |i| counts.row(i).iter().rev().fold(0_u128, |count, &digit| count << DIGIT_BITS | digit as u128);
        self.random.set_word_pos(count(0));
        (self.steps, self.losses) = (count(1) as u32, losses);
        Some(())
    }
}
