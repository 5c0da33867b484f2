//! `protlens signal crossval`.

use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::io::signal::{CALL_COLUMNS, CallRow};
use protlens::io::table::TableWriter;
use protlens::io::{Output, check_outputs};
use protlens::signal::{Kingdom, Protocol, Scores, cross_validate};

use super::{RecipeArgs, eval, read_labelled};
use crate::console::Console;

/// Predict each partition with a model trained on the others
#[derive(Args)]
#[command(after_help = "Example:\n  protlens signal crossval train_set.fasta --nested -o out_of_fold.tsv")]
pub(crate) struct Crossval {
    /// Three lines a protein: >ID|KINGDOM|TYPE|PARTITION, residues, residue labels
    #[arg(value_name = "LABELLED")]
    input: PathBuf,
    #[command(flatten)]
    recipe: RecipeArgs,
    /// Also keep a validation partition from each model, as SignalP 6 did
    #[arg(long)]
    nested: bool,
    /// The kingdom to predict with [default: each record's own]
    #[arg(short, long, ignore_case = true)]
    kingdom: Option<Kingdom>,
    /// Where to write the out-of-fold calls
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also write their scores, as `signal eval` would
    #[arg(long, value_name = "S.tsv")]
    scores: Option<PathBuf>,
}

impl Crossval {
    pub(super) fn run(self, seed: u64, console: &Console) -> Result<()> {
        check_outputs(
            self.recipe.files().iter().chain([&self.input]),
            [&self.output].into_iter().chain(&self.scores),
        )?;
        let records = read_labelled(&[self.input], console)?;
        let (output, [scores_output]) = Output::create_all(&self.output, [&self.scores])?;
        let mut table = TableWriter::from(output);
        let protocol = if self.nested { Protocol::Nested } else { Protocol::Plain };
        let folds = self.recipe.with(seed, console, |recipe, aids| {
            cross_validate(&records, recipe, aids, protocol, self.kingdom, console)
        })?;

        table.row((CALL_COLUMNS, Vec::from_iter(self.nested.then_some("model"))))?;
        for fold in &folds {
            let model = Vec::from_iter(
                fold.validation.map(|validation| format!("test{}_valid{validation}", fold.test)),
            );
            for &(record, call) in &fold.calls {
                table.row((CallRow::new(&record.id, record.sequence(), call), &model))?;
            }
        }
        // Plain folds are scored together, as one set of calls; nested ones model by model.
        let calls: Vec<_> = folds.into_iter().map(|fold| fold.calls).collect();
        let scores =
            Scores::new(self.recipe.arch, &records, &if self.nested { calls } else { vec![calls.concat()] });
        let scores_output = scores_output.map(|output| eval::write(output, &scores)).transpose()?;
        Output::finish_all([table.finish()?].into_iter().chain(scores_output))?;
        console.done(eval::summary(records.len(), &scores));
        Ok(())
    }
}
