//! Tables: one header line, and an empty cell for an absent value.

use std::io::Write;

use serde::Serialize;

use crate::{Error, Result};

/// Writes rows. A cell is quoted only if it holds the delimiter, a quote or a line end.
pub struct TableWriter<W: Write>(csv::Writer<W>);

impl<W: Write> TableWriter<W> {
    /// Tab-separated rows.
    pub fn tsv(out: W) -> Self {
        Self::new(out, b'\t')
    }

    /// Rows with any one-byte `delimiter`.
    pub fn new(out: W, delimiter: u8) -> Self {
        Self(csv::WriterBuilder::new().delimiter(delimiter).has_headers(false).from_writer(out))
    }

    /// Writes a tuple, slice or struct of cells as one row; nested ones are flattened.
    ///
    /// # Errors
    /// Those of the output, or if the row is not as long as the ones before it.
    pub fn row(&mut self, cells: impl Serialize) -> Result<()> {
        self.0.serialize(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => Error::Io(error),
            other => Error::invalid(format!("cannot write a table row: {other:?}")),
        })
    }

    /// Writes out what is buffered, and returns the output.
    ///
    /// # Errors
    /// Those of the output.
    pub fn finish(self) -> Result<W> {
        self.0.into_inner().map_err(|error| Error::Io(error.into_error()))
    }
}

/// `value` rounded to `decimals` places, for a cell.
pub fn rounded(value: impl Into<f64>, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    (value.into() * scale).round() / scale
}
