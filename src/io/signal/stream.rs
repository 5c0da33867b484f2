//! Proteins in, calls out, in flat memory. One batch is read and one written while a third is predicted.

use std::collections::BTreeMap;
use std::io::Write;

use rayon::prelude::*;

use super::calls::{CALL_COLUMNS, CallRow};
use super::gff3;
use crate::ids::{RepeatedIds, Tally};
use crate::io::table::TableWriter;
use crate::io::{Output, fasta};
use crate::names::named_enum;
use crate::nn::Explanation;
use crate::protein::Protein;
use crate::relevance::Rule;
use crate::signal::{Class, Explainer, Predictor};
use crate::{Error, Progress, Result};

/// Proteins in one thread's task, and tasks in a batch for each thread.
const TASK: usize = 16;
const TASKS_PER_THREAD: usize = 32;
/// A batch of giant records is closed early.
const BATCH_RESIDUES: usize = 8 << 20;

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
    }
}

/// Where [`predict_stream`] writes.
pub struct Destinations {
    /// A call for each protein.
    pub calls: Output,
    /// The format of the calls.
    pub format: Format,
    /// A table of each residue's relevance, and the rule that gives it.
    pub relevance: Option<(Output, Rule)>,
    /// FASTA of the proteins that have a peptide, without it.
    pub mature: Option<Output>,
}

/// What a run saw.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The number of proteins of each class, and under `None` of those without a call.
    pub counts: BTreeMap<Option<Class>, usize>,
    /// The records whose id had come before.
    pub repeated: Tally,
}

struct Record {
    protein: Protein,
    first: bool,
    repeated_id: bool,
}

/// The text for each destination, from one task.
#[derive(Default)]
struct Rendered {
    texts: [Vec<u8>; 3],
    classes: Vec<Option<Class>>,
}

struct Renderer<'a> {
    predictor: &'a Predictor,
    explainer: Option<Explainer<'a>>,
    format: Format,
    mature: bool,
    /// Of the calls, and of the relevance.
    delimiters: [u8; 2],
}

/// Predicts every protein, writes the results in the input's order, and finishes the outputs.
///
/// # Errors
/// Those of the input, the outputs and `progress`. No output file appears then.
pub fn predict_stream(
    predictor: &Predictor,
    mut proteins: impl Iterator<Item = Result<Protein>> + Send,
    destinations: Destinations,
    progress: &dyn Progress,
) -> Result<Summary> {
    let Destinations { calls, format, relevance, mature } = destinations;
    let (relevance, rule) = relevance.unzip();
    let explainer = rule.map(|rule| predictor.explainer(rule));
    let delimiters = [calls.delimiter(), relevance.as_ref().unwrap_or(&calls).delimiter()];
    let renderer = Renderer { predictor, explainer, format, mature: mature.is_some(), delimiters };
    let mut outputs = [Some(calls), relevance, mature];
    let (mut ids, mut first, mut counts) = (RepeatedIds::default(), true, BTreeMap::new());

    let mut read = || {
        let (mut batch, mut residues) = (Vec::new(), 0);
        while batch.len() < TASK * TASKS_PER_THREAD * rayon::current_num_threads()
            && residues < BATCH_RESIDUES
            && let Some(protein) = proteins.next().transpose()?
        {
            residues += protein.sequence.len();
            batch.push(Record {
                first: std::mem::take(&mut first),
                repeated_id: ids.is_repeat(&protein.id),
                protein,
            });
        }
        Ok::<_, Error>(batch)
    };
    let mut write = |tasks: Vec<Rendered>| {
        for Rendered { texts, classes } in tasks {
            for (output, text) in outputs.iter_mut().zip(texts) {
                output.as_mut().map_or(Ok(()), |output| output.write_all(&text))?;
            }
            classes.iter().for_each(|&class| *counts.entry(class).or_default() += 1);
            progress.advance(classes.len() as u64)?;
        }
        Ok::<_, Error>(())
    };

    let (mut batch, mut rendered) = (read()?, vec![renderer.opening()?]);
    while !batch.is_empty() {
        let (next, current) = rayon::join(
            || write(rendered).and_then(|()| read()),
            || {
                batch
                    .par_chunks(TASK)
                    .with_max_len(1)
                    .map(|task| renderer.render(task))
                    .collect::<Result<_>>()
            },
        );
        (batch, rendered) = (next?, current?);
    }
    rendered.push(renderer.closing());
    write(rendered)?;
    Output::finish_all(outputs.into_iter().flatten())?;
    Ok(Summary { counts, repeated: ids.repeats })
}

