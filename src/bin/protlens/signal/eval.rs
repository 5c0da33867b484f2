//! `protlens signal eval`.

use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::io::table::{TableWriter, rounded};
use protlens::io::{Output, check_outputs};
use protlens::signal::{Figures, Kingdom, Scores};

use super::{ModelArgs, read_labelled};
use crate::console::Console;

/// Score a model on labelled N-termini
#[derive(Args)]
#[command(after_help = "Example:\n  protlens signal eval test_set.fasta --model signal.safetensors")]
pub(crate) struct Eval {
    /// Three lines a protein: >ID|KINGDOM|TYPE|PARTITION, residues, residue labels
    #[arg(value_name = "LABELLED")]
    input: PathBuf,
    #[command(flatten)]
    model: ModelArgs,
    /// The kingdom to predict with [default: each record's own]
    #[arg(short, long, ignore_case = true)]
    kingdom: Option<Kingdom>,
    /// Where to write the scores
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Eval {
    pub(super) fn run(self, console: &Console) -> Result<()> {
        check_outputs([&self.input].into_iter().chain(&self.model.files()), [&self.output])?;
        let (records, (model, language)) =
            (read_labelled(&[self.input], console)?, self.model.load(false, console)?);
        if self.model.model.is_none() {
            console
                .warn("the built-in model was trained on SignalP 6's data, so its scores there are too high");
        }
        let tested: Vec<_> = records.iter().collect();
        let calls = model.predict_labelled(&tested, self.kingdom, language.as_ref())?;
        let scores = Scores::new(model.architecture(), &records, &[records.iter().zip(calls).collect()]);
        write(Output::create(&self.output)?, &scores)?.finish()?;
        console.done(summary(records.len(), &scores));
        Ok(())
    }
}

fn cells(figures: Figures) -> [Option<f64>; 4] {
    let Figures { mcc1, mcc2, site_precision, site_recall } = figures;
    [Some(mcc1), Some(mcc2), site_precision, site_recall]
        .map(|figure| figure.map(|figure| rounded(figure, 4)))
}

pub(super) fn write(output: Output, scores: &Scores) -> Result<Output> {
    let mut table = TableWriter::from(output);
    table.row([
        "kingdom",
        "type",
        "n",
        "mcc1",
        "mcc2",
        "site_precision",
        "site_recall",
        "false_peptides",
        "calibration_error",
    ])?;
    for group in &scores.groups {
        table.row((group.kingdom, group.class, group.count, cells(group.figures), [(); 2]))?;
    }
    for (kingdom, &share) in &scores.false_peptides {
        table.row((kingdom, "NO_SP", [(); 5], rounded(share, 4), ()))?;
    }
    if let Some(share) = scores.false_peptides_in_membrane {
        table.row(("all", "TM", [(); 5], rounded(share, 4), ()))?;
    }
    for (column, reliability) in [("probability", &scores.types), ("site_probability", &scores.sites)] {
        reliability.error().map_or(Ok(()), |error| table.row(("all", column, [(); 6], rounded(error, 4))))?;
    }
    if let Some(mean) = scores.mean {
        table.row(("MEAN", "7 groups", (), cells(mean), [(); 2]))?;
    }
    table.finish()
}

pub(super) fn summary(records: usize, scores: &Scores) -> String {
    let Some([Some(mcc1), Some(mcc2), Some(precision), Some(recall)]) = scores.mean.map(cells) else {
        return format!("scored {records} records");
    };
    format!(
        "{records} records: MCC1 {mcc1:.3}, MCC2 {mcc2:.3}, site precision {precision:.3}, site recall {recall:.3}"
    )
}
