//! The network of an accurate model that reads a language model's states.

use super::architecture::{BLANK, Layout, on_states};
use super::labels::{Kingdom, Labelled};
use super::language::{Identity, Language, States};
use super::objective::{SignalObjective, is_plentiful};
use super::predict::Predictor;
use super::recipe::Recipe;
use crate::linalg::Standardiser;
use crate::protein::AMINO_ACIDS;
use crate::random::Random;
use crate::tensor::Tensor;
use crate::{Progress, Result};

/// After the states, a position has its residue and the kingdom in one-hot form, in this many channels.
pub(super) const ONE_HOT: usize = 32;
/// The size of those ones, which stand beside a thousand standardised values.
const LOUDNESS: f32 = 4.0;
/// Records that show each state's mean and deviation.
const SAMPLE: usize = 200;
/// Of the plentiful records, it is trained on those that the screen doubts this much, and on one in so many others.
const DOUBTED: f32 = 0.003;
const THINNING: u64 = 16;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Head {
    pub(super) standardiser: Standardiser,
    pub(super) weights: Vec<Tensor>,
}

impl Identity {
    /// The width of its layers together.
    pub(super) fn channels(&self) -> usize {
        self.layers.len().saturating_mul(self.width)
    }

    pub(super) fn layout(&self, window: usize) -> Layout {
        on_states(window, self.channels().saturating_add(ONE_HOT))
    }
}

/// Writes the input for one protein. A blank token's position holds only the kingdom.
pub(super) fn fill(
    standardiser: &Standardiser,
    states: Tensor,
    tokens: &[u8],
    kingdom: Kingdom,
    input: &mut [f32],
) {
    let states = standardiser.apply_serial(states);
    for (position, (row, &token)) in input.chunks_mut(states.cols() + ONE_HOT).zip(tokens).enumerate() {
        let (own, one_hot) = row.split_at_mut(states.cols());
        one_hot.fill(0.0);
        one_hot[AMINO_ACIDS.len() + kingdom as usize] = LOUDNESS;
        if token == BLANK {
            own.fill(0.0);
        } else {
            own.copy_from_slice(states.row(position));
            one_hot[usize::from(token)] = LOUDNESS;
        }
    }
}

impl Head {
    pub(super) fn train(
        records: &[&Labelled],
        screen: &Predictor,
        language: &Language,
        recipe: Recipe,
        random: &mut Random,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (window, channels) = (screen.window, language.identity.channels());
        let is_needed = |record: &&Labelled| {
            !is_plentiful(record)
                || record.sequence().fingerprint().is_some_and(|hash| (hash >> 32) % THINNING == 0)
                || screen.suspicion(record.sequence().start(window)) > DOUBTED
        };
        let records = Vec::from_iter(records.iter().copied().filter(is_needed));
        let termini = Vec::from_iter(records.iter().map(|record| record.sequence().start(window)));
        let states: Vec<States> = language.read(&termini, progress)?;
        let sample = states.iter().step_by(states.len().div_ceil(SAMPLE));
        let standardiser =
            Standardiser::fit(&Tensor::stack(&Vec::from_iter(sample.map(|own| own.to_tensor(channels)))));

        let (layout, training) = (language.identity.layout(window), recipe.head_training());
        let objective = SignalObjective {
            layout: &layout,
            records,
            window,
            states: Some((&standardiser, &states)),
            taught: &[],
        };
        progress.start("training on the embeddings", training.epochs as u64);
        let weights = objective.minimise(training, random, progress)?;
        Ok(Self { standardiser, weights })
    }
}
