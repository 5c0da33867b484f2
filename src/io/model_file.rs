//! Model files: one safetensors file, whose `protlens` metadata entry is JSON that holds the format's
//! version, the kind of model and its settings.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use safetensors::Dtype;
use serde::{Deserialize, Serialize};

use super::safetensors::Index;
use super::{InFile, Output, floats, input};
use crate::error::ensure;
use crate::tensor::{NamedTensors, Parts, Tensor};
use crate::{Error, Result};

/// The newest format that this version reads, and the one that it writes.
const FORMAT: u32 = 1;
/// One entry, because safetensors writes several in a random order.
const KEY: &str = "protlens";

#[derive(Serialize, Deserialize)]
struct Header<S> {
    format: u32,
    kind: String,
    settings: S,
}

pub(super) fn save<M: Parts>(model: &M, mut output: Output) -> Result<()> {
    let (settings, tensors) = model.to_parts();
    let header = serde_json::to_string(&Header { format: FORMAT, kind: M::KIND.into(), settings });
    let metadata = HashMap::from([(KEY.to_string(), header.map_err(Error::invalid)?)]);
    output.write_all(&safetensors::serialize(tensors.iter(), Some(metadata)).map_err(Error::invalid)?)?;
    output.finish()
}

impl safetensors::View for &Tensor {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        Tensor::shape(self)
    }

    fn data(&self) -> Cow<'_, [u8]> {
        floats::encode(self).into()
    }

    fn data_len(&self) -> usize {
        self.len() * size_of::<f32>()
    }
}

pub(super) fn load<M: Parts>(path: &Path) -> Result<M> {
    let mut bytes = Vec::new();
    input::unzipped(path).and_then(|(mut file, _)| file.read_to_end(&mut bytes)).in_file(path)?;
    read(&bytes).in_file(path)
}

pub(super) fn read<M: Parts>(bytes: &[u8]) -> Result<M> {
    let mut file = Cursor::new(bytes);
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::invalid(format!("not a protlens model file, or a damaged one ({cause})"))
    };
    let index = Index::read(&mut file).map_err(|e| damaged(&e))?;
    let header = index.metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
    let header = header.ok_or_else(|| damaged(&"it has no protlens metadata"))?;
    let Header::<serde_json::Value> { format, kind, settings } =
        serde_json::from_str(header).map_err(|e| damaged(&e))?;
    ensure!(
        format <= FORMAT,
        "model format {format} is newer than this protlens reads ({FORMAT}); upgrade protlens"
    );
    ensure!(kind == M::KIND, "this is a {kind} model, but a {} model is needed", M::KIND);

    let mut tensors = NamedTensors::default();
    for name in index.metadata.offset_keys() {
        tensors.insert(&name, index.tensor(&mut file, &name)?);
    }
    M::from_parts(serde_json::from_value(settings).map_err(|e| damaged(&e))?, tensors)
}
