//! The arguments that `train`, `predict`, `eval` and `compare` share.

use std::path::{Path, PathBuf};

use clap::Args;
use protlens::io::checkpoint::local_files;
use protlens::io::dataset::{Columns, Featuriser, Labels};
use protlens::io::embeddings::Joined;
use protlens::io::fasta;
use protlens::io::store::Cache;
use protlens::pipeline::{Data, Example, Model};
use protlens::protein::Protein;
use protlens::tensor::Precision;
use protlens::{Error, Result};

use crate::console::Console;
use crate::sources;

#[derive(Args)]
pub(crate) struct LabelArgs {
    /// The header key or the column that holds the labels [default: label, target, class, or the only one]
    #[arg(long, value_name = "NAME")]
    pub(crate) label: Option<String>,
    /// FASTA with the sequences that a table lacks, matched by id
    #[arg(long, value_name = "FASTA")]
    pub(crate) sequences: Vec<PathBuf>,
    /// Neither read nor fill the cache of embeddings and checkpoints
    #[arg(long)]
    no_cache: bool,
}

impl LabelArgs {
    pub(crate) fn read(&self, path: &Path, groups: Option<String>, console: &Console) -> Result<Labels> {
        let labels = Labels::read(
            path,
            &Columns { label: self.label.clone(), groups, sequences: self.sequences.clone() },
        )?;
        labels
            .warnings
            .iter()
            .for_each(|(what, tally)| console.warn_about(&format!("{}: {what}", path.display()), tally));
        Ok(labels)
    }

    pub(crate) fn cache(&self) -> Result<Option<Cache>> {
        (!self.no_cache).then(Cache::from_env).transpose()
    }
}

pub(crate) fn with_embeddings(
    featuriser: &mut Featuriser,
    examples: Vec<Example>,
    console: &Console,
) -> Result<Data> {
    let (data, missing) = featuriser.data(examples, console)?;
    console.warn_about("proteins without a sequence or an embedding, left out", &missing);
    Ok(data)
}

#[derive(Args)]
pub(crate) struct ExternalArgs {
    /// Another tool's embeddings, matched by id: a file, a folder of shards, or shards joined by commas
    #[arg(short = 'x', long = "external", value_name = "SOURCE")]
    sources: Vec<PathBuf>,
}

impl ExternalArgs {
    /// Joins the sources, if there are any, once it is clear that no output would replace an input.
    pub(crate) fn open<'a, 'b>(
        &self,
        other_inputs: impl IntoIterator<Item = &'a PathBuf>,
        outputs: impl IntoIterator<Item = &'b PathBuf>,
        console: &Console,
    ) -> Result<Option<Joined>> {
        Joined::check_outputs(&self.sources, other_inputs, &Vec::from_iter(outputs))?;
        (!self.sources.is_empty()).then(|| sources::join(&self.sources, console)).transpose()
    }
}

/// A trained model, and where its sources come from.
#[derive(Args)]
pub(crate) struct ModelArgs {
    /// A model from `train`
    #[arg(value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    external: ExternalArgs,
    /// Where the model's embedder is now, if it has moved. Its weights must be the same
    #[arg(short, long)]
    embedder: Vec<String>,
}

impl ModelArgs {
    pub(crate) fn open<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
        precision: Precision,
        cache: Option<Cache>,
        console: &Console,
    ) -> Result<(Model, Featuriser)> {
        let model = Model::load(&self.model)?;
        let mut inputs = Vec::from_iter(inputs.into_iter().chain([&self.model]).cloned());
        inputs.extend(local_files(self.embedder.iter().chain(model.locations())));
        let files = self.external.open(&inputs, outputs, console)?;
        let featuriser = Featuriser::for_model(&model, &self.embedder, precision, files, cache, console)?;
        Ok((model, featuriser))
    }
}

/// The proteins of the FASTA files `inputs` or, without any, those in the files of `-x`.
pub(crate) fn proteins(
    inputs: &[PathBuf],
    featuriser: &mut Featuriser,
) -> Result<impl Iterator<Item = Result<Protein>> + use<>> {
    let in_files = || {
        featuriser
            .proteins_in_files()
            .ok_or_else(|| Error::invalid("this model embeds sequences, so it needs FASTA"))
    };
    Ok(fasta::Reader::open(inputs)?
        .chain(inputs.is_empty().then(in_files).transpose()?.into_iter().flatten().map(Ok)))
}
