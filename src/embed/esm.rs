//! ESM-2 (Lin et al. 2023).

use super::model::{Vocabulary, Weights};
use super::transformer::{Block, Norm, Style, Transformer, TransformerShape};
use crate::Result;
use crate::tensor::{Precision, Tensor};

const VOCABULARY: Vocabulary =
    Vocabulary { letters: b"    LAGVSERTIDPKQNFYMHWCXBUZO", unknown: 3, start: 0, end: 2 };

const FREQUENCIES: &str = "rotary_embeddings.inv_freq";

/// Training zeroed the vectors of masked tokens, 80% of 15%, and inference makes up for that.
const UNMASKED_SHARE: f32 = 1.0 - 0.15 * 0.8;

/// The longest sequence in training. The configuration counts two special tokens and two unused positions.
pub(super) fn window(shape: &TransformerShape) -> usize {
    shape.max_position_embeddings - 4
}

pub(super) fn load(
    shape: TransformerShape,
    weights: &dyn Weights,
    depth: usize,
    precision: Precision,
) -> Result<Transformer> {
    shape.check(&VOCABULARY)?;
    let token_vectors =
        weights.tensor("embeddings.word_embeddings.weight", &[shape.vocab_size, shape.hidden_size])?;
    // These come first, to show that the sizes are true before the angles take memory.
    let blocks = Block::load_all(weights, &shape, ["attention.LayerNorm", "LayerNorm"], depth, precision)?;
    let pairs = shape.head_width() / 2;
    // The published checkpoints hold these rounded to 16 bits, and transformers uses them as they are.
    let frequencies = if weights.has(FREQUENCIES) {
        weights.tensor(FREQUENCIES, &[pairs])?
    } else {
        Tensor::from_fn([pairs], |i| 1.0 / 10_000_f32.powf(i as f32 / pairs as f32))
    };
    let angles =
        Tensor::from_fn([window(&shape) + 2, pairs], |i| (i / pairs) as f32 * frequencies[i % pairs]);
    let whole = depth == shape.num_hidden_layers;
    let final_norm =
        whole.then(|| Norm::load(weights, "encoder.emb_layer_norm_after", &shape)).transpose()?;
    Ok(Transformer {
        shape,
        precision,
        vocabulary: VOCABULARY,
        token_vectors: token_vectors.map(|x| x * UNMASKED_SHARE),
        blocks,
        style: Style::PreNorm { cos: angles.map(f32::cos), sin: angles.map(f32::sin), final_norm },
    })
}
