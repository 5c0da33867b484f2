//! TSV and CSV: an id, for per-residue rows a position, and the values.
//!
//! Our column names carry the provenance: `esm2-8m@6:fast:17` is value 17 of layer 6.

use std::io::Read;
use std::path::Path;

use super::Provenance;
use super::file::Opened;
use super::flat::{RowIds, Spool};
use super::writer::{Contents, Sink};
use crate::error::ensure;
use crate::io::Output;
use crate::io::table::{TableReader, TableWriter};
use crate::tensor::Tensor;
use crate::{Error, Result};

/// A file with this many rows and still no numbers is not a table of embeddings.
const MOST_TITLE_ROWS: usize = 100;

fn number(cell: &[u8]) -> Option<f32> {
    let text = str::from_utf8(cell).ok()?;
    text.parse().ok().or_else(|| text.replacen(',', ".", 1).replace('−', "-").trim().parse().ok())
}

fn is_integer(cell: &[u8]) -> bool {
    !cell.is_empty() && cell.iter().all(u8::is_ascii_digit)
}

/// Whether a row could name the columns: it has under half numbers, or counts them as pandas does.
fn is_header(cells: &[&[u8]]) -> bool {
    let values = &cells[usize::from(cells.len() > 1)..];
    let numbers = values.iter().filter(|cell| number(cell).is_some()).count();
    let integers = &cells[cells.iter().rposition(|cell| !is_integer(cell)).map_or(0, |last| last + 1)..];
    let counts_from =
        |first: usize| integers.iter().zip(first..).all(|(cell, n)| *cell == n.to_string().as_bytes());
    let is_numbered = cells.len() - integers.len() <= 2
        && (integers.len() >= 3 || cells[0].is_empty())
        && (counts_from(0) || counts_from(1));
    cells[0] == b"#" || 2 * numbers < values.len() || is_numbered
}

/// What the cells before a row's values are.
#[derive(Clone, Copy)]
struct Columns {
    /// A row number in front of the id, as pandas and R write it.
    skipped: usize,
    has_id: bool,
    /// Whether the only sign of ids is a whole number before a fraction, which later rows must bear out.
    whole_ids: bool,
    has_position: bool,
    total: usize,
}

impl Columns {
    fn new(header: &[String], row: &[&[u8]]) -> Self {
        let name =
            |i: usize| header.get(i).filter(|_| header.len() == row.len()).map(|name| name.to_lowercase());
        let is_whole_before_fraction =
            |i: usize| is_integer(row[i]) && row.get(i + 1).is_some_and(|next| !is_integer(next));
        // A name among numbered columns, or one without a digit among others with, marks the ids.
        let has_digit = |i: usize| name(i).map(|name| name.contains(|c: char| c.is_ascii_digit()));
        let is_id = |i: usize| {
            let named = name(i).is_some_and(|name| ["id", "identifier", "name", ""].contains(&&*name));
            number(row[i]).is_none()
                || named
                || (has_digit(i) == Some(false) && has_digit(row.len() - 1) == Some(true))
        };
        let is_position = |i: usize| name(i).is_some_and(|name| name == "position");
        let skipped = usize::from(row.len() > 2 && is_integer(row[0]) && is_id(1) && !is_position(1));
        let whole_ids = !is_id(skipped) && is_whole_before_fraction(skipped);
        let has_id = is_id(skipped) || whole_ids;
        Self {
            skipped,
            has_id,
            whole_ids,
            has_position: has_id && is_position(skipped + 1),
            total: row.len(),
        }
    }

    fn first_value(self) -> usize {
        self.skipped + usize::from(self.has_id) + usize::from(self.has_position)
    }

    fn read(self, cells: &[&[u8]], ids: &mut RowIds, spool: &mut Spool) -> Result<()> {
        ensure!(
            cells.len() == self.total,
            "it has {} cells, but the first row has {}",
            cells.len(),
            self.total
        );
        let value = |i: usize| {
            let wrong = || {
                Error::invalid(format!(
                    "{:?} in column {} is not a number",
                    String::from_utf8_lossy(cells[i]),
                    i + 1
                ))
            };
            number(cells[i]).ok_or_else(wrong)
        };
        ensure!(
            !self.whole_ids || is_integer(cells[0]),
            "cannot tell whether the first column holds ids or values; add a header, and call any column of ids id"
        );
        if self.has_id {
            let position = self.has_position.then(|| value(self.skipped + 1)).transpose()?;
            ids.push(
                &String::from_utf8_lossy(cells[self.skipped]),
                position.map(|position| position as usize),
            )?;
        }
        spool.push(&(self.first_value()..self.total).map(value).collect::<Result<Vec<_>>>()?)
    }
}

