//! Proteins in, calls out, in flat memory. One batch is read and one written while a third is predicted.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use rayon::prelude::*;

use super::render::{Format, Record, Renderer, Texts};
use crate::ids::Tally;
use crate::io::table::TableWriter;
use crate::io::{Output, fasta};
use crate::nn::Explanation;
use crate::protein::Protein;
use crate::relevance::Rule;
use crate::signal::{Call, Class, Explainer, Predictor};
use crate::{Error, Progress, Result, Selection, Shard};

/// Proteins in one thread's task, and tasks in a batch for each thread.
const TASK: usize = 16;
const TASKS_PER_THREAD: usize = 32;
/// A batch of giant records is closed early.
const BATCH_RESIDUES: usize = 8 << 20;

/// Where [`predict_stream`] writes.
pub struct Destinations<'a> {
    /// A call for each protein.
    pub calls: Output,
    /// The format of the calls.
    pub format: Format,
    /// A table of each residue's relevance.
    pub relevance: Option<Output>,
    /// The rule that gives it.
    pub rule: Rule,
    /// FASTA of the proteins that have a peptide, without it.
    pub mature: Option<Output>,
    /// A table of each file's counts.
    pub summary: Option<Output>,
    /// One more output, and what makes its text.
    pub report: Option<(Output, &'a mut dyn Observer)>,
}

/// Sees every protein of a run in order, and then sums it up.
pub trait Observer: Send {
    /// One protein, with its `file` if there are several. If it has a peptide, it has an explanation.
    fn add(
        &mut self,
        protein: &Protein,
        file: Option<&str>,
        call: Option<Call>,
        explanation: Option<&Explanation>,
    );

    /// What is written at the end.
    fn text(&self) -> String;
}

impl Destinations<'_> {
    /// Only the calls.
    pub fn new(calls: Output, format: Format) -> Self {
        Self {
            calls,
            format,
            relevance: None,
            rule: Rule::DeepTaylor,
            mature: None,
            summary: None,
            report: None,
        }
    }
}

/// The number of proteins of each class, and under `None` of those without a call.
pub type Counts = BTreeMap<Option<Class>, usize>;

/// What a run saw.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// For each input.
    pub files: Vec<Counts>,
    /// The records whose id had come before.
    pub repeated: Tally,
}

impl Summary {
    /// The counts of all inputs together.
    pub fn total(&self) -> Counts {
        let mut total = Counts::new();
        self.files.iter().flatten().for_each(|(&class, count)| *total.entry(class).or_default() += count);
        total
    }

    fn write(&self, names: &[String], output: Output) -> Result<Output> {
        let mut table = TableWriter::from(output);
        table.row((["file", "proteins", "signal_peptides"], Class::ALL, "no_call"))?;
        for (name, counts) in names.iter().zip(&self.files) {
            let count = |class| counts.get(&class).copied().unwrap_or(0);
            let classes = Vec::from_iter(Class::ALL.iter().map(|&class| count(Some(class))));
            let peptides: usize = classes[..Class::PEPTIDES.len()].iter().sum();
            table.row((name, counts.values().sum::<usize>(), peptides, classes, count(None)))?;
        }
        table.finish()
    }
}

