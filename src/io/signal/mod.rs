//! The files of signal peptide prediction: models, labelled records, and calls.

#[cfg(feature = "files")]
mod calls;
#[cfg(feature = "files")]
mod gff3;
#[cfg(feature = "files")]
mod labelled;
#[cfg(feature = "files")]
mod stream;

use std::path::Path;

#[cfg(feature = "files")]
pub use {
    calls::{CALL_COLUMNS, CallRow},
    labelled::read_labelled,
    stream::{Destinations, Format, Summary, predict_stream},
};

use super::{Output, model_file};
use crate::Result;
use crate::signal::Model;

impl Model {
    /// The model that is built into protlens; `docs/signal-model.md` is its card.
    pub fn built_in() -> Self {
        model_file::read(include_bytes!("built_in.safetensors")).expect("the built-in model is valid")
    }

    /// Reads a model file.
    ///
    /// # Errors
    /// If it cannot be read, or is not a signal peptide model of a format that this version knows.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        model_file::load(path.as_ref())
    }

    /// Writes a model file.
    ///
    /// # Errors
    /// Those of the output.
    pub fn save(&self, output: Output) -> Result<()> {
        model_file::save(self, output)
    }
}
