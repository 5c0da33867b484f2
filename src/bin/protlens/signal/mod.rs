//! `protlens signal`, and the arguments that its subcommands share.

mod crossval;
mod eval;
mod predict;
mod train;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use protlens::ids::RepeatedIds;
use protlens::signal::{Architecture, Labelled, Model, Recipe};
use protlens::{Error, Result};

use crate::console::Console;

#[derive(Subcommand)]
pub(crate) enum Command {
    Predict(predict::Predict),
    Train(train::Train),
    Crossval(crossval::Crossval),
    Eval(eval::Eval),
}

impl Command {
    pub(crate) fn run(self, seed: u64, console: &Console) -> Result<()> {
        match self {
            Self::Predict(command) => command.run(console),
            Self::Train(command) => command.run(seed, console),
            Self::Crossval(command) => command.run(seed, console),
            Self::Eval(command) => command.run(console),
        }
    }
}

#[derive(Args)]
struct ModelArgs {
    /// A model from `signal train` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

impl ModelArgs {
    fn load(&self) -> Result<Model> {
        self.model.as_ref().map_or_else(|| Ok(Model::built_in()), Model::load)
    }
}

#[derive(Args)]
struct RecipeArgs {
    /// The network
    #[arg(long, value_name = "NAME", default_value_t)]
    arch: Architecture,
    /// Passes over the records [default: set by the network]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
}

impl RecipeArgs {
    fn recipe(&self, seed: u64) -> Recipe {
        let usual = Recipe::new(self.arch);
        Recipe { seed, epochs: self.epochs.map_or(usual.epochs, NonZeroUsize::get), ..usual }
    }
}

fn read_labelled(paths: &[PathBuf], console: &Console) -> Result<Vec<Labelled>> {
    let records = protlens::io::signal::read_labelled(paths)?;
    if records.is_empty() {
        return Err(Error::invalid("there are no labelled records in the input"));
    }
    let mut ids = RepeatedIds::default();
    records.iter().for_each(|record| _ = ids.is_repeat(&record.id));
    console.warn_about("records that repeat an id, all used", &ids.repeats);
    Ok(records)
}
