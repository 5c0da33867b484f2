//! Proteins with named fields: FASTA with `key=value` in its headers, or the rows of a table.

use std::io::Read;
use std::path::Path;

use crate::error::ensure;
use crate::io::table::{BLANKS, ID_NAMES, Row, TableReader};
use crate::io::{InFile, fasta, input, input_name};
use crate::protein::Protein;
use crate::{Error, Result};

const SEQUENCE_NAMES: [&str; 7] =
    ["sequence", "seq", "aa_sequence", "sequences", "protein_sequence", "aa_seq", "primary"];

pub(super) const LABEL_NAMES: [&str; 3] = ["label", "target", "class"];

pub(super) struct Record {
    pub(super) protein: Protein,
    pub(super) fields: Vec<(String, String)>,
}

impl Record {
    /// The field called `name`, in any case.
    pub(super) fn field(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<Record>> {
    let (start, text) = input::peek(input::text(path)?, 4096).in_file(path)?;
    ensure!(!start.is_empty(), "{}: the file is empty", input_name(path));
    ensure!(
        !start.starts_with(b"PK\x03\x04"),
        "{}: this is a workbook or a zip file; save the sheet as CSV",
        input_name(path)
    );
    if !start.trim_ascii_start().starts_with(b">") {
        return table(text).in_file(path);
    }
    let record = |protein: Protein| Record { fields: header_fields(&protein.description), protein };
    fasta::Reader::from_text(path, text)?.map(|protein| protein.map(record)).collect()
}

/// A value runs up to the next key, so it may hold spaces, as UniProt's `OS=Homo sapiens` does.
fn header_fields(description: &str) -> Vec<(String, String)> {
    let mut fields: Vec<(String, String)> = Vec::new();
    for word in description.split_whitespace() {
        match (word.split_once('='), fields.last_mut()) {
            (Some((key, value)), _) => fields.push((key.into(), value.into())),
            (None, Some((_, value))) => value.extend([" ", word]),
            (None, None) => {}
        }
    }
    // NCBI writes `[key=value]`.
    for (key, value) in fields.iter_mut().filter(|(key, _)| key.starts_with('[')) {
        key.remove(0);
        value.truncate(value.rfind(']').unwrap_or(value.len()));
    }
    fields
}

fn table(text: impl Read + Send + 'static) -> Result<Vec<Record>> {
    let texts = |row: Row| {
        (
            row.line(),
            Vec::from_iter(row.cells().iter().map(|cell| String::from_utf8_lossy(cell).trim().to_string())),
        )
    };
    let mut rows = TableReader::new(text, b"\t;,")?.map(|row| row.map(texts)).collect::<Result<Vec<_>>>()?;
    // Title rows are narrower than most of the table.
    let mut widths = Vec::from_iter(rows.iter().map(|(_, cells)| cells.len()));
    widths.sort_unstable();
    let usual = widths.get(widths.len() / 2).copied().unwrap_or(0).max(2);
    // R leaves the column of row names out of its header.
    let is_known =
        |cell: &String| SEQUENCE_NAMES.iter().chain(&LABEL_NAMES).any(|name| cell.eq_ignore_ascii_case(name));
    if let Some((_, header)) =
        rows.first_mut().filter(|(_, cells)| cells.len() + 1 == usual && cells.iter().any(is_known))
    {
        header.insert(0, String::new());
    }
    let mut rows = rows.into_iter().skip_while(|(_, cells)| cells.len() < usual);
    let (_, header) = rows.next().ok_or_else(|| {
        Error::invalid("this is neither FASTA nor a table with a header and at least two columns")
    })?;

    let named = |names: &[&str]| {
        names.iter().find_map(|name| header.iter().position(|own| own.eq_ignore_ascii_case(name)))
    };
    let sequence = named(&SEQUENCE_NAMES);
    // Without sequences, rows must have ids to be joined by.
    let id = named(&ID_NAMES).or((sequence.is_none() || header[0].is_empty()).then_some(0));
    let record = |number: usize, mut cells: Vec<String>| {
        ensure!(
            cells.len() <= header.len(),
            "it has {} cells, but the header has {}",
            cells.len(),
            header.len()
        );
        // The first row names every field. In the others a missing cell costs nothing, however wide the header is.
        let needed = [id, sequence, (number == 1).then(|| header.len() - 1)].into_iter().flatten().max();
        cells.resize(cells.len().max(needed.map_or(0, |last| last + 1)), String::new());
        let protein = Protein {
            id: id
                .map(|i| cells[i].clone())
                .filter(|id| !id.is_empty())
                .unwrap_or_else(|| format!("row {number}")),
            description: String::new(),
            sequence: sequence
                .filter(|&i| !BLANKS.contains(&&*cells[i]))
                .map(|i| cells[i].parse())
                .transpose()?
                .unwrap_or_default(),
        };
        let fields = header
            .iter()
            .cloned()
            .zip(cells)
            .enumerate()
            .filter(|(i, field)| ![id, sequence].contains(&Some(*i)) && !field.0.is_empty());
        Ok(Record { protein, fields: fields.map(|(_, field)| field).collect() })
    };
    rows.zip(1..)
        .map(|((line, cells), number)| {
            record(number, cells).map_err(|error| error.at(format!("line {line}")))
        })
        .collect()
}
