//! Floating-point numbers as files store them.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::error::ensure;
use crate::tensor::Tensor;
use crate::{Error, Result};

/// No array that is read whole may declare more values. ESM-2 15B's largest has 105 million.
const MOST_VALUES: usize = 1 << 30;
/// Memory is taken no more than this many values ahead of the data, since a file may declare more than it holds.
const TRUSTED_VALUES: usize = 1 << 24;
/// Bytes that are converted at once.
const PIECE: usize = 1 << 15;

/// A little-endian number format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Float {
    F16,
    Bf16,
    F32,
    F64,
}

impl Float {
    pub(super) fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Fills `out` from `bytes`, which hold as many values and are no more than a [`PIECE`].
    fn decode(self, bytes: &[u8], out: &mut [f32]) {
        fn each<T, const N: usize>(bytes: &[u8], out: &mut [T], value: impl Fn([u8; N]) -> T) {
            out.iter_mut().zip(bytes.as_chunks().0).for_each(|(out, &bytes)| *out = value(bytes));
        }
        match self {
            Self::F16 => {
                let halves = &mut [f16::ZERO; PIECE / 2][..out.len()];
                each(bytes, halves, f16::from_le_bytes);
                halves.convert_to_f32_slice(out);
            }
            Self::Bf16 => each(bytes, out, |bytes| bf16::from_le_bytes(bytes).into()),
            Self::F32 => each(bytes, out, f32::from_le_bytes),
            Self::F64 => each(bytes, out, |bytes| f64::from_le_bytes(bytes) as f32),
        }
    }

    /// Fills `out` from `source`.
    pub(super) fn read_into(self, mut source: impl Read, out: &mut [f32]) -> Result<()> {
        let mut read = |bytes: &mut [u8]| {
            source.read_exact(bytes).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => Error::invalid("the file is cut off; copy or download it again"),
                _ => error.into(),
            })
        };
        if self == Self::F32 && cfg!(target_endian = "little") {
            return read(bytemuck::cast_slice_mut(out));
        }
        let mut bytes = [0; PIECE];
        for out in out.chunks_mut(bytes.len() / self.size()) {
            let bytes = &mut bytes[..out.len() * self.size()];
            read(bytes)?;
            self.decode(bytes, out);
        }
        Ok(())
    }

    /// An array of a shape that a file declares.
    pub(super) fn read(self, mut source: impl Read, shape: &[usize]) -> Result<Tensor> {
        check_size(shape)?;
        let (count, mut start) = (shape.iter().product::<usize>(), Tensor::zeros([0]));
        loop {
            let mut values = Tensor::scratch([count.min(TRUSTED_VALUES.max(4 * start.len()))]);
            let (known, rest) = values.split_at_mut(start.len());
            known.copy_from_slice(&start);
            self.read_into(&mut source, rest)?;
            if values.len() == count {
                return Ok(values.reshape(shape));
            }
            start = values;
        }
    }
}

pub(super) fn check_size(shape: &[usize]) -> Result<()> {
    let count = shape.iter().fold(1_usize, |count, &size| count.saturating_mul(size.max(1)));
    ensure!(count <= MOST_VALUES, "an array of shape {shape:?} is too large to read");
    Ok(())
}

pub(super) fn encode(values: &[f32]) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        return bytemuck::cast_slice(values).into();
    }
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[cfg(feature = "files")]
pub(super) fn encode_halves(values: &[f32]) -> Cow<'_, [u8]> {
    let mut halves = vec![f16::ZERO; values.len()];
    halves.convert_from_f32_slice(values);
    halves.iter().map(|half| half.to_le_bytes()).collect::<Vec<_>>().into_flattened().into()
}
