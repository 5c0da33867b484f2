//! ESM-2 as Hugging Face publishes it, and TAPE's BERT: a JSON configuration beside the weights.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::arrays::Arrays;
use super::read_json;
use crate::embed::{Architecture, TransformerShape, Weights};
use crate::error::ensure;
use crate::io::InFile;
use crate::io::hub::{self, Repository};
use crate::{Error, Progress, Result};

/// In order of preference. An index lists the shards of a large model.
pub(super) const WEIGHT_FILES: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];

/// The settings that tell our two models from their relatives, which would load and give wrong numbers.
#[derive(Deserialize)]
struct Kind {
    model_type: Option<String>,
    architectures: Option<Vec<String>>,
    hidden_act: Option<String>,
    position_embedding_type: Option<String>,
    token_dropout: Option<bool>,
    emb_layer_norm_before: Option<bool>,
    type_vocab_size: Option<usize>,
    vocab_size: Option<usize>,
}

#[derive(Deserialize)]
struct ShardIndex {
    weight_map: BTreeMap<String, String>,
}

fn architecture(config: &Path) -> Result<Architecture> {
    let kind: Kind = read_json(config)?;
    let gelu = kind.hidden_act.is_none_or(|activation| activation == "gelu");
    let rotary =
        kind.position_embedding_type.as_deref() == Some("rotary") && kind.emb_layer_norm_before != Some(true);
    let shape = || read_json::<TransformerShape>(config);
    match (kind.model_type.as_deref(), kind.type_vocab_size) {
        (Some("esm"), _)
            if gelu && rotary && kind.token_dropout == Some(true) && kind.vocab_size == Some(33) =>
        {
            Ok(Architecture::Esm2(shape()?))
        }
        (None, Some(token_types)) if gelu && kind.architectures.is_none() && kind.vocab_size == Some(30) => {
            Ok(Architecture::TapeBert { shape: shape()?, token_types })
        }
        (other, _) => {
            let other = other.map_or(String::new(), |name| format!(" (its type is {name:?})"));
            Err(Error::invalid(format!("this model is neither ESM-2 nor TAPE's BERT{other}"))).in_file(config)
        }
    }
}

/// `shard` gives the path of a file that an index names.
fn arrays(weights: &Path, shard: impl Fn(&str) -> Result<PathBuf>) -> Result<Arrays> {
    let mut files = vec![weights.to_path_buf()];
    if weights.extension().is_some_and(|extension| extension == "json") {
        let names: BTreeSet<String> = read_json::<ShardIndex>(weights)?.weight_map.into_values().collect();
        ensure!(
            names.iter().all(|name| hub::is_plain(name)),
            "{} names a file outside its folder",
            weights.display()
        );
        files = names.iter().map(|name| shard(name)).collect::<Result<_>>()?;
    }
    let rename = |name: &str| {
        let name = name.strip_prefix("esm.").or(name.strip_prefix("bert.")).unwrap_or(name);
        // Older files repeat the rotary frequencies in every layer.
        let name = name.rfind("rotary_embeddings.").map_or(name, |start| &name[start..]);
        name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
    };
    let mut arrays = Arrays::default();
    files.iter().try_for_each(|file| arrays.add(file, rename))?;
    // ProtBert's configuration can look like TAPE's, but its tokens are in another order.
    ensure!(!arrays.has("cls.predictions.bias"), "this BERT is not TAPE's, and its vocabulary is unknown");
    Ok(arrays)
}

pub(super) fn open_file(weights: &Path) -> Result<(Architecture, Arrays)> {
    // TAPE publishes `bert-base-pytorch_model.bin` and `bert-base-config.json`.
    let name = weights.file_name().unwrap_or_default().to_string_lossy();
    let prefixed = name
        .strip_suffix("pytorch_model.bin")
        .map(|prefix| weights.with_file_name(format!("{prefix}config.json")));
    let config =
        prefixed.filter(|config| config.is_file()).unwrap_or_else(|| weights.with_file_name("config.json"));
    Ok((architecture(&config)?, arrays(weights, |shard| Ok(weights.with_file_name(shard)))?))
}

pub(super) fn open_hub(repository: &Repository, progress: &dyn Progress) -> Result<(Architecture, Arrays)> {
    // The configuration comes first, so that a model of the wrong kind is refused before its download.
    let architecture = architecture(&repository.file(&["config.json"], progress)?)?;
    Ok((
        architecture,
        arrays(&repository.file(&WEIGHT_FILES, progress)?, |shard| repository.file(&[shard], progress))?,
    ))
}
