//! The `SOURCE...` arguments of `fuse` and `mi`.

use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::io::check_outputs;
use protlens::io::embeddings::Joined;

use crate::console::Console;

/// The warning for rows that a fit or a measure cannot use.
pub(crate) const ZERO_ROWS: &str = "proteins that are all zeros in a source, left out";

#[derive(Args)]
pub(crate) struct SourceArgs {
    /// Embeddings of the same proteins, joined by id. Each is a file, a folder of shards, or shards joined by commas
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
}

impl SourceArgs {
    /// Joins the sources, once it is clear that no output would replace one of them or `other_input`.
    pub(crate) fn open<'a>(
        &self,
        other_input: Option<&PathBuf>,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
        console: &Console,
    ) -> Result<Joined> {
        check(&self.sources, other_input, outputs)?;
        join(&self.sources, console)
    }
}

pub(crate) fn check<'a, 'b>(
    sources: &[PathBuf],
    other_inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'b PathBuf>,
) -> Result<()> {
    let mut inputs = Joined::files(sources)?;
    inputs.extend(other_inputs.into_iter().cloned());
    check_outputs(&inputs, outputs)
}

pub(crate) fn join(sources: &[PathBuf], console: &Console) -> Result<Joined> {
    let joined = Joined::open(sources)?;
    joined.warnings().iter().for_each(|(what, tally)| console.warn_about(what, tally));
    Ok(joined)
}
