//! NumPy's `.npy` arrays, and the `.npz` archives that hold them. Pickled arrays are never read.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use zip::{CompressionMethod, ZipArchive};

use super::floats::{self, Float};
use crate::error::ensure;
use crate::tensor::Tensor;
use crate::{Error, Result};

pub(super) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
pub(super) const NPZ_MAGIC: &[u8] = b"PK";

/// What an array's header says.
pub(super) struct Header {
    pub(super) shape: Vec<usize>,
    inner: NpyHeader,
}

impl Header {
    /// Leaves `source` at the first value.
    pub(super) fn read(source: impl Read) -> Result<Self> {
        let inner = plausible_header(source)
            .and_then(|bytes| NpyHeader::from_reader(&bytes[..]))
            .map_err(|e| Error::invalid(format!("not a NumPy array, or a damaged one ({e})")))?;
        ensure!(
            !inner.uses_pickled_array(),
            "the array holds pickled Python objects; save numbers or strings, with allow_pickle=False"
        );
        Ok(Self { shape: inner.shape().iter().map(|&size| size as usize).collect(), inner })
    }

    pub(super) fn float(&self) -> Result<Float> {
        match self.inner.dtype().descr().trim_matches('\'') {
            "<f2" => Ok(Float::F16),
            "<f4" => Ok(Float::F32),
            "<f8" => Ok(Float::F64),
            other => {
                Err(Error::invalid(format!("the array holds {other}; float16, float32 or float64 is needed")))
            }
        }
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.inner.dtype(), DType::Plain(kind) if matches!(kind.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr))
    }

    /// Whether its rows follow each other in the file. pandas often leaves its columns that way instead.
    pub(super) fn is_row_major(&self) -> bool {
        self.inner.order() == Order::C || self.shape.len() < 2
    }

    pub(super) fn tensor(&self, source: impl Read) -> Result<Tensor> {
        match self.shape[..] {
            _ if self.is_row_major() => self.float()?.read(source, &self.shape),
            [rows, cols] => Ok(Tensor::from_matrix(self.float()?.read(source, &[cols, rows])?.matrix().t())),
            _ => Err(Error::invalid("the array is in Fortran order; save it in C order")),
        }
    }

    pub(super) fn strings(self, source: impl Read) -> Result<Vec<String>> {
        floats::check_size(
            &[&self.shape[..], &[self.inner.dtype().num_bytes().unwrap_or(usize::MAX)]].concat(),
        )?;
        NpyFile::with_header(self.inner, BufReader::new(source)).into_vec().map_err(Error::invalid)
    }
}

/// The bytes of a header. The library would trust its length, its nesting and the product of its sizes.
fn plausible_header(mut source: impl Read) -> io::Result<Vec<u8>> {
    const LONGEST: usize = 10_000; // NumPy's own limit.
    let (mut start, mut length) = ([0; 8], [0; 4]);
    source.read_exact(&mut start)?;
    let size_of_length = if start[6] == 1 { 2 } else { 4 };
    source.read_exact(&mut length[..size_of_length])?;
    let mut text = vec![0; (u32::from_le_bytes(length) as usize).min(LONGEST)];
    source.read_exact(&mut text)?;
    let numbers = text.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product: f64 = numbers
        .map(|digits| String::from_utf8_lossy(digits).parse().map_or(1.0, |size: f64| size.max(1.0)))
        .product();
    if product > 1e18 || text.iter().filter(|byte| b"([{".contains(byte)).count() > 6 || text.len() == LONGEST
    {
        return Err(io::Error::other("its header is not that of a plain array"));
    }
    Ok([&start[..], &length[..size_of_length], &text].concat())
}

pub(super) fn read_tensor(mut source: impl Read) -> Result<Tensor> {
    Header::read(&mut source)?.tensor(source)
}

/// Starts an array of `f32`, whose little-endian values must follow.
pub(super) fn write_header(out: impl Write, shape: &[usize]) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    WriteOptions::new_header_only()
        .dtype(dtype("<f4"))
        .shape(&shape)
        .writer(out)
        .write_header_only()
        .map(drop)
}

pub(super) fn write_strings(out: impl Write, strings: &[String]) -> io::Result<()> {
    let longest = strings.iter().map(|string| string.chars().count()).max().unwrap_or(0).max(1);
    let options =
        WriteOptions::<str>::new().dtype(dtype(&format!("<U{longest}"))).shape(&[strings.len() as u64]);
    let mut array = options.writer(out).begin_nd()?;
    strings.iter().try_for_each(|string| array.push(string))?;
    array.finish()
}

fn dtype(name: &str) -> DType {
    DType::Plain(name.parse().expect("a valid type name"))
}

/// An open `.npz` file.
pub(super) struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub(super) fn new(file: File) -> Result<Self> {
        ZipArchive::new(BufReader::new(file))
            .map(Self)
            .map_err(|e| Error::invalid(format!("not an npz file, or one that is cut off ({e})")))
    }

    /// The arrays' names, in the order in which they were saved.
    pub(super) fn names(&self) -> Vec<String> {
        self.0.file_names().flatten().filter_map(|name| name.strip_suffix(".npy").map(String::from)).collect()
    }

    pub(super) fn comment(&self) -> &[u8] {
        self.0.comment()
    }

    /// The header of the array called `name`, and a reader of its values.
    pub(super) fn open(&mut self, name: &str) -> Result<(Header, impl Read)> {
        let mut entry = self.0.by_name(&format!("{name}.npy")).map_err(Error::invalid)?;
        Ok((Header::read(&mut entry).map_err(|error| error.at(format!("array {name}")))?, entry))
    }

    /// Where the values of an array start in the file, if it is stored uncompressed and row by row. Its checksum is checked.
    pub(super) fn offset(&mut self, name: &str) -> Result<Option<u64>> {
        let mut entry = self.0.by_name(&format!("{name}.npy")).map_err(Error::invalid)?;
        let (end, is_stored) = (
            entry.data_start().map(|start| start.saturating_add(entry.size())),
            entry.compression() == CompressionMethod::Stored,
        );
        let header = Header::read(&mut entry)?;
        let Some(end) = end.filter(|_| is_stored && header.is_row_major()) else { return Ok(None) };
        let size = io::copy(&mut BufReader::with_capacity(1 << 18, entry), &mut io::sink())?;
        ensure!(
            size == (header.shape.iter().product::<usize>() * header.float()?.size()) as u64,
            "the array {name} is cut off; copy the file again"
        );
        Ok(end.checked_sub(size))
    }

    pub(super) fn tensor(&mut self, name: &str) -> Result<Tensor> {
        let (header, mut values) = self.open(name)?;
        let tensor = header.tensor(&mut values)?;
        // The checksum is checked at the entry's end.
        io::copy(&mut values, &mut io::sink())?;
        Ok(tensor)
    }
}
