//! TSV and CSV: an id, for per-residue rows a position, and the values.
//!
//! Our column names carry the provenance: `esm2-8m@6:fast:17` is value 17 of layer 6.

use std::io::Read;
use std::path::Path;

use super::Provenance;
use super::columns::{self, Columns, is_header, is_integer, number};
use super::file::Opened;
use super::flat::{RowIds, Spool};
use super::writer::{Contents, Sink};
use crate::error::ensure;
use crate::io::limits::WIDEST;
use crate::io::table::{TableReader, TableWriter};
use crate::io::{Output, input};
use crate::tensor::Tensor;
use crate::{Error, Result};

/// A file with this many rows and still no numbers is not a table of embeddings.
const MOST_TITLE_ROWS: usize = 100;

/// The rows read so far.
struct Body {
    columns: Columns,
    provenance: Option<Provenance>,
    ids: RowIds,
    spool: Spool,
}

impl Body {
    fn new(titles: &[(u64, Vec<String>)], first_row: &[&[u8]]) -> Result<Self> {
        let header = columns::header(titles, first_row.len())?;
        let columns = Columns::new(&header, first_row)?;
        let names = Vec::from_iter(columns.values.iter().filter_map(|&i| header.get(i).cloned()));
        Ok(Self { columns, provenance: provenance(&names), ids: RowIds::default(), spool: Spool::new()? })
    }

    fn read(&mut self, cells: &[&[u8]]) -> Result<()> {
        let Columns { id, id_is_doubtful, position, ref values, ref texts, total } = self.columns;
        ensure!(cells.len() <= total, "it has {} cells, but the first row has {total}", cells.len());
        let cell = |i: usize| cells.get(i).copied().unwrap_or_default();
        let value = |i: usize| {
            let cause = || match String::from_utf8_lossy(cell(i)) {
                text if text.is_empty() => {
                    format!("column {} has no value; remove the row, or fill it in", i + 1)
                }
                text => format!("{text:?} in column {} is not a number", i + 1),
            };
            number(cell(i)).ok_or_else(|| Error::invalid(cause()))
        };
        let numbered = texts.iter().find(|&&i| number(cell(i)).is_some() && !is_integer(cell(i)));
        if let Some(i) = numbered {
            return Err(Error::invalid(format!(
                "column {} has a number here but none in the first row; mend that row, or remove the column",
                i + 1
            )));
        }
        if let Some(id) = id.map(cell) {
            ensure!(
                !id_is_doubtful || is_integer(id),
                "cannot tell whether the first column holds ids or values; add a header, and call any column of ids id"
            );
            self.ids.push(
                &String::from_utf8_lossy(id),
                position.map(value).transpose()?.map(|position| position as usize),
            )?;
        }
        self.spool.push(&values.iter().map(|&i| value(i)).collect::<Result<Vec<_>>>()?)
    }
}

pub(super) fn open(bytes: impl Read + 'static) -> Result<Opened> {
    let unknown =
        || Error::invalid("there are no embeddings here: this is not HDF5, npz, npy, or a table of numbers");
    let (mut table, mut titles, mut body, mut rows) =
        (TableReader::new(input::decode(bytes), b"\t;, ")?, Vec::new(), None::<Body>, 0);
    let mut title_cells = 0;
    while let Some((line, cells)) = table.next()? {
        // Two cells above wider rows were no data: a title with a year, or word2vec's counts.
        body = body.filter(|body| !(rows == 1 && body.columns.total <= 2 && cells.len() > 2));
        let body = match &mut body {
            Some(body) => body,
            None if titles.len() == MOST_TITLE_ROWS || title_cells > 2 * WIDEST => return Err(unknown()),
            None if is_header(&cells) => {
                title_cells += cells.len();
                titles.push((
                    line,
                    cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect(),
                ));
                continue;
            }
            None => body.insert(Body::new(&titles, &cells)?),
        };
        rows += 1;
        body.read(&cells).map_err(|error| error.at(format!("line {line}")))?;
    }
    // Our own header, alone, is a shard that got no protein.
    let is_ours = |cells: &[String]| {
        cells
            .iter()
            .position(|cell| cell.contains('@'))
            .and_then(|first| provenance(&cells[first..]))
            .is_some()
    };
    if body.is_none() && matches!(&titles[..], [(_, cells)] if is_ours(cells)) {
        return Spool::new()?.finish(0)?.opened(None, None);
    }
    let Body { columns, provenance, ids, spool } = body.ok_or_else(unknown)?;
    // pandas counts its rows from 0 and R from 1, so joining by such numbers would pair the wrong ones.
    let has_ids = columns.id.is_some() && !(columns.id_is_doubtful && ids.count_rows());
    spool.finish(columns.values.len())?.opened(has_ids.then_some(ids), provenance)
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
