//! `protlens deepsig`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use protlens::io::signal::{Destinations, Format, predict_stream};
use protlens::io::{Output, check_outputs};
use protlens::signal::{Kingdom, Model, Predictor};
use protlens::{Result, Shard};

use super::predict::close;
use crate::console::Console;

/// Stand in for DeepSig 1.2.5: its flags and formats, with our predictions
#[derive(Args)]
#[command(
    display_name = "deepsig",
    // Bakta takes the first number that it finds for DeepSig's version.
    version = concat!("1.2.5, as served by protlens ", env!("CARGO_PKG_VERSION")),
    infer_long_args = true,
    after_help = "Example:\n  protlens deepsig -f proteome.faa -o signals.gff3 -k gramn\n\nA link to protlens that is called `deepsig` runs this command."
)]
pub(crate) struct DeepSig {
    /// Protein FASTA
    #[arg(short, long, value_name = "IN")]
    fasta: PathBuf,
    /// Where to write the calls
    #[arg(short, long, value_name = "OUT")]
    outf: PathBuf,
    /// Where the proteins come from
    #[arg(short = 'k', long, ignore_case = true)]
    organism: Kingdom,
    /// The format of the calls
    #[arg(short = 'm', long, value_enum, default_value_t)]
    outfmt: Dialect,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Dialect {
    #[default]
    Gff3,
    Json,
}

impl DeepSig {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        check_outputs([&self.fasta], [&self.outf])?;
        let format = match self.outfmt {
            Dialect::Gff3 => Format::DeepSigGff3,
            Dialect::Json => Format::DeepSigJson,
        };
        let predictor = Predictor::new(&Model::built_in(), self.organism)?;
        let destinations = Destinations::new(Output::create(&self.outf)?, format);
        close(
            &predict_stream(&predictor, &[self.fasta], Shard::default(), destinations, console)?,
            Default::default(),
            console,
        );
        Ok(())
    }
}
