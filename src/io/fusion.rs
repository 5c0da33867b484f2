//! Fitted fusions, as model files.

use std::path::Path;

use super::{Output, model_file};
use crate::Result;
use crate::fuse::Fusion;

impl Fusion {
    /// Reads a model file.
    ///
    /// # Errors
    /// If it cannot be read, or is not a fusion of a format that this version knows.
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
