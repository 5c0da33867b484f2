//! `protlens train`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::embed::Layers;
use protlens::fuse::Method;
use protlens::heads::Head;
use protlens::io::Output;
use protlens::io::checkpoint::split_layers;
use protlens::io::dataset::{Featuriser, Wanted};
use protlens::pipeline::{Example, Model, Part, Recipe, Task};
use protlens::{Error, Result};

use crate::console::Console;
use crate::info;
use crate::labelled::{ExternalArgs, LabelArgs, with_embeddings};

const DEFAULT_EMBEDDER: &str = "esm2-35m";

/// Train a classifier or a regressor on labelled proteins, and estimate its accuracy
#[derive(Args)]
#[command(after_help = "Example:\n  protlens train enzymes.csv --label family -o enzymes.safetensors")]
pub(crate) struct Train {
    /// FASTA with key=value in its headers, or a table
    #[arg(value_name = "DATA")]
    data: PathBuf,
    #[command(flatten)]
    labels: LabelArgs,
    /// An embedder, as for `embed`. Without @layers, the best are chosen [default: esm2-35m, unless -x is given]
    #[arg(short, long)]
    embedder: Vec<String>,
    #[command(flatten)]
    external: ExternalArgs,
    /// Labelled proteins to choose the settings on [default: groups of DATA in turn]
    #[arg(long, value_name = "DATA")]
    valid: Option<PathBuf>,
    /// Keep proteins with one value of this field together in every split [default: related sequences]
    #[arg(long, value_name = "COLUMN")]
    groups: Option<String>,
    /// What the labels are [default: guessed]
    #[arg(long)]
    task: Option<Task>,
    /// How the sources become one [default: chosen]
    #[arg(long, value_name = "METHOD")]
    fuse: Option<Method>,
    /// The width of --fuse svd or one-to-n
    #[arg(long, value_name = "D")]
    dim: Option<NonZeroUsize>,
    /// What predicts the label
    #[arg(long, default_value_t)]
    head: Head,
    /// Use the meta-embedding paper's settings: final layers, concatenation, and C = 1
    #[arg(long)]
    paper: bool,
    /// Where to write the model
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Train {
    pub(crate) fn run(mut self, seed: u64, console: &Console) -> Result<()> {
        if self.dim.is_some() && !self.fuse.is_some_and(Method::is_learned) {
            return Err(Error::invalid("--dim needs --fuse svd or --fuse one-to-n"));
        }
        let inputs = [&self.data].into_iter().chain(&self.valid).chain(&self.labels.sequences);
        let (files, output) =
            (self.external.open(inputs, [&self.output], console)?, Output::create(&self.output)?);
        let labels = self.labels.read(&self.data, self.groups, console)?;
        let mut examples = labels.examples;
        self.labels.label = Some(labels.name.clone());
        if let Some(valid) = &self.valid {
            let given = self.labels.read(valid, None, console)?.examples;
            examples.extend(given.into_iter().map(|example| Example { part: Part::Validation, ..example }));
        }
        let task = self.task.map_or_else(|| Task::guess(&examples), Ok)?;

        if self.embedder.is_empty() && files.is_none() {
            self.embedder.push(DEFAULT_EMBEDDER.into());
        }
        let (mut wanted, mut is_open) = (Vec::new(), Vec::new());
        for embedder in &self.embedder {
            let (location, layers) = split_layers(embedder)?;
            is_open.push(layers == Layers::Final && !self.paper);
            wanted.push(Wanted {
                location: location.into(),
                layers: if is_open.last() == Some(&true) { Layers::All } else { layers },
            });
        }
        let mut featuriser = Featuriser::new(wanted, files, self.labels.cache()?, console)?;
        let is_optional = featuriser
            .layer_counts()
            .zip(is_open)
            .flat_map(|(layers, is_open)| std::iter::repeat_n(is_open && layers > 1, layers));
        let recipe = Recipe {
            head: self.head,
            task: Some(task),
            optional_sources: is_optional
                .enumerate()
                .filter_map(|(source, is_optional)| is_optional.then_some(source))
                .collect(),
            fusion: self.fuse.or(self.paper.then_some(Method::Concat)),
            dim: self.dim.map(usize::from),
            penalty: self.paper.then_some(1.0),
            seed,
        };
        let data = with_embeddings(&mut featuriser, examples, console)?;
        let model = Model::train(&data, &recipe, console)?.with_context(labels.name, featuriser.locations());
        model.save(output)?;
        console.done(info::summary(&model));
        Ok(())
    }
}
