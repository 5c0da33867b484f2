//! `protlens embed`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::embed::Settings;
use protlens::io::checkpoint::{Checkpoint, split_layers};
use protlens::io::embeddings::{Format, embed_files};
use protlens::io::{check_outputs, fasta};
use protlens::tensor::Precision;

use crate::console::Console;
use crate::shard::ShardArg;

/// Turn proteins into vectors with a protein language model
#[derive(Args)]
#[command(after_help = "Example:\n  protlens embed proteome.faa -e esm2-35m@8,12 -o proteome.h5")]
pub(crate) struct Embed {
    /// Protein FASTA, plain or gzipped; - is standard input
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// esm2-8m, esm2-35m, esm2-150m, esm2-650m, a Hugging Face id, or the path of an ESM-2, UniRep, SeqVec
    /// or TAPE model. Add @6,8,10 or @all for layers other than the last
    #[arg(short, long)]
    embedder: String,
    /// Where to write: .h5, .npz, .npy, .tsv or .csv
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Give a vector for each residue, not their mean
    #[arg(long)]
    per_residue: bool,
    /// The arithmetic
    #[arg(long, default_value_t)]
    precision: Precision,
    /// Embed only the first N residues [default: all, in overlapping windows where needed]
    #[arg(long, value_name = "N")]
    max_length: Option<NonZeroUsize>,
    #[command(flatten)]
    part: ShardArg,
}

impl Embed {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let Self { inputs, embedder, output, per_residue, precision, max_length, part } = self;
        // A slip in a name should show before a download, not after it.
        check_outputs(&inputs, &Format::of(&output)?.files(&output))?;
        fasta::Reader::open(&inputs)?;
        let (model, layers) = split_layers(&embedder)?;
        let settings = Settings { layers, precision, per_residue, max_length };
        let summary =
            embed_files(&inputs, part.shard, &Checkpoint::open(model, console)?, settings, &output, console)?;

        console.warn_about_records(summary.proteins, part.shard, &summary.repeated_ids);
        console.warn_about(
            if per_residue { "empty records, given no rows" } else { "empty records, given zeros" },
            &summary.empty,
        );
        console.warn_about("records cut at --max-length", &summary.cut);
        console.warn_about("records that look like DNA or RNA", &summary.nucleotides);
        console.done(format_args!(
            "{} proteins, of which {} were computed now",
            summary.proteins, summary.computed
        ));
        Ok(())
    }
}
