//! safetensors, read and written one tensor at a time.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom, Write};

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::Output;
use super::floats::{self, Float};
use crate::error::ensure;
use crate::tensor::{NamedTensors, Tensor};
use crate::{Error, Result};

/// The format's own limit.
const LARGEST_HEADER: u64 = 100_000_000;

/// A file's table of contents.
pub(super) struct Index {
    pub(super) metadata: Metadata,
    data_start: u64,
}

impl Index {
    pub(super) fn read(mut file: impl Read + Seek) -> Result<Self> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::invalid(format!("cannot read its safetensors header: {cause}"))
        };
        let mut length = [0; 8];
        file.read_exact(&mut length).map_err(|e| damaged(&e))?;
        let length = Some(u64::from_le_bytes(length))
            .filter(|&length| length <= LARGEST_HEADER)
            .ok_or_else(|| damaged(&"no header"))?;
        let mut header = Vec::new();
        file.by_ref().take(length).read_to_end(&mut header)?;
        let metadata: Metadata = serde_json::from_slice(&header).map_err(|e| damaged(&e))?;
        let (data_start, size) = (8 + length, file.seek(SeekFrom::End(0))?);
        ensure!(
            size.checked_sub(data_start) == Some(metadata.data_len() as u64),
            "the file is cut off or damaged; delete it, and copy or download it again"
        );
        Ok(Self { metadata, data_start })
    }

    pub(super) fn tensors(&self, mut file: impl Read + Seek) -> Result<NamedTensors> {
        self.metadata
            .offset_keys()
            .into_iter()
            .map(|name| self.tensor(&mut file, &name).map(|tensor| (name, tensor)))
            .collect()
    }

    pub(super) fn tensor(&self, mut file: impl Read + Seek, name: &str) -> Result<Tensor> {
        let info =
            self.metadata.info(name).ok_or_else(|| Error::invalid(format!("tensor {name} is missing")))?;
        let float = match info.dtype {
            Dtype::F16 => Float::F16,
            Dtype::BF16 => Float::Bf16,
            Dtype::F32 => Float::F32,
            Dtype::F64 => Float::F64,
            other => {
                return Err(Error::invalid(format!(
                    "tensor {name} holds {other}, not floating-point numbers"
                )));
            }
        };
        file.seek(SeekFrom::Start(self.data_start + info.data_offsets.0 as u64))?;
        float.read(file, &info.shape)
    }
}

pub(super) fn write<'a>(
    tensors: impl IntoIterator<Item = (&'a str, &'a Tensor)>,
    metadata: Option<HashMap<String, String>>,
    mut output: Output,
) -> Result<()> {
    let (tensors, mut end) = (Vec::from_iter(tensors), 0);
    let entry = |&(name, tensor): &(&str, &Tensor)| {
        let start = end;
        end += size_of_val(&**tensor);
        (
            name.to_string(),
            TensorInfo { dtype: Dtype::F32, shape: tensor.shape().into(), data_offsets: (start, end) },
        )
    };
    let metadata = Metadata::new(metadata, tensors.iter().map(entry).collect()).map_err(Error::invalid)?;
    let mut header = serde_json::to_vec(&metadata).map_err(Error::invalid)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    ensure!(
        header.len() as u64 <= LARGEST_HEADER,
        "the ids and labels outgrow the 100 MB that a safetensors header holds"
    );
    output.write_all(&[&(header.len() as u64).to_le_bytes()[..], &header].concat())?;
    tensors
        .iter()
        .flat_map(|(_, tensor)| tensor.chunks(1 << 16))
        .try_for_each(|values| output.write_all(&floats::encode(values)))?;
    output.finish()
}
