//! The sizes and the training of each neural head: ours, which suit a CPU, and the papers'.

use super::{Head, Shape};
use crate::Result;
use crate::error::ensure;
use crate::nn::{Optimiser, Schedule, Training};
use crate::random::DEFAULT_SEED;
use crate::tensor::Precision;

/// A small training set gets more epochs, until they hold this many steps.
const FEWEST_STEPS: usize = 300;

/// Which head to train, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Design {
    /// Its kind.
    pub head: Head,
    /// Whether to take the papers' settings.
    pub paper: bool,
    /// Overrides [`Shape::width`].
    pub width: Option<usize>,
    /// Overrides the number of epochs.
    pub epochs: Option<usize>,
    /// For everything random.
    pub seed: u64,
}

impl Default for Design {
    fn default() -> Self {
        Head::default().into()
    }
}

impl From<Head> for Design {
    fn from(head: Head) -> Self {
        Self { head, paper: false, width: None, epochs: None, seed: DEFAULT_SEED }
    }
}

impl Design {
    /// Refuses a width or a number of epochs that the head cannot have.
    pub(crate) fn check(self) -> Result<()> {
        let Self { head, width, epochs, .. } = self;
        ensure!(
            head.is_neural() || width.or(epochs).is_none(),
            "the {head} head takes no --width and no --epochs"
        );
        ensure!(epochs != Some(0), "training needs at least one epoch");
        self.shape(vec![1], 1).check()
    }

    /// The sizes of a neural head with these `inputs` and `outputs`.
    pub fn shape(self, inputs: Vec<usize>, outputs: usize) -> Shape {
        let Self { head, paper, .. } = self;
        let usual = match (head, paper) {
            (Head::Attention, true) => 1000,
            (Head::Attention, false) => 512,
            (Head::Transformer, true) => 2048,
            (Head::Dme | Head::Cdme, true) => inputs.iter().copied().min().unwrap_or(1),
            (Head::Dme | Head::Cdme, false) => 256,
            (_, true) => 16_384,
            (_, false) => 1024,
        };
        let width = self.width.unwrap_or(usual);
        let (depth, lstm_width, dropout, hidden) = match (head, paper) {
            (Head::Attention, true) => (32, 0, [0.0, 0.0], vec![(4096, 0.0), (4096, 0.3)]),
            (Head::Attention, false) => (8, 0, [0.3, 0.0], vec![(1024, 0.1); 2]),
            (Head::Transformer, true) => (0, 0, [0.0, 0.0], vec![(width, 0.1); 2]),
            (Head::Dme | Head::Cdme, true) => (0, 1024, [0.0, 0.5], vec![(512, 0.5)]),
            (Head::Dme | Head::Cdme, false) => (0, 256, [0.2, 0.3], vec![]),
            (_, true) => (0, 0, [0.0, 0.0], vec![(width, 0.0), (width, 0.1)]),
            (_, false) => (0, 0, [0.0, 0.3], vec![(width, 0.3); 2]),
        };
        let run = if head.reads_residues() && !paper { 4 } else { 1 };
        Shape { head, inputs, width, depth, lstm_width, run, dropout, hidden, outputs, paper }
    }

    /// How to train a neural head on `count` proteins.
    pub fn training(self, count: usize) -> Training {
        let ours = Training {
            epochs: 8,
            batch: 128,
            shard: 128,
            optimiser: Optimiser::ADAMW,
            // Adam moves every weight alike, so a wider layer's sums move further.
            rate: 1e-3 * (1024.0 / self.width.unwrap_or(1) as f32).min(1.0),
            schedule: Schedule::Cosine { warmup: 0.05 },
            decay: 0.1,
            clip: f32::INFINITY,
            precision: Precision::Fast,
        };
        let drops = |every, factor| Schedule::Steps { every, factor };
        // The paper sums the loss over a batch of 128, so its rate is larger here and its decay smaller.
        let descent = |decay: f32| Training {
            epochs: 100,
            optimiser: Optimiser::Nesterov { momentum: 0.9 },
            rate: 1e-4 * 128.0,
            schedule: drops(30, 0.1),
            decay: decay / 128.0,
            ..ours
        };
        let adam = |epochs, betas, epsilon| Training {
            epochs,
            optimiser: Optimiser::Adam { betas, epsilon },
            rate: 1e-4,
            ..ours
        };
        let training = match (self.head, self.paper) {
            (Head::Attention, true) => descent(1e-4),
            (Head::Transformer, true) => {
                Training { schedule: drops(20, 0.1), decay: 1e-5 / 128.0, ..adam(60, (0.99, 0.98), 1e-9) }
            }
            (Head::Dme | Head::Cdme, true) => Training {
                batch: 64,
                shard: 16,
                schedule: drops(10, 0.2),
                decay: 0.0,
                clip: 5.0,
                ..adam(30, (0.9, 0.999), 1e-8)
            },
            (Head::Dme | Head::Cdme, false) => {
                Training { epochs: 4, batch: 64, shard: 32, rate: 2e-3, ..ours }
            }
            (_, true) => descent(1e-5),
            (_, false) => ours,
        };
        let fewest =
            if self.paper { 0 } else { FEWEST_STEPS.div_ceil(count.div_ceil(training.batch).max(1)) };
        Training { epochs: self.epochs.unwrap_or(training.epochs.max(fewest)), ..training }
    }
}
