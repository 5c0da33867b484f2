//! `protlens explain`.

use std::path::PathBuf;

use clap::Args;
use protlens::ids::{RepeatedIds, Tally};
use protlens::io::table::TableWriter;
use protlens::io::{Output, fasta};
use protlens::linalg::Source;
use protlens::pipeline::{Attribution, Method};
use protlens::protein::Protein;
use protlens::report::ExplanationReport;
use protlens::tensor::Precision;
use protlens::{Progress, Result, Shard, Silent};
use rayon::prelude::*;

use crate::console::Console;
use crate::labelled::{ModelArgs, proteins};

type Table = TableWriter<Output>;

/// Proteins that are read at once.
const CHUNK: usize = 64;
/// Those that are explained at once. A reverse pass holds all that its forward pass computed, and shares its own
/// work among the threads, so a few are enough.
const AT_ONCE: usize = 4;

/// Share a trained model's score among the residues and the sources
#[derive(Args)]
#[command(
    after_help = "Example:\n  protlens explain enzymes.safetensors candidates.faa -o residues.tsv --report why.html"
)]
pub(crate) struct Explain {
    #[command(flatten)]
    model: ModelArgs,
    /// Protein FASTA, plain or gzipped; - is standard input [default: every protein in the files of -x]
    #[arg(value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The class to explain [default: each protein's predicted one]
    #[arg(long, value_name = "LABEL")]
    class: Option<String>,
    /// How the score is shared among the residues
    #[arg(long, default_value_t)]
    method: Method,
    /// Where to write each residue's relevance
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also write each source's share
    #[arg(long, value_name = "S.tsv")]
    shares: Option<PathBuf>,
    /// Also write a page with pictures
    #[arg(long, value_name = "R.html")]
    report: Option<PathBuf>,
}

impl Explain {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        // A slip in a name should show before a download, not after it.
        fasta::Reader::open(&self.inputs)?;
        let (others, precision) = (
            [&self.shares, &self.report],
            if self.method == Method::Occlusion { Precision::Fast } else { Precision::F32 },
        );
        let (model, mut files) = self.model.open(
            &self.inputs,
            others.into_iter().flatten().chain([&self.output]),
            precision,
            None,
            console,
        )?;
        let (mut proteins, embedders) = (proteins(&self.inputs, &mut files)?, files.take_embedders());
        let explainer = model.explainer(&embedders, self.class.as_deref(), self.method)?;

        let (output, [shares, page]) = Output::create_all(&self.output, others)?;
        let (mut table, mut shares, mut report) =
            (Table::from(output), shares.map(Table::from), ExplanationReport::new(model.sources()));
        table.row([
            "id",
            "position",
            "residue",
            "relevance",
            "class",
            "score",
            "bias",
            "lost",
            "external",
        ])?;
        shares
            .iter_mut()
            .try_for_each(|shares| shares.row(["id", "source", "share", "class", "score", "bias", "lost"]))?;
        let (mut ids, mut missing, mut nucleotides, mut count) =
            (RepeatedIds::default(), Tally::default(), Tally::default(), 0);
        console.start("proteins", 0);
        while let chunk @ [_, ..] = &proteins.by_ref().take(CHUNK).collect::<Result<Vec<_>>>()?[..] {
            let external = files.features(&Vec::from_iter(chunk), &Silent)?;
            for (group, first) in chunk.chunks(AT_ONCE).zip((0..).step_by(AT_ONCE)) {
                let explain = |(i, protein): (usize, &Protein)| {
                    explainer
                        .explain(&protein.sequence, &external, first + i)
                        .map_err(|error| error.at(format!("record {}", protein.id)))
                };
                for (protein, found) in
                    group.iter().zip(group.par_iter().enumerate().map(explain).collect::<Result<Vec<_>>>()?)
                {
                    ids.is_repeat(&protein.id);
                    if protein.sequence.looks_like_nucleotides() {
                        nucleotides.add(&protein.id);
                    }
                    let Some(found) = found else {
                        missing.add(&protein.id);
                        table.row((&protein.id, [(); 8]))?;
                        continue;
                    };
                    write_residues(&mut table, protein, &found)?;
                    shares
                        .iter_mut()
                        .try_for_each(|shares| write_shares(shares, protein, &found, model.sources()))?;
                    if page.is_some() {
                        report.add(protein, &found);
                    }
                    count += 1;
                }
                console.advance(group.len() as u64)?;
            }
        }
        let page = page.map(|page| page.with_text(&report.html()));
        Output::finish_all(
            shares.into_iter().chain([table]).map(Table::finish).chain(page).collect::<Result<Vec<_>>>()?,
        )?;
        console.warn_about_records(count + missing.count(), Shard::default(), &ids.repeats);
        console.warn_about("proteins without a sequence or an embedding, given an empty row", &missing);
        console.warn_about("records that look like DNA or RNA", &nucleotides);
        console.done(format_args!("explained {count} proteins"));
        Ok(())
    }
}

/// A protein that has no residues to share among gets one row, for its totals.
fn write_residues(table: &mut Table, protein: &Protein, found: &Attribution<'_>) -> Result<()> {
    let rest = found
        .rest
        .map_or([None; 3], |(external, leak)| [leak.bias as f32, leak.lost as f32, external].map(Some));
    let totals = (found.class, found.score, rest);
    if found.residues.is_empty() {
        return table.row((&protein.id, [(); 3], totals));
    }
    let mut residues = (1..).zip(protein.sequence.residues()).zip(&found.residues);
    residues.try_for_each(|((position, &residue), share)| {
        table.row((&protein.id, position, char::from(residue), share, totals))
    })
}

fn write_shares(
    table: &mut Table,
    protein: &Protein,
    found: &Attribution<'_>,
    sources: &[Source],
) -> Result<()> {
    let (shares, leak) = &found.sources;
    let totals = (found.class, found.score, leak.bias as f32, leak.lost as f32);
    sources
        .iter()
        .zip(shares)
        .try_for_each(|(source, share)| table.row((&protein.id, &source.name, share, totals)))
}
