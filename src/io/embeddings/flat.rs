//! Rows that follow each other in a file: an `.npy` array, or a copy of rows that could not be sought.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::Provenance;
use super::file::{Opened, Storage};
use crate::error::ensure;
use crate::io::floats::{self, Float};
use crate::io::input::At;
use crate::tensor::Tensor;
use crate::{Error, Result};

/// Which rows belong to which protein.
#[derive(Default)]
pub(super) struct RowIds {
    ids: Vec<String>,
    /// For per-residue rows, the first row of each protein.
    starts: Option<Vec<usize>>,
    rows: usize,
}

impl RowIds {
    /// Names the next row. With a `position` above 1, it goes on with the protein before it.
    pub(super) fn push(&mut self, id: &str, position: Option<usize>) -> Result<()> {
        let start = self.starts.as_ref().and_then(|starts| starts.last().copied());
        let goes_on = start.is_some_and(|start| position == Some(self.rows - start + 1))
            && self.ids.last().is_some_and(|last| last == id);
        if !goes_on {
            let fits = position.is_none_or(|position| position == 1)
                && (self.rows == 0 || position.is_some() == self.starts.is_some());
            ensure!(fits, "the positions of {id} do not run 1, 2, 3 and so on");
            ensure!(!id.is_empty(), "a row has no id");
            self.ids.push(id.into());
            if position.is_some() {
                self.starts.get_or_insert_default().push(self.rows);
            }
        }
        self.rows += 1;
        Ok(())
    }

    pub(super) fn last(&self) -> Option<&str> {
        self.ids.last().map(String::as_str)
    }

    /// Whether the ids only count the rows, from 0 or from 1.
    pub(super) fn count_rows(&self) -> bool {
        [0, 1]
            .into_iter()
            .any(|first| self.ids.iter().zip(first..).all(|(id, row)| id.parse() == Ok::<usize, _>(row)))
    }
}

pub(super) struct Flat {
    file: File,
    float: Float,
    shape: [usize; 2],
    /// Where the first row starts.
    start: u64,
    starts: Option<Vec<usize>>,
}

impl Flat {
    /// The rows of `file` from the offset `start`.
    pub(super) fn new(file: File, start: u64, float: Float, shape: [usize; 2]) -> Result<Self> {
        let (left, size) = (
            file.metadata()?.len().saturating_sub(start),
            shape[0].saturating_mul(shape[1]).saturating_mul(float.size()),
        );
        ensure!(size as u64 <= left, "the file is cut off; copy it again");
        Ok(Self { file, float, shape, start, starts: None })
    }

    fn rows(&self, first: usize, count: usize) -> Result<Tensor> {
        let start = self.start + (first * self.shape[1] * self.float.size()) as u64;
        self.float.read(At(&self.file, start), &[count, self.shape[1]])
    }

    pub(super) fn opened(mut self, ids: Option<RowIds>, provenance: Option<Provenance>) -> Result<Opened> {
        let [rows, width] = self.shape;
        let named = ids.as_ref().map_or(rows, |ids| ids.rows);
        ensure!(named == rows, "there are {named} ids for {rows} rows");
        let (ids, starts) = ids.map(|ids| (ids.ids, ids.starts)).unzip();
        self.starts = starts.flatten();
        Ok(Opened {
            len: ids.as_ref().map_or(rows, Vec::len),
            ids,
            width,
            provenance,
            storage: Box::new(self),
        })
    }
}

impl Storage for Flat {
    fn read(&self, index: usize) -> Result<Tensor> {
        let Some(starts) = &self.starts else { return Ok(self.rows(index, 1)?.reshape([self.shape[1]])) };
        self.rows(starts[index], starts.get(index + 1).unwrap_or(&self.shape[0]) - starts[index])
    }

    fn read_matrix(&self, first: usize, count: usize) -> Option<Result<Tensor>> {
        self.starts.is_none().then(|| self.rows(first, count))
    }
}

/// Collects rows in a temporary file, which vanishes when it is closed.
pub(super) struct Spool {
    file: BufWriter<File>,
    values: usize,
}

impl Spool {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { file: BufWriter::with_capacity(1 << 16, tempfile::tempfile()?), values: 0 })
    }

    pub(super) fn push(&mut self, rows: &[f32]) -> Result<()> {
        self.values += rows.len();
        self.file.write_all(&floats::encode(rows)).map_err(|error| Error::Io(error).at("its copy in TMPDIR"))
    }

    pub(super) fn finish(self, width: usize) -> Result<Flat> {
        let file =
            self.file.into_inner().map_err(|error| Error::Io(error.into()).at("its copy in TMPDIR"))?;
        Flat::new(file, 0, Float::F32, [self.values / width.max(1), width])
    }
}
