//! The `SOURCE...` arguments of `fuse` and `mi`.

use std::path::PathBuf;

use clap::Args;
use protlens::Result;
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
        Joined::check_outputs(&self.sources, other_input, &Vec::from_iter(outputs))?;
        join(&self.sources, console)
    }
}

pub(crate) fn join(sources: &[PathBuf], console: &Console) -> Result<Joined> {
    let joined = Joined::open(sources)?;
    joined.warnings().iter().for_each(|(what, tally)| console.warn_about(what, tally));
    Ok(joined)
}
