//! `protlens fuse apply`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::Result;
use protlens::fuse::Fusion;
use protlens::io::embeddings::{Contents, EmbeddingWriter, Format};
use protlens::linalg::{Rows, Sources};

use crate::console::Console;
use crate::sources::SourceArgs;

/// Fuse the embeddings of any proteins with a fit
#[derive(Args)]
#[command(
    after_help = "Example:\n  protlens fuse apply fusion.safetensors new_unirep.h5 new_esm.h5 -o fused.h5"
)]
pub(crate) struct Apply {
    /// A fit from `fuse fit`
    #[arg(value_name = "FILE")]
    fit: PathBuf,
    #[command(flatten)]
    sources: SourceArgs,
    /// Keep only the first D columns of an svd
    #[arg(long, value_name = "D")]
    dim: Option<NonZeroUsize>,
    /// Where to write: .h5, .npz, .npy, .tsv or .csv
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Apply {
    pub(super) fn run(self, console: &Console) -> Result<()> {
        let (outputs, mut fusion) = (Format::of(&self.output)?.files(&self.output), Fusion::load(&self.fit)?);
        if let Some(dim) = self.dim {
            fusion = fusion.truncated(dim.get())?;
        }
        let mut joined = self.sources.open(Some(&self.fit), &outputs, console)?;
        fusion.check(joined.sources())?;
        let (count, width) = (joined.count(), fusion.dim());
        let mut labels = Vec::from_iter((0..count).map(|i| joined.label(i))).into_iter();
        let mut writer = EmbeddingWriter::create(
            &self.output,
            &Contents { rows: count, width, per_residue: false, provenance: None },
        )?;

        let mut rows = Rows::new(&mut joined, console);
        fusion.apply_each(&mut rows, |fused| {
            writer.push_rows(&Vec::from_iter(labels.by_ref().take(fused.rows())), fused)
        })?;
        writer.finish()?;
        console
            .warn_about("proteins that are all zeros in a source, which then adds nothing", rows.zero_rows());
        console.done(format_args!("fused {count} proteins into {width} columns"));
        Ok(())
    }
}
