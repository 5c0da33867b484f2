//! The text that a few proteins add to each output of a run.

use std::io::Write;

use serde::Serialize;

use super::calls::{CALL_COLUMNS, CallRow};
use super::{deepsig, gff3};
use crate::io::fasta;
use crate::io::table::TableWriter;
use crate::names::named_enum;
use crate::nn::Explanation;
use crate::protein::Protein;
use crate::signal::{Call, Regions};
use crate::{Error, Result};

named_enum! {
    /// How calls are written.
    #[derive(Default)]
    pub enum Format as "a format" {
        /// A table with one row for each protein
        #[default]
        Tsv = "tsv",
        /// GFF3 features
        Gff3 = "gff3" | "gff",
        /// An array with one object for each protein
        Json = "json",
        /// DeepSig's dialect of GFF3
        DeepSigGff3 = "deepsig-gff3",
        /// DeepSig's JSON
        DeepSigJson = "deepsig-json",
    }
}

/// One protein of a run, and what was found for it.
pub(super) struct Record {
    pub(super) protein: Protein,
    /// Its place among the inputs.
    pub(super) file: usize,
    pub(super) is_first: bool,
    pub(super) repeated_id: bool,
    pub(super) call: Option<Call>,
    pub(super) explanation: Option<Explanation>,
}

/// For the calls, the relevance and the mature proteins.
pub(super) type Texts = [Vec<u8>; 3];

pub(super) struct Renderer {
    pub(super) format: Format,
    /// Whether the relevance, and the mature proteins, are wanted.
    pub(super) wanted: [bool; 2],
    /// Of the calls, and of the relevance.
    pub(super) delimiters: [u8; 2],
    /// The name of each input, if there are several.
    pub(super) files: Vec<String>,
}

#[derive(Serialize)]
struct Object<'a> {
    #[serde(flatten)]
    row: CallRow<'a>,
    n_region: Option<[usize; 2]>,
    h_region: Option<[usize; 2]>,
    c_region: Option<[usize; 2]>,
}

impl Renderer {
    pub(super) fn opening(&self) -> Result<Texts> {
        let header = |columns: &[&str], delimiter| {
            let mut table = TableWriter::new(Vec::new(), delimiter);
            table
                .row((columns, Vec::from_iter(self.files.first().map(|_| "file"))))
                .and_then(|()| table.finish())
        };
        let calls = match self.format {
            Format::Tsv => header(&CALL_COLUMNS, self.delimiters[0])?,
            Format::Gff3 => gff3::HEADER.into(),
            Format::DeepSigGff3 => Vec::new(),
            Format::Json | Format::DeepSigJson => "[".into(),
        };
        let relevance =
            header(&["id", "position", "residue", "relevance", "score", "bias", "lost"], self.delimiters[1])?;
        Ok([calls, relevance, Vec::new()])
    }

    pub(super) fn file(&self, record: &Record) -> Option<&str> {
        self.files.get(record.file).map(String::as_str)
    }

    pub(super) fn closing(&self) -> Texts {
        let calls = if matches!(self.format, Format::Json | Format::DeepSigJson) { "\n]\n" } else { "" };
        [calls.into(), Vec::new(), Vec::new()]
    }

    pub(super) fn render(&self, records: &[Record]) -> Result<Texts> {
        let [mut calls, mut mature] = [Vec::new(), Vec::new()];
        let [mut rows, mut relevance] =
            self.delimiters.map(|delimiter| TableWriter::new(Vec::new(), delimiter));
        for record @ Record { protein, call, .. } in records {
            let (residues, file) = (protein.sequence.residues(), self.file(record));
            let row = CallRow { file, ..CallRow::new(&protein.id, &protein.sequence, *call) }
                .noting(protein.lacks_start(), "no true N-terminus (start_type=Edge)")
                .noting(record.repeated_id, "repeated id");
            let regions = || call.and_then(|call| call.regions(residues));
            match self.format {
                Format::Tsv => rows.row(row)?,
                Format::Gff3 => gff3::write(&mut calls, &row, residues.len(), regions())?,
                Format::Json => {
                    let regions = regions().map(Regions::each).unwrap_or_default();
                    let [n_region, h_region, c_region] =
                        regions.map(|region| region.map(|region| region.into_inner().into()));
                    write_element(&mut calls, record, Object { row, n_region, h_region, c_region })?
                }
                Format::DeepSigGff3 => deepsig::write_gff3(&mut calls, protein, *call)?,
                Format::DeepSigJson => write_element(&mut calls, record, deepsig::json(protein, *call))?,
            }
            if let Some(explanation) = record.explanation.as_ref().filter(|_| self.wanted[0]) {
                write_relevance(&mut relevance, protein, explanation, file)?;
            }
            if let Some(site) = call.and_then(|call| call.site).filter(|_| self.wanted[1]) {
                let description = file.map_or(protein.description.clone(), |file| {
                    format!("{} file={file}", protein.description)
                });
                fasta::write(&mut mature, &protein.id, description.trim_start(), &residues[site.position..])?;
            }
        }
        calls.extend(rows.finish()?);
        Ok([calls, relevance.finish()?, mature])
    }
}

fn write_element(out: &mut Vec<u8>, record: &Record, element: impl Serialize) -> Result<()> {
    out.extend(if record.is_first { &b"\n"[..] } else { b",\n" });
    serde_json::to_writer(out, &element).map_err(Error::invalid)
}

fn write_relevance(
    table: &mut TableWriter<impl Write>,
    protein: &Protein,
    explanation: &Explanation,
    file: Option<&str>,
) -> Result<()> {
    let totals = [explanation.score, explanation.leak.bias as f32, explanation.leak.lost as f32];
    // Formatted once, not on every row.
    let totals = totals.map(|total| format!("{total:?}"));
    let residues = protein.sequence.residues().iter().map(|&residue| char::from(residue));
    for (position, (residue, relevance)) in (1..).zip(residues.zip(&explanation.relevance)) {
        table.row((&protein.id, position, residue, relevance, &totals, file.as_slice()))?;
    }
    Ok(())
}
