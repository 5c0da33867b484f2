//! `protlens fuse fit`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::fuse::{Fusion, Method, Recipe};
use protlens::io::Output;
use protlens::io::table::TableWriter;
use protlens::linalg::{Rows, Sources};
use protlens::{Error, Result};

use crate::console::Console;
use crate::sources::{SourceArgs, ZERO_ROWS};

/// Fit a meta-embedding on the embeddings of training proteins
#[derive(Args)]
#[command(
    after_help = "Example:\n  protlens fuse fit unirep.h5 esm.h5 --method svd --dim 500 -o fusion.safetensors"
)]
pub(crate) struct Fit {
    #[command(flatten)]
    sources: SourceArgs,
    /// How the sources become one
    #[arg(long)]
    method: Method,
    /// The width of svd's or one-to-n's output [default: 1000, or the sources' width if that is less]
    #[arg(long, value_name = "D")]
    dim: Option<NonZeroUsize>,
    /// The most steps of one-to-n's descent [default: 1000]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Also write one-to-n's loss at each step
    #[arg(long, value_name = "L.tsv")]
    loss: Option<PathBuf>,
    /// Where to write the fit
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Fit {
    pub(super) fn run(self, seed: u64, console: &Console) -> Result<()> {
        if self.method != Method::OneToN && (self.steps.is_some() || self.loss.is_some()) {
            return Err(Error::invalid("--steps and --loss belong to --method one-to-n"));
        }
        let mut joined = self.sources.open(None, [&self.output].into_iter().chain(&self.loss), console)?;
        let (output, [loss]) = Output::create_all(&self.output, [&self.loss])?;
        let (usual, dim, count) = (Recipe::new(self.method), self.dim.map(usize::from), joined.count());
        let mut rows = Rows::new(&mut joined, console);
        let fusion =
            Fusion::fit(&mut rows, Recipe { dim, steps: self.steps.unwrap_or(usual.steps), seed, ..usual })?;

        fusion.save(output)?;
        if let Some(mut table) = loss.map(TableWriter::from) {
            table.row(["step", "loss"])?;
            fusion.losses().iter().enumerate().try_for_each(|row| table.row(row))?;
            table.finish()?.finish()?;
        }
        console.warn_about(ZERO_ROWS, rows.zero_rows());
        if let Some(dim) = dim.filter(|&dim| dim > fusion.dim()) {
            console.warn(format_args!(
                "--dim {dim} is above the rank of these rows, so the fusion has {} dimensions",
                fusion.dim()
            ));
        }
        let used = count - rows.zero_rows().count();
        console.done(format_args!(
            "fitted {} on {used} proteins: {} columns to {}",
            self.method,
            rows.width(),
            fusion.dim()
        ));
        Ok(())
    }
}
