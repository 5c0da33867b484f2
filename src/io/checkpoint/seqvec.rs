//! SeqVec: ELMo's `options.json` beside an HDF5 file of weights.

use std::path::Path;

use serde::Deserialize;

use super::arrays::Arrays;
use super::read_json;
use crate::Result;
use crate::embed::{Architecture, SeqVecShape};
use crate::error::ensure;

#[derive(Deserialize)]
struct Options {
    lstm: Lstm,
    char_cnn: Characters,
}

#[derive(Deserialize)]
struct Lstm {
    n_layers: usize,
    dim: usize,
    projection_dim: usize,
    cell_clip: Option<f32>,
    proj_clip: Option<f32>,
    use_skip_connections: bool,
}

#[derive(Deserialize)]
struct Characters {
    embedding: Embedding,
    filters: Vec<(usize, usize)>,
    n_highway: usize,
    activation: String,
    max_characters_per_token: usize,
}

#[derive(Deserialize)]
struct Embedding {
    dim: usize,
}

pub(super) fn open(weights: &Path) -> Result<(Architecture, Arrays)> {
    let Options { lstm, char_cnn } = read_json(&weights.with_file_name("options.json"))?;
    ensure!(
        char_cnn.max_characters_per_token == 50,
        "only ELMo models with words of 50 characters are supported"
    );
    ensure!(
        ["relu", "tanh"].contains(&&*char_cnn.activation),
        "the activation {:?} is not one of ELMo's",
        char_cnn.activation
    );
    let clip = |clip: Option<f32>| clip.filter(|&clip| clip > 0.0).unwrap_or(f32::MAX);
    let shape = SeqVecShape {
        character_width: char_cnn.embedding.dim,
        filters: char_cnn.filters,
        tanh_filters: char_cnn.activation == "tanh",
        highways: char_cnn.n_highway,
        lstm_layers: lstm.n_layers,
        cell_width: lstm.dim,
        projection_width: lstm.projection_dim,
        cell_clip: clip(lstm.cell_clip),
        projection_clip: clip(lstm.proj_clip),
        skips: lstm.use_skip_connections,
    };
    let mut arrays = Arrays::default();
    arrays.add(weights, str::to_string)?;
    Ok((Architecture::SeqVec(shape), arrays))
}
