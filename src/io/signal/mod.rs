//! The files of signal peptide prediction: models, labelled records, and calls.

#[cfg(feature = "files")]
mod calls;
#[cfg(feature = "files")]
mod deepsig;
#[cfg(feature = "files")]
mod gff3;
#[cfg(feature = "files")]
mod labelled;
#[cfg(feature = "files")]
mod language;
#[cfg(feature = "files")]
mod render;
#[cfg(feature = "files")]
mod stream;

#[cfg(feature = "files")]
pub use {
    calls::{CALL_COLUMNS, CallRow},
    labelled::read_labelled,
    render::Format,
    stream::{Counts, Destinations, Observer, Summary, predict_stream},
};

use super::model_file::ModelFile;
use crate::signal::Model;

impl Model {
    /// The fast model that is built into protlens; `docs/signal-model.md` is its card.
    pub fn built_in() -> Self {
        Self::built_in_accurate().into_fast()
    }

    /// That model as a screen, with a head on ESM-2.
    pub fn built_in_accurate() -> Self {
        ModelFile::new(&include_bytes!("built_in.safetensors")[..])
            .and_then(ModelFile::model)
            .expect("the built-in model is valid")
    }
}
