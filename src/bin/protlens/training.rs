//! The arguments that `train` and `compare` share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::embed::Layers;
use protlens::io::checkpoint::{local_files, split_layers};
use protlens::io::dataset::{Featuriser, Wanted};
use protlens::io::embeddings::Joined;
use protlens::io::store::Resumable;
use protlens::pipeline::{Example, Part, Task};
use protlens::{Progress, Result};

use crate::console::Console;
use crate::labelled::{ExternalArgs, LabelArgs};

/// The default embedder where the best layers are chosen, and where they are not.
const DEFAULT_EMBEDDER: &str = "esm2-35m";
const DEFAULT_LAYERS: &str = "esm2-35m@6,9,12";

#[derive(Args)]
pub(crate) struct TrainingArgs {
    /// FASTA with key=value in its headers, or a table
    #[arg(value_name = "DATA")]
    pub(crate) data: PathBuf,
    #[command(flatten)]
    pub(crate) labels: LabelArgs,
    /// An embedder, as for `embed`. Each layer after an @ is a source [default: esm2-35m, unless -x is given]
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
    /// Passes of a neural head over the proteins [default: the head's own]
    #[arg(long, value_name = "N")]
    pub(crate) epochs: Option<NonZeroUsize>,
    /// Use the meta-embedding paper's settings: final layers, concatenation, C = 1, and its sizes and schedules
    #[arg(long)]
    pub(crate) paper: bool,
}

impl TrainingArgs {
    /// The files of `-x`, once it is clear that no output would replace an input.
    pub(crate) fn open<'a>(
        &self,
        more_inputs: &[PathBuf],
        outputs: impl IntoIterator<Item = &'a PathBuf>,
        console: &Console,
    ) -> Result<Option<Joined>> {
        let weights = local_files(&self.embedder);
        let inputs =
            [&self.data].into_iter().chain(&self.valid).chain(&self.labels.sequences).chain(more_inputs);
        self.external.open(inputs.chain(&weights), outputs, console)
    }

    /// The proteins of DATA and of `--valid`, and what their labels are. Later files are read by the same field.
    pub(crate) fn examples(&mut self, console: &Console) -> Result<(Vec<Example>, Task)> {
        let labels = self.labels.read(&self.data, self.groups.take(), console)?;
        let mut examples = labels.examples;
        self.labels.label = Some(labels.name);
        if let Some(valid) = &self.valid {
            let given = self.labels.read(valid, None, console)?.examples;
            examples.extend(given.into_iter().map(|example| Example { part: Part::Validation, ..example }));
        }
        let task = self.task.map_or_else(|| Task::guess(&examples), Ok)?;
        Ok((examples, task))
    }

    /// Loads the embedders. If layers are to be chosen, one that names none gives them all, and those are returned
    /// as optional sources.
    pub(crate) fn featuriser(
        &self,
        files: Option<Joined>,
        chooses_layers: bool,
        console: &Console,
    ) -> Result<(Featuriser, Vec<usize>)> {
        let default = if chooses_layers || self.paper { DEFAULT_EMBEDDER } else { DEFAULT_LAYERS };
        let default = (self.embedder.is_empty() && files.is_none()).then_some(default);
        let (mut wanted, mut are_open) = (Vec::new(), Vec::new());
        for embedder in self.embedder.iter().map(String::as_str).chain(default) {
            let (location, layers) = split_layers(embedder)?;
            let is_open = chooses_layers && layers == Layers::Final;
            wanted.push(Wanted {
                location: location.into(),
                layers: if is_open { Layers::All } else { layers },
                precision: Default::default(),
            });
            are_open.push(is_open);
        }
        let featuriser = Featuriser::new(wanted, files, self.labels.cache()?, console)?;
        let are_optional = featuriser
            .layer_counts()
            .zip(are_open)
            .flat_map(|(layers, is_open)| std::iter::repeat_n(is_open && layers > 1, layers));
        let optional = are_optional
            .enumerate()
            .filter_map(|(source, is_optional)| is_optional.then_some(source))
            .collect();
        Ok((featuriser, optional))
    }

    /// Runs `job` with checkpoints in the cache, and removes them once it has succeeded.
    pub(crate) fn resumable<T>(
        &self,
        console: &Console,
        job: impl FnOnce(&dyn Progress) -> Result<T>,
    ) -> Result<T> {
        let Some(cache) = self.labels.cache()? else { return job(console) };
        let progress = Resumable::new(cache, console)?;
        job(&progress).inspect(|_| progress.finish())
    }
}
