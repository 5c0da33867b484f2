//! Model files: one safetensors file, whose `protlens` metadata entry is JSON that holds the format's
//! version, the kind of model and its settings.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::safetensors::{self, Index};
use super::{InFile, Output, input};
use crate::error::ensure;
use crate::tensor::Parts;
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

pub(super) fn save<M: Parts>(model: &M, output: Output) -> Result<()> {
    let (settings, tensors) = model.to_parts();
    let header = serde_json::to_string(&Header { format: FORMAT, kind: M::KIND.into(), settings });
    let metadata = HashMap::from([(KEY.to_string(), header.map_err(Error::invalid)?)]);
    safetensors::write(tensors.iter(), Some(metadata), output)
}

pub(super) fn load<M: Parts>(path: &Path) -> Result<M> {
    with_bytes(path, read)
}

pub(super) fn with_bytes<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let mut bytes = Vec::new();
    input::unzipped(path).and_then(|(mut file, _)| file.read_to_end(&mut bytes)).in_file(path)?;
    parse(&bytes).in_file(path)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("not a protlens model file, or a damaged one ({cause})"))
}

fn header(bytes: &[u8]) -> Result<(Index, Header<serde_json::Value>)> {
    let index = Index::read(Cursor::new(bytes)).map_err(damaged)?;
    let text = index.metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
    let header: Header<_> =
        serde_json::from_str(text.ok_or_else(|| damaged("it has no protlens metadata"))?).map_err(damaged)?;
    let format = header.format;
    ensure!(
        format <= FORMAT,
        "model format {format} is newer than this protlens reads ({FORMAT}); upgrade protlens"
    );
    Ok((index, header))
}

pub(super) fn kind(bytes: &[u8]) -> Result<String> {
    Ok(header(bytes)?.1.kind)
}

pub(super) fn read<M: Parts>(bytes: &[u8]) -> Result<M> {
    let (index, Header { kind, settings, .. }) = header(bytes)?;
    ensure!(kind == M::KIND, "this is a {kind} model, but a {} model is needed", M::KIND);

    let tensors = index.tensors(Cursor::new(bytes))?;
    M::from_parts(serde_json::from_value(settings).map_err(damaged)?, tensors)
}