impl Renderer<'_> {
    fn opening(&self) -> Result<Rendered> {
        let header = |columns: &[&str], delimiter| {
            let mut table = TableWriter::new(Vec::new(), delimiter);
            table.row(columns).and_then(|()| table.finish())
        };
        let calls = match self.format {
            Format::Tsv => header(&CALL_COLUMNS, self.delimiters[0])?,
            Format::Gff3 => gff3::HEADER.into(),
            Format::Json => "[".into(),
        };
        let relevance =
            header(&["id", "position", "residue", "relevance", "score", "bias", "lost"], self.delimiters[1])?;
        Ok(Rendered { texts: [calls, relevance, Vec::new()], classes: Vec::new() })
    }

    fn closing(&self) -> Rendered {
        let calls = if self.format == Format::Json { "\n]\n" } else { "" };
        Rendered { texts: [calls.into(), Vec::new(), Vec::new()], classes: Vec::new() }
    }

    fn render(&self, records: &[Record]) -> Result<Rendered> {
        let mut rendered = Rendered::default();
        let [calls, relevance, mature] = &mut rendered.texts;
        let (mut rows, mut relevance) = (Vec::new(), TableWriter::new(relevance, self.delimiters[1]));
        for Record { protein, repeated_id, .. } in records {
            let (call, explanation) = match &self.explainer {
                Some(explainer) => explainer.explain(&protein.sequence).unzip(),
                None => (self.predictor.call(&protein.sequence), None),
            };
            if let Some(explanation) = explanation {
                write_relevance(&mut relevance, protein, &explanation)?;
            }
            if let Some(site) = call.and_then(|call| call.site).filter(|_| self.mature) {
                fasta::write(mature, protein, &protein.sequence.residues()[site.position..])?;
            }
            rows.push(CallRow::new(&protein.id, &protein.sequence, call, *repeated_id));
        }
        relevance.finish()?;
        self.write_calls(calls, records, &rows)?;
        rendered.classes = rows.iter().map(|row| row.prediction).collect();
        Ok(rendered)
    }

    fn write_calls(&self, out: &mut Vec<u8>, records: &[Record], rows: &[CallRow<'_>]) -> Result<()> {
        let mut pairs = records.iter().zip(rows);
        match self.format {
            Format::Tsv => {
                let mut table = TableWriter::new(out, self.delimiters[0]);
                rows.iter().try_for_each(|row| table.row(row))?;
                table.finish().map(drop)
            }
            Format::Gff3 => {
                Ok(pairs
                    .try_for_each(|(record, row)| gff3::write(out, row, record.protein.sequence.len()))?)
            }
            Format::Json => pairs.try_for_each(|(record, row)| {
                out.extend(if record.first { &b"\n"[..] } else { b",\n" });
                serde_json::to_writer(&mut *out, row).map_err(Error::invalid)
            }),
        }
    }
}

fn write_relevance(
    table: &mut TableWriter<impl Write>,
    protein: &Protein,
    explanation: &Explanation,
) -> Result<()> {
    let totals = [explanation.score, explanation.leak.bias as f32, explanation.leak.lost as f32];
    // Formatted once, not on every row.
    let totals = totals.map(|total| format!("{total:?}"));
    let residues = protein.sequence.residues().iter().map(|&residue| char::from(residue));
    for (position, (residue, relevance)) in (1..).zip(residues.zip(&explanation.relevance)) {
        table.row((&protein.id, position, residue, relevance, &totals))?;
    }
    Ok(())
}
