//! TAPE's BERT (Rao et al. 2019).

use protlens_kernels::Isa;

use super::model::{Vocabulary, Weights};
use super::transformer::{Block, Norm, Style, Transformer, TransformerShape};
use crate::Result;
use crate::tensor::Precision;

const VOCABULARY: Vocabulary =
    Vocabulary { letters: b"     ABCDEFGHIKLMNOPQRSTUVWXYZ", unknown: 4, start: 2, end: 3 };

/// The most residues that have learned positions, beside the two special tokens.
pub(super) fn window(shape: &TransformerShape) -> usize {
    shape.max_position_embeddings - 2
}

pub(super) fn load(
    shape: TransformerShape,
    token_types: usize,
    weights: &dyn Weights,
    depth: usize,
    precision: Precision,
) -> Result<Transformer> {
    shape.check(&VOCABULARY)?;
    let table = |name: &str, rows| {
        weights.tensor(&format!("embeddings.{name}_embeddings.weight"), &[rows, shape.hidden_size])
    };
    let mut token_vectors = table("word", shape.vocab_size)?;
    // Every token is of the first type.
    Isa::active().add_to_rows(&mut token_vectors, table("token_type", token_types)?.row(0));
    let positions = table("position", shape.max_position_embeddings)?;
    Ok(Transformer {
        shape,
        precision,
        vocabulary: VOCABULARY,
        token_vectors,
        blocks: Block::load_all(
            weights,
            &shape,
            ["attention.output.LayerNorm", "output.LayerNorm"],
            depth,
            precision,
        )?,
        style: Style::PostNorm {
            positions,
            first_norm: Norm::load(weights, "embeddings.LayerNorm", &shape)?,
        },
    })
}
