//! safetensors, read and written one tensor at a time.

use std::collections::HashMap;
use std::io::{Read, Write};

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
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    data_start: u64,
}

fn damaged() -> Error {
    Error::invalid("the file is cut off or damaged; delete it, and copy or download it again")
}

impl Index {
    /// Leaves `source` at the first tensor.
    pub(super) fn read(mut source: impl Read) -> Result<Self> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::invalid(format!("cannot read its safetensors header: {cause}"))
        };
        let mut length = [0; 8];
        source.read_exact(&mut length).map_err(|e| unreadable(&e))?;
        let length = Some(u64::from_le_bytes(length))
            .filter(|&length| length <= LARGEST_HEADER)
            .ok_or_else(|| unreadable(&"no header"))?;
        let mut header = Vec::new();
        source.take(length).read_to_end(&mut header)?;
        Ok(Self {
            metadata: serde_json::from_slice(&header).map_err(|e| unreadable(&e))?,
            data_start: 8 + length,
        })
    }

    /// Reads every tensor, and so the rest of `source`.
    pub(super) fn tensors(&self, mut source: impl Read) -> Result<NamedTensors> {
        let tensor =
            |name: String| values(&mut source, &name, self.info(&name)?).map(|tensor| (name, tensor));
        let tensors = self.metadata.offset_keys().into_iter().map(tensor).collect::<Result<_>>()?;
        // A gzip stream checks itself at its end.
        if source.read(&mut [0])? == 0 { Ok(tensors) } else { Err(damaged()) }
    }

    /// The index of a file whose tensors are read by name.
    #[cfg(feature = "files")]
    pub(super) fn of_file(file: &std::fs::File) -> Result<Self> {
        let (index, size) = (Self::read(file)?, file.metadata()?.len());
        if size.checked_sub(index.data_start) == Some(index.metadata.data_len() as u64) {
            Ok(index)
        } else {
            Err(damaged())
        }
    }

    #[cfg(feature = "files")]
    pub(super) fn tensor(&self, mut file: impl Read + std::io::Seek, name: &str) -> Result<Tensor> {
        let info = self.info(name)?;
        file.seek(std::io::SeekFrom::Start(self.data_start + info.data_offsets.0 as u64))?;
        values(file, name, info)
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.metadata.info(name).ok_or_else(|| Error::invalid(format!("tensor {name} is missing")))
    }
}

fn values(source: impl Read, name: &str, info: &TensorInfo) -> Result<Tensor> {
    let float = match info.dtype {
        Dtype::F16 => Float::F16,
        Dtype::BF16 => Float::Bf16,
        Dtype::F32 => Float::F32,
        Dtype::F64 => Float::F64,
        other => {
            return Err(Error::invalid(format!("tensor {name} holds {other}, not floating-point numbers")));
        }
    };
    float.read(source, &info.shape)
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
