//! `protlens train`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::fuse::Method;
use protlens::heads::{Design, Head};
use protlens::io::Output;
use protlens::pipeline::{Model, Recipe};

use crate::console::Console;
use crate::info;
use crate::labelled::with_embeddings;
use crate::training::TrainingArgs;

/// Train a classifier or a regressor on labelled proteins, and estimate its accuracy
#[derive(Args)]
#[command(after_help = "Example:\n  protlens train enzymes.csv --label family -o enzymes.safetensors")]
pub(crate) struct Train {
    #[command(flatten)]
    training: TrainingArgs,
    /// How the sources become one [default: chosen]
    #[arg(long, value_name = "METHOD")]
    fuse: Option<Method>,
    /// The width of --fuse svd or one-to-n
    #[arg(long, value_name = "D")]
    dim: Option<NonZeroUsize>,
    /// What predicts the label
    #[arg(long, default_value_t)]
    head: Head,
    /// The width of a neural head [default: the head's own]
    #[arg(long, value_name = "W")]
    width: Option<NonZeroUsize>,
    /// Where to write the model
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Train {
    pub(crate) fn run(self, seed: u64, console: &Console) -> Result<()> {
        let Self { mut training, fuse, head, .. } = self;
        let [dim, width, epochs] = [self.dim, self.width, training.epochs].map(|size| size.map(usize::from));
        let design = Design { head, paper: training.paper, width, epochs, seed };
        let recipe = Recipe { design, fusion: fuse, dim, ..Recipe::default() };
        recipe.check()?;
        let (files, output) = (training.open(&[], [&self.output], console)?, Output::create(&self.output)?);
        let (examples, task) = training.examples(console)?;
        // Every layer's residues would fill a disk.
        let (featuriser, optional_sources) =
            training.featuriser(files, !design.paper && !head.reads_residues(), console)?;
        let mut featuriser = featuriser.with_residues(head.reads_residues());
        let (data, recipe) = (
            with_embeddings(&mut featuriser, examples, console)?,
            Recipe { task: Some(task), optional_sources, ..recipe },
        );
        let model = training.resumable(console, |progress| {
            let label = training.labels.label.clone().unwrap_or_default();
            let model = Model::train(&data, &recipe, progress)?.with_context(label, &featuriser.computed());
            model.save(output).map(|()| model)
        })?;
        console.done(info::summary(&model));
        Ok(())
    }
}
