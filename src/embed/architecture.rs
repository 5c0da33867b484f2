//! The kinds of language model, and what sets each apart outside its forward pass.

use super::model::{LanguageModel, Weights};
use super::seqvec::SeqVecShape;
use super::transformer::TransformerShape;
use super::unirep::UniRepShape;
use super::{bert, esm, seqvec, unirep};
use crate::Result;
use crate::error::ensure;
use crate::tensor::Precision;

/// No model comes near this in any one size: ESM-2 15B's largest is 20,480.
const LARGEST_SIZE: usize = 1 << 16;
const MOST_LAYERS: usize = 1024;

/// A kind of language model, with its sizes.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize))]
pub enum Architecture {
    /// ESM-2. Its weights have their Hugging Face names, without the `esm.` in front.
    Esm2(TransformerShape),
    /// TAPE's BERT. Its weights have their PyTorch names, without the `bert.` in front.
    TapeBert {
        /// Its sizes.
        shape: TransformerShape,
        /// Rows in its table of token types.
        token_types: usize,
    },
    /// UniRep.
    UniRep(UniRepShape),
    /// SeqVec.
    SeqVec(SeqVecShape),
}

impl Architecture {
    /// The number of layers.
    pub fn layers(&self) -> usize {
        match self {
            Self::Esm2(shape) | Self::TapeBert { shape, .. } => shape.num_hidden_layers,
            Self::UniRep(shape) => shape.layers,
            Self::SeqVec(shape) => 1 + shape.lstm_layers,
        }
    }

    /// The width of each layer's embedding.
    pub fn width(&self) -> usize {
        match self {
            Self::Esm2(shape) | Self::TapeBert { shape, .. } => shape.hidden_size,
            Self::UniRep(shape) => shape.width,
            Self::SeqVec(shape) => 2 * shape.projection_width,
        }
    }

    /// The most residues that it reads at once. Recurrent models have no such limit.
    pub(super) fn window(&self) -> Option<usize> {
        match self {
            Self::Esm2(shape) => Some(esm::window(shape)),
            Self::TapeBert { shape, .. } => Some(bert::window(shape)),
            Self::UniRep(_) | Self::SeqVec(_) => None,
        }
    }

    /// Whether its makers' mean counts the start token, and the end token.
    pub(super) fn pooled_ends(&self) -> (bool, bool) {
        match self {
            Self::Esm2(_) | Self::SeqVec(_) => (false, false),
            Self::TapeBert { .. } => (true, true),
            Self::UniRep(_) => (true, false),
        }
    }

    /// Refuses sizes that no real model has, before anything is allocated for them.
    pub(super) fn check(&self) -> Result<()> {
        let transformer = |s: &TransformerShape| {
            vec![
                s.num_hidden_layers,
                s.hidden_size,
                s.intermediate_size,
                s.num_attention_heads,
                s.vocab_size,
                s.max_position_embeddings,
            ]
        };
        let sizes = match self {
            Self::Esm2(shape) => transformer(shape),
            Self::TapeBert { shape, token_types } => [transformer(shape), vec![*token_types]].concat(),
            Self::UniRep(shape) => vec![shape.layers, shape.width],
            Self::SeqVec(s) => {
                let sizes =
                    [s.character_width, s.filters.len(), s.lstm_layers, s.cell_width, s.projection_width];
                let features = s.filters.iter().fold(0, |sum: usize, filter| sum.saturating_add(filter.1));
                s.filters
                    .iter()
                    .flat_map(|&(taps, count)| [taps, count])
                    .chain(sizes)
                    .chain([features])
                    .collect()
            }
        };
        ensure!(
            sizes.iter().all(|size| (1..=LARGEST_SIZE).contains(size)),
            "the model declares a size of 0, or above {LARGEST_SIZE}"
        );
        ensure!(self.layers() <= MOST_LAYERS, "the model declares more than {MOST_LAYERS} layers");
        Ok(())
    }

    /// Loads the first `depth` layers.
    pub(super) fn load(
        &self,
        weights: &dyn Weights,
        depth: usize,
        precision: Precision,
    ) -> Result<Box<dyn LanguageModel>> {
        Ok(match self.clone() {
            Self::Esm2(shape) => Box::new(esm::load(shape, weights, depth, precision)?),
            Self::TapeBert { shape, token_types } => {
                Box::new(bert::load(shape, token_types, weights, depth, precision)?)
            }
            Self::UniRep(shape) => Box::new(unirep::load(shape, weights, depth, precision)?),
            Self::SeqVec(shape) => Box::new(seqvec::load(shape, weights, depth, precision)?),
        })
    }
}
