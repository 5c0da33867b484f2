//! `protlens fuse`.

mod apply;
mod fit;

use clap::Subcommand;
use protlens::Result;

use crate::console::Console;

#[derive(Subcommand)]
pub(crate) enum Command {
    Fit(fit::Fit),
    Apply(apply::Apply),
}

impl Command {
    pub(crate) fn run(self, seed: u64, console: &Console) -> Result<()> {
        match self {
            Self::Fit(command) => command.run(seed, console),
            Self::Apply(command) => command.run(console),
        }
    }
}
