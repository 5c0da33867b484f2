//! TSV and CSV: an id, for per-residue rows a position, and the values.
//!
//! Our column names carry the provenance: `esm2-8m@6:fast:17` is value 17 of layer 6.

use std::io::{Read, Write};
use std::path::Path;

use rayon::prelude::*;

use super::Provenance;
use super::columns::{self, Columns, is_header};
use super::file::Opened;
use super::flat::{RowIds, Spool};
use super::writer::{Contents, Sink};
use crate::io::limits::WIDEST;
use crate::io::table::{Row, TableReader, TableWriter, rows_of_numbers};
use crate::io::{Output, input};
use crate::tensor::rows_per_task;
use crate::{Error, Result};

/// A file with this many rows and still no numbers is not a table of embeddings.
const MOST_TITLE_ROWS: usize = 100;
/// Rows are parsed, and written, about this many bytes at a time.
const BATCH_BYTES: usize = 2 << 20;

type Titles = Vec<(u64, Vec<String>)>;

fn unknown() -> Error {
    Error::invalid("there are no embeddings here: this is not HDF5, npz, npy, or a table of numbers")
}

/// The rows above the numbers, and the first rows of those.
fn start(table: &mut TableReader) -> Result<(Titles, Vec<Row>)> {
    let (mut titles, mut title_cells) = (Titles::new(), 0);
    let mut next = table.next().transpose()?;
    while let Some(row) = next {
        next = table.next().transpose()?;
        let cells = row.cells();
        if is_header(&cells) {
            title_cells += cells.len();
            titles.push((
                row.line(),
                cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect(),
            ));
            if titles.len() > MOST_TITLE_ROWS || title_cells > 2 * WIDEST {
                return Err(unknown());
            }
        // Two cells above wider rows are no data: a title with a year, or word2vec's counts.
        } else if !(cells.len() <= 2
            && next.as_ref().is_some_and(|next| next.cells().len() > 2)
            && columns::header(&titles, cells.len())?.len() <= 2)
        {
            return Ok((titles, [row].into_iter().chain(next).collect()));
        }
    }
    Ok((titles, Vec::new()))
}

fn next_batch(table: &mut TableReader) -> Result<Vec<Row>> {
    let (mut rows, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && let Some(row) = table.next().transpose()?
    {
        bytes += row.bytes();
        rows.push(row);
    }
    Ok(rows)
}

pub(super) fn open(bytes: impl Read + Send + 'static) -> Result<Opened> {
    let (mut table, mut ids, mut spool) =
        (TableReader::new(input::decode(bytes), b"\t;, ")?, RowIds::default(), Spool::new()?);
    let (titles, mut batch) = start(&mut table)?;
    let Some(first) = batch.first().map(Row::cells) else {
        // Our own header, alone, is a shard that got no protein.
        let made = |cells: &[String]| provenance(&cells[cells.iter().position(|cell| cell.contains('@'))?..]);
        return if titles.last().and_then(|title| made(&title.1)).is_some() {
            spool.finish(0)?.opened(None, None)
        } else {
            Err(unknown())
        };
    };
    let header = columns::header(&titles, first.len())?;
    let columns = Columns::new(&header, &first)?;
    while !batch.is_empty() {
        let parse = || batch.par_iter().map(|row| columns.read(&row.cells())).collect::<Vec<_>>();
        let (next, entries) = rayon::join(|| next_batch(&mut table), parse);
        for (row, entry) in batch.iter().zip(entries) {
            let named = entry.and_then(|entry| {
                entry.id.map_or(Ok(()), |id| ids.push(&id, entry.position)).map(|()| entry.values)
            });
            spool.push(&named.map_err(|error| error.at(format!("line {}", row.line())))?)?;
        }
        batch = next?;
    }
    if let Some(id) =
        ids.last().filter(|id| ["total", "sum"].iter().any(|word| id.eq_ignore_ascii_case(word)))
    {
        return Err(Error::invalid(format!(
            "the last row, {id}, seems to be no protein; remove or rename it"
        )));
    }
    // pandas counts its rows from 0 and R from 1, so joining by such numbers would pair the wrong ones.
    let has_ids = columns.id.is_some() && !(columns.id_is_doubtful && ids.count_rows());
    let names = Vec::from_iter(columns.values.iter().filter_map(|&i| header.get(i).cloned()));
    spool.finish(columns.values.len())?.opened(has_ids.then_some(ids), provenance(&names))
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
    let found = Provenance {
        embedder,
        layers,
        precision,
        weights: None,
        max_length: None,
        shard: Default::default(),
    };
    (column_names(names.len(), Some(&found)) == names).then_some(found)
}

pub(super) struct Writer {
    output: Output,
    per_residue: bool,
    width: usize,
    /// The id and the position of each row that waits to be written, and their values.
    rows: Vec<(String, Option<usize>)>,
    values: Vec<f32>,
    /// The rows before those.
    texts: Vec<Vec<u8>>,
}

impl Writer {
    pub(super) fn create(path: &Path, contents: &Contents) -> Result<Self> {
        let (mut table, &Contents { per_residue, width, .. }) =
            (TableWriter::from(Output::create(path)?), contents);
        table.row((
            "id",
            per_residue.then_some("position").as_slice(),
            column_names(width, contents.provenance.as_ref()),
        ))?;
        Ok(Self {
            output: table.finish()?,
            per_residue,
            width,
            rows: Vec::new(),
            values: Vec::new(),
            texts: Vec::new(),
        })
    }

    /// Writes the texts, while the waiting rows become the next.
    fn advance(&mut self) -> Result<()> {
        let Self { output, rows, values, texts, width, .. } = self;
        let (delimiter, step) = (output.delimiter(), rows_per_task(*width));
        let render = |(rows, values): (&[(String, Option<usize>)], &[f32])| {
            rows_of_numbers(
                rows.iter().map(|(id, position)| (id, position.as_slice())).zip(values.chunks(*width)),
                delimiter,
            )
        };
        let (written, next) = rayon::join(
            || texts.iter().try_for_each(|text| output.write_all(text)),
            || rows.par_chunks(step).zip(values.par_chunks(step * *width)).map(render).collect::<Result<_>>(),
        );
        rows.clear();
        values.clear();
        *texts = next?;
        Ok(written?)
    }
}

impl Sink for Writer {
    fn push(&mut self, id: &str, _: &[usize], values: &[f32]) -> Result<()> {
        for (row, position) in values.chunks(self.width).zip(1..) {
            self.rows.push((id.into(), self.per_residue.then_some(position)));
            self.values.extend_from_slice(row);
            if size_of_val(&*self.values) + 64 * self.rows.len() >= BATCH_BYTES {
                self.advance()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.advance()?;
        self.advance()?;
        self.output.finish()
    }
}