/// Predicts one `shard` of the proteins of the FASTA files `inputs`, writes the results in their order, and finishes
/// the outputs. With several inputs, each result names its own.
///
/// # Errors
/// Those of the inputs, the predictor, the outputs and `progress`. No output file appears then.
pub fn predict_stream(
    predictor: &Predictor,
    inputs: &[PathBuf],
    shard: Shard,
    destinations: Destinations<'_>,
    progress: &dyn Progress,
) -> Result<Summary> {
    let Destinations { calls, format, relevance, rule, mature, summary: summary_output, mut report } =
        destinations;
    let (mut proteins, names) =
        (fasta::Reader::open(inputs)?, Vec::from_iter(inputs.iter().map(|path| path.display().to_string())));
    let (explains_all, explainer) =
        (relevance.is_some(), (relevance.is_some() || report.is_some()).then(|| predictor.explainer(rule)));
    let renderer = Renderer {
        format,
        wanted: [relevance.is_some(), mature.is_some()],
        delimiters: [calls.delimiter(), relevance.as_ref().unwrap_or(&calls).delimiter()],
        files: if names.len() > 1 { names.clone() } else { Vec::new() },
    };
    let mut outputs = [Some(calls), relevance, mature];
    let (mut selection, mut is_first, mut files) =
        (Selection::new(shard), true, vec![Counts::new(); inputs.len()]);

    let mut read = || {
        let (mut batch, mut residues) = (Vec::new(), 0);
        while batch.len() < TASK * TASKS_PER_THREAD * rayon::current_num_threads()
            && residues < BATCH_RESIDUES
            && let Some(protein) = proteins.next().transpose()?
        {
            let Some(repeated_id) = selection.pick(&protein.id) else { continue };
            residues += protein.sequence.len();
            batch.push(Record {
                protein,
                file: proteins.file(),
                is_first: std::mem::take(&mut is_first),
                repeated_id,
                call: None,
                explanation: None,
            });
        }
        Ok::<_, Error>(batch)
    };
    let mut write = |records: Vec<Record>, texts: Vec<Texts>| {
        for texts in texts {
            outputs.iter_mut().zip(texts).try_for_each(|(output, text)| {
                output.as_mut().map_or(Ok(()), |output| output.write_all(&text))
            })?;
        }
        for record in &records {
            *files[record.file].entry(record.call.map(|call| call.class)).or_default() += 1;
            report.iter_mut().for_each(|(_, observer)| {
                observer.add(&record.protein, renderer.file(record), record.call, record.explanation.as_ref())
            });
        }
        progress.advance(records.len() as u64)
    };

    // A language model wants all that it can get at once, and shares that among the threads itself.
    let task = if predictor.is_accurate() { usize::MAX } else { TASK };
    let (mut batch, mut done, mut texts) = (read()?, Vec::new(), vec![renderer.opening()?]);
    while !batch.is_empty() {
        let work = |records: &mut [Record]| {
            predict(predictor, explainer.as_ref(), explains_all, records)
                .and_then(|()| renderer.render(records))
        };
        let (next, rendered) = rayon::join(
            || write(done, texts).and_then(|()| read()),
            || batch.par_chunks_mut(task).with_max_len(1).map(work).collect::<Result<_>>(),
        );
        (done, batch, texts) = (batch, next?, rendered?);
    }
    texts.push(renderer.closing());
    write(done, texts)?;
    let summary = Summary { files, repeated: selection.repeats };
    let summary_output = summary_output.map(|output| summary.write(&names, output)).transpose()?;
    let report = report.map(|(output, observer)| output.with_text(&observer.text())).transpose()?;
    Output::finish_all(outputs.into_iter().flatten().chain(summary_output).chain(report))?;
    Ok(summary)
}

/// Gives `records` their calls. With an `explainer` all of them, or else those with a peptide, are explained.
fn predict(
    predictor: &Predictor,
    explainer: Option<&Explainer<'_>>,
    explains_all: bool,
    records: &mut [Record],
) -> Result<()> {
    let mut whole = Vec::from_iter(records.iter_mut().filter(|record| !record.protein.lacks_start()));
    if !explains_all {
        let calls =
            predictor.predict(&Vec::from_iter(whole.iter().map(|record| &record.protein.sequence)))?;
        whole.iter_mut().zip(calls).for_each(|(record, call)| record.call = call);
        whole.retain(|record| record.call.is_some_and(|call| call.class.is_peptide()));
    }
    let Some(explainer) = explainer else { return Ok(()) };
    whole.into_par_iter().try_for_each(|record| {
        (record.call, record.explanation) = explainer.explain(&record.protein.sequence)?.unzip();
        Ok(())
    })
}
