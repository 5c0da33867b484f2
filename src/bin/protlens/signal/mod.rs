//! `protlens signal`, and the arguments that its subcommands share.

mod crossval;
pub(crate) mod deepsig;
mod eval;
mod predict;
mod train;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use protlens::ids::RepeatedIds;
use protlens::io::checkpoint::{local_files, split_layers};
use protlens::io::fasta;
use protlens::signal::{Aids, Architecture, Labelled, Language, Model, Recipe};
use protlens::{Error, Result};

use crate::console::Console;

const DEFAULT_EMBEDDER: &str = "esm2-35m@6,9";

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
    /// Have ESM-2 read each protein that may have a peptide. It is downloaded on first use
    #[arg(long)]
    accurate: bool,
    /// Where an accurate model's language model is, if not where it was in training
    #[arg(short, long)]
    embedder: Option<String>,
}

impl ModelArgs {
    /// The files that it names.
    fn files(&self) -> Vec<PathBuf> {
        self.model.iter().cloned().chain(local_files(&self.embedder)).collect()
    }

    fn load(&self, explains: bool, console: &Console) -> Result<(Model, Option<Language>)> {
        let built_in = if self.accurate { Model::built_in_accurate } else { Model::built_in };
        let model = self.model.as_ref().map_or_else(|| Ok(built_in()), Model::load)?;
        if model.language().is_none() && (self.accurate || self.embedder.is_some()) {
            let cure = if self.model.is_some() { "train one with --arch accurate" } else { "add --accurate" };
            return Err(Error::invalid(format!("this model reads no language model; {cure}")));
        }
        let language = Language::for_model(&model, self.embedder.as_deref(), explains, console)?;
        Ok((model, language))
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
    /// Protein FASTA for an accurate model to label, so that the fast network learns from it. May be repeated
    #[arg(long, value_name = "FASTA")]
    unlabelled: Vec<PathBuf>,
    /// The language model of --arch accurate and --unlabelled, as for `embed` [default: esm2-35m@6,9]
    #[arg(short, long)]
    embedder: Option<String>,
}

impl RecipeArgs {
    /// The files that it names.
    fn files(&self) -> Vec<PathBuf> {
        [self.unlabelled.clone(), local_files(&self.embedder)].concat()
    }

    /// Runs `job` with the recipe, and with the language model and the proteins if it needs them.
    fn with<T>(
        &self,
        seed: u64,
        console: &Console,
        job: impl FnOnce(Recipe, Aids<'_>) -> Result<T>,
    ) -> Result<T> {
        let usual = Recipe::new(self.arch);
        let recipe = Recipe { seed, epochs: self.epochs.map_or(usual.epochs, NonZeroUsize::get), ..usual };
        let proteins = fasta::Reader::open(&self.unlabelled)?.collect::<Result<Vec<_>>>()?;
        let unlabelled = Vec::from_iter(
            proteins.iter().filter(|protein| !protein.lacks_start()).map(|protein| &protein.sequence),
        );
        if unlabelled.is_empty() && !self.unlabelled.is_empty() {
            return Err(Error::invalid("the files of --unlabelled hold no protein with a true N-terminus"));
        }
        let (location, layers) = split_layers(self.embedder.as_deref().unwrap_or(DEFAULT_EMBEDDER))?;
        let is_needed =
            self.arch == Architecture::Accurate || self.arch.gives_sites() && !unlabelled.is_empty();
        if self.embedder.is_some() && !is_needed {
            return Err(Error::invalid("-e needs --arch accurate or --unlabelled"));
        }
        let language = is_needed.then(|| Language::open(location, layers, false, console)).transpose()?;
        job(recipe, Aids { language: language.as_ref(), unlabelled: &unlabelled })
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