/// The header among the rows above the first of numbers, which has `width` cells. It must be the last of
/// them: a row below it is a protein without values, and no title.
fn take_header(titles: &mut Vec<(u64, Vec<String>)>, width: usize) -> Result<Vec<String>> {
    let fits =
        |cells: &[String]| (width.max(4) - 1..=width).contains(&cells.len()) && !cells[0].starts_with('#');
    let first_wide = titles.iter().position(|(_, cells)| fits(cells));
    let is_blank = |cells: &[String]| cells.len() > 1 && cells[1..].iter().all(|cell| cell == "NA");
    let stray = first_wide
        .and_then(|header| titles.get(header + 1))
        .or(titles.last().filter(|(_, cells)| is_blank(cells)));
    if let Some((line, _)) = stray {
        return Err(Error::invalid("it is neither the header nor a row of numbers; remove it")
            .at(format!("line {line}")));
    }
    Ok(titles.pop().map(|(_, cells)| cells).unwrap_or_default())
}

pub(super) fn open(bytes: impl Read + 'static) -> Result<Opened> {
    let (mut table, mut ids, mut spool) = (TableReader::new(bytes)?, RowIds::default(), Spool::new()?);
    let (mut header, mut columns, mut titles, mut rows) = (Vec::new(), None::<Columns>, Vec::new(), 0);
    while let Some((line, cells)) = table.next()? {
        // Two cells above wider rows were no data: a title with a year, or word2vec's counts.
        if rows == 1 && cells.len() > 2 && columns.is_some_and(|columns| columns.total <= 2) {
            (columns, ids, spool) = (None, RowIds::default(), Spool::new()?);
        }
        if columns.is_none() && is_header(&cells) {
            ensure!(titles.len() < MOST_TITLE_ROWS, "this is not HDF5, npz, npy, or a table of numbers");
            titles
                .push((line, cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()));
            continue;
        }
        if columns.is_none() {
            header = take_header(&mut titles, cells.len())?;
        }
        rows += 1;
        let columns = *columns.get_or_insert_with(|| Columns::new(&header, &cells));
        columns.read(&cells, &mut ids, &mut spool).map_err(|error| error.at(format!("line {line}")))?;
    }
    let columns = columns.ok_or_else(|| {
        Error::invalid("there are no embeddings here: this is not HDF5, npz, npy, or a table of numbers")
    })?;
    let width = columns.total - columns.first_value();
    let provenance = provenance(&header[header.len().saturating_sub(width)..]);
    spool.finish(width)?.opened(columns.has_id.then_some(ids), provenance)
}

fn column_names(width: usize, provenance: Option<&Provenance>) -> Vec<String> {
    let Some(Provenance { embedder, layers, precision, .. }) = provenance else {
        return (1..=width).map(|i| format!("x{i}")).collect();
    };
    layers
        .iter()
        .flat_map(|layer| {
            (1..=width / layers.len()).map(move |i| format!("{embedder}@{layer}:{precision}:{i}"))
        })
        .collect()
}

/// The provenance whose [`column_names`] these are, if there is one.
fn provenance(names: &[String]) -> Option<Provenance> {
    let parts = |name: &String| {
        let (embedder, rest) = name.rsplit_once('@')?;
        let [layer, precision, _] = rest.split(':').collect::<Vec<_>>()[..] else { return None };
        Some((embedder.to_string(), layer.parse().ok()?, precision.parse().ok()?))
    };
    let (embedder, _, precision) = parts(names.first()?)?;
    let mut layers = names.iter().map(|name| Some(parts(name)?.1)).collect::<Option<Vec<usize>>>()?;
    layers.dedup();
    let found = Provenance { embedder, layers, precision, weights: None, max_length: None };
    (column_names(names.len(), Some(&found)) == names).then_some(found)
}

pub(super) struct Writer {
    table: TableWriter<Output>,
    per_residue: bool,
}

impl Writer {
    pub(super) fn create(path: &Path, contents: &Contents) -> Result<Self> {
        let (mut table, per_residue) = (TableWriter::from(Output::create(path)?), contents.per_residue);
        table.row((
            "id",
            per_residue.then_some("position").as_slice(),
            column_names(contents.width, contents.provenance.as_ref()),
        ))?;
        Ok(Self { table, per_residue })
    }
}

impl Sink for Writer {
    fn push(&mut self, id: &str, embedding: &Tensor) -> Result<()> {
        let mut rows = embedding.chunks(embedding.cols()).zip(1..);
        rows.try_for_each(|(row, position)| {
            self.table.row((id, self.per_residue.then_some(position).as_slice(), row))
        })
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.table.finish()?.finish()
    }
}
