//! Model files: one safetensors file, whose `protlens` metadata entry is JSON that holds the format's
//! version, the kind of model and its settings.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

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

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("not a protlens model file, or a damaged one ({cause})"))
}

/// A model file whose header has been read.
pub(super) struct ModelFile<R> {
    index: Index,
    header: Header<Box<RawValue>>,
    rest: R,
}

/// Opens `path`, which may be gzipped or a pipe, for `read`.
pub(super) fn open<T>(
    path: &Path,
    read: impl FnOnce(ModelFile<Box<dyn Read + Send>>) -> Result<T>,
) -> Result<T> {
    ModelFile::new(input::unzipped(path).in_file(path)?.0).and_then(read).in_file(path)
}

impl<R: Read> ModelFile<R> {
    pub(super) fn new(mut source: R) -> Result<Self> {
        /// All that a later format is sure to share with this one.
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let index = Index::read(&mut source).map_err(damaged)?;
        let text = index.metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let text = text.ok_or_else(|| damaged("it has no protlens metadata"))?;
        let header = serde_json::from_str::<Header<_>>(text);
        let format = header
            .as_ref()
            .map(|header| header.format)
            .or_else(|_| serde_json::from_str(text).map(|Version { format }| format));
        let format = format.map_err(damaged)?;
        ensure!(
            format <= FORMAT,
            "model format {format} is newer than this protlens reads ({FORMAT}); upgrade protlens"
        );
        Ok(Self { header: header.map_err(damaged)?, index, rest: source })
    }

    pub(super) fn kind(&self) -> &str {
        &self.header.kind
    }

    pub(super) fn model<M: Parts>(self) -> Result<M> {
        let Header { kind, settings, .. } = self.header;
        ensure!(kind == M::KIND, "this is a {kind} model, but a {} model is needed", M::KIND);
        M::from_parts(serde_json::from_str(settings.get()).map_err(damaged)?, self.index.tensors(self.rest)?)
    }
}
