//! Writing an embedding file of any format.

use std::path::{Path, PathBuf};

use super::{Provenance, hdf5, npy, npz, table};
use crate::error::ensure;
use crate::io::{format_extension, is_standard};
use crate::names::named_enum;
use crate::tensor::Tensor;
use crate::{Error, Result};

named_enum! {
    /// A format of embedding file.
    pub enum Format as "an extension for embeddings" {
        /// HDF5, with one dataset for each id.
        Hdf5 = "h5" | "hdf5",
        /// A NumPy archive.
        Npz = "npz",
        /// A NumPy array, with its ids in a file beside it.
        Npy = "npy",
        /// Tab-separated text.
        Tsv = "tsv",
        /// Comma-separated text.
        Csv = "csv",
    }
}

impl Format {
    /// The format that the extension of `path` names. Standard output and devices take TSV.
    ///
    /// # Errors
    /// If it names none.
    pub fn of(path: &Path) -> Result<Self> {
        if is_standard(path) || (path.starts_with("/dev") && path.extension().is_none()) {
            return Ok(Self::Tsv);
        }
        let format = Self::named_by(path)?;
        let gzipped = path.extension().is_some_and(|extension| extension == "gz");
        ensure!(
            !(gzipped && matches!(format, Self::Hdf5 | Self::Npz)),
            "{}: {format} files cannot be written gzipped",
            path.display()
        );
        ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
        Ok(format)
    }

    pub(super) fn named_by(path: &Path) -> Result<Self> {
        format_extension(path).parse().map_err(|error: Error| error.at(path.display()))
    }

    /// Every file that writing to `path` makes.
    pub fn files(self, path: &Path) -> Vec<PathBuf> {
        [path.into()]
            .into_iter()
            .chain(npy::companions(path).into_iter().filter(|_| self == Self::Npy))
            .collect()
    }
}

/// What an [`EmbeddingWriter`] will be given.
#[derive(Clone, Debug)]
pub struct Contents {
    /// Rows in all: proteins, or residues.
    pub rows: usize,
    /// Columns.
    pub width: usize,
    /// Whether each embedding is `[residues, width]`, and not `[width]`.
    pub per_residue: bool,
    /// What made them.
    pub provenance: Option<Provenance>,
}

pub(super) trait Sink: Send {
    /// `shape` is `[width]`, or `[residues, width]`.
    fn push(&mut self, id: &str, shape: &[usize], values: &[f32]) -> Result<()>;

    /// One vector for each id.
    fn push_rows(&mut self, ids: &[String], rows: &Tensor) -> Result<()> {
        ids.iter().zip(rows.chunks(rows.cols())).try_for_each(|(id, row)| self.push(id, &[row.len()], row))
    }

    fn finish(self: Box<Self>) -> Result<()>;
}

/// Writes embeddings one at a time. The file appears only at [`EmbeddingWriter::finish`].
pub struct EmbeddingWriter {
    sink: Box<dyn Sink>,
    path: PathBuf,
    width: usize,
    rows_left: usize,
}

impl EmbeddingWriter {
    /// Starts a file in the format that its extension names.
    ///
    /// # Errors
    /// If that is none, or the file cannot be made.
    pub fn create(path: &Path, contents: &Contents) -> Result<Self> {
        let sink: Result<Box<dyn Sink>> = match Format::of(path)? {
            Format::Hdf5 => hdf5::Writer::create(path, contents).map(|sink| Box::new(sink) as _),
            Format::Npz => npz::Writer::create(path, contents).map(|sink| Box::new(sink) as _),
            Format::Npy => npy::Writer::create(path, contents).map(|sink| Box::new(sink) as _),
            Format::Tsv | Format::Csv => {
                table::Writer::create(path, contents).map(|sink| Box::new(sink) as _)
            }
        };
        Ok(Self {
            sink: sink.map_err(|error| named(error, path))?,
            path: path.into(),
            width: contents.width,
            rows_left: contents.rows,
        })
    }

    /// Adds one protein. Where ids are names, a repeated one becomes `ID (2)`, which no header's first word is.
    ///
    /// # Errors
    /// Those of the disk, or if the embedding is not as announced.
    pub fn push(&mut self, id: &str, embedding: &Tensor) -> Result<()> {
        self.count(embedding)?;
        self.sink.push(id, embedding.shape(), embedding).map_err(|error| named(error, &self.path))
    }

    /// Adds a protein for each of `ids`, with that row of `rows` as its embedding.
    ///
    /// # Errors
    /// As for [`EmbeddingWriter::push`].
    pub fn push_rows(&mut self, ids: &[String], rows: &Tensor) -> Result<()> {
        ensure!(ids.len() == rows.rows(), "there are {} ids for {} rows", ids.len(), rows.rows());
        self.count(rows)?;
        self.sink.push_rows(ids, rows).map_err(|error| named(error, &self.path))
    }

    fn count(&mut self, rows: &Tensor) -> Result<()> {
        ensure!(
            rows.cols() == self.width && rows.rows() <= self.rows_left,
            "embeddings of shape {:?} were not announced",
            rows.shape()
        );
        self.rows_left -= rows.rows();
        Ok(())
    }

    /// Completes the file and gives it its name.
    ///
    /// # Errors
    /// Those of the disk, or if rows that were announced are missing.
    pub fn finish(self) -> Result<()> {
        ensure!(self.rows_left == 0, "{} announced rows were never written", self.rows_left);
        self.sink.finish().map_err(|error| named(error, &self.path))
    }
}

/// Names the file, unless an `Output` has.
fn named(error: Error, path: &Path) -> Error {
    let has_name = matches!(&error, Error::At { .. })
        || matches!(&error, Error::Io(cause) if cause.get_ref().is_some_and(|inner| inner.is::<Error>()));
    if has_name { error } else { error.at(path.display()) }
}
