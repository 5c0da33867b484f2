//! `protlens signal train`.

use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::io::{Output, check_outputs};
use protlens::signal::Model;

use super::{RecipeArgs, read_labelled};
use crate::console::Console;

/// Train a model on labelled N-termini
#[derive(Args)]
#[command(after_help = "Example:\n  protlens signal train train_set.fasta -o signal.safetensors")]
pub(crate) struct Train {
    /// Three lines a protein: >ID|KINGDOM|TYPE|PARTITION, residues, residue labels
    #[arg(value_name = "LABELLED", required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write the model
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    recipe: RecipeArgs,
}

impl Train {
    pub(super) fn run(self, seed: u64, console: &Console) -> Result<()> {
        check_outputs(self.inputs.iter().chain(&self.recipe.files()), [&self.output])?;
        let records = read_labelled(&self.inputs, console)?;
        let output = Output::create(&self.output)?;
        let model =
            self.recipe.with(seed, console, |recipe, aids| Model::train(&records, recipe, aids, console))?;
        model.save(output)?;
        console.done(format_args!(
            "trained on {} records; the model reads {} residues",
            records.len(),
            model.window()
        ));
        Ok(())
    }
}
