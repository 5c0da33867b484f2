//! Tables: one header line, and an empty cell for an absent value.

use std::io::{Cursor, Read, Write};

use serde::Serialize;

use super::limits::{self, RECORD_BYTES, WIDEST};
use super::{Output, input};
use crate::error::ensure;
use crate::{Error, Result};

/// Writes rows. A cell is quoted only if it holds the delimiter, a quote or a line end.
pub struct TableWriter<W: Write>(csv::Writer<W>);

impl From<Output> for TableWriter<Output> {
    fn from(output: Output) -> Self {
        let delimiter = output.delimiter();
        Self::new(output, delimiter)
    }
}

impl<W: Write> TableWriter<W> {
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

/// The text of rows that each have some `cells`, and then many numbers. No number needs quotes, so these go past the
/// checks of [`TableWriter::row`], and take a third of the time.
pub(super) fn rows_of_numbers<'a>(
    rows: impl Iterator<Item = (impl Serialize, &'a [f32])>,
    delimiter: u8,
) -> Result<Vec<u8>> {
    let (mut text, mut digits) = (Vec::new(), zmij::Buffer::new());
    for (cells, numbers) in rows {
        let mut table = TableWriter::new(text, delimiter);
        table.row(cells)?;
        text = table.finish()?;
        text.pop();
        for &number in numbers {
            text.push(delimiter);
            text.extend_from_slice(digits.format(number).as_bytes());
        }
        text.push(b'\n');
    }
    Ok(text)
}

/// What a column of ids is called, likeliest first.
pub(super) const ID_NAMES: [&str; 7] =
    ["id", "identifier", "entry", "accession", "protein_id", "name", "protein"];

/// What spreadsheets, R, pandas and databases write for a missing value, or for a formula that failed.
pub(super) const BLANKS: [&str; 14] = [
    "", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!",
    "#NULL!",
];

/// A row that is not blank.
pub(super) struct Row(csv::ByteRecord);

impl Row {
    pub(super) fn line(&self) -> u64 {
        self.0.position().map_or(0, csv::Position::line)
    }

    /// Its cells, without stray spaces or empty ones at the end.
    pub(super) fn cells(&self) -> Vec<&[u8]> {
        let mut cells: Vec<&[u8]> = self.0.iter().map(<[u8]>::trim_ascii).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        cells
    }

    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        self.0.as_slice().len() + 8 * self.0.len()
    }
}

/// Reads rows, and finds out what separates their cells.
pub(super) struct TableReader {
    reader: csv::Reader<Box<dyn Read + Send>>,
    record: csv::ByteRecord,
    pending: limits::Record,
}

impl TableReader {
    /// `delimiters` are the candidates, likeliest first.
    pub(super) fn new(text: impl Read + Send + 'static, delimiters: &[u8]) -> Result<Self> {
        let (start, text) = input::peek(text, 1 << 20)?;
        let pending = limits::Record::default();
        let text: Box<dyn Read + Send> = Box::new(pending.limit(
            text,
            RECORD_BYTES,
            "a row is over 16 MB; is this a table, and are its quotes closed?",
        ));
        Ok(Self {
            reader: parser(delimiter(&start, delimiters)).from_reader(text),
            record: csv::ByteRecord::new(),
            pending,
        })
    }

    fn read(&mut self) -> Result<Option<Row>> {
        while self.reader.read_byte_record(&mut self.record).map_err(Error::invalid)? {
            self.pending.end();
            ensure!(
                self.record.len() <= WIDEST + 100,
                "a row has {} cells; the limit is {WIDEST} values",
                self.record.len()
            );
            if !self.record.as_slice().trim_ascii().is_empty() {
                return Ok(Some(Row(self.record.clone())));
            }
        }
        Ok(None)
    }
}

impl Iterator for TableReader {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

fn parser(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 16);
    builder
}

/// The likeliest delimiter of a table that starts with `start`. Decimal commas and spaces after delimiters
/// can be as common as the real one, so an earlier candidate wins unless it splits far fewer cells.
fn delimiter(start: &[u8], candidates: &[u8]) -> u8 {
    let cells = |delimiter| {
        let rows = parser(delimiter).from_reader(Cursor::new(start)).into_byte_records().take(30).flatten();
        let splits = Vec::from_iter(
            rows.filter(|row| !row.as_slice().trim_ascii().is_empty()).map(|row| row.len() - 1),
        );
        // What is missing from many rows is part of some cells.
        if 2 * splits.iter().filter(|&&count| count > 0).count() >= splits.len() {
            splits.iter().sum()
        } else {
            0_usize
        }
    };
    let counts = Vec::from_iter(candidates.iter().map(|&delimiter| (delimiter, cells(delimiter))));
    let most = counts.iter().map(|count| count.1).max().unwrap_or(0);
    counts.iter().find(|count| 4 * count.1 >= most).map_or(b'\t', |count| count.0)
}

/// `value` rounded to `decimals` places, for a cell.
pub fn rounded(value: impl Into<f64>, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    (value.into() * scale).round() / scale
}
