//! Loading and saving each kind of model.

use std::path::Path;

use super::Output;
use super::model_file::{self, ModelFile};
use crate::tensor::Parts;
use crate::{Result, fuse, pipeline, signal};

macro_rules! model_files {
    ($($model:ty),+) => {$(
        impl $model {
            /// Reads a model file.
            ///
            /// # Errors
            /// If it cannot be read, is of another kind, or is of a format that this version does not know.
            pub fn load(path: impl AsRef<Path>) -> Result<Self> {
                model_file::open(path.as_ref(), ModelFile::model)
            }

            /// Writes a model file.
            ///
            /// # Errors
            /// Those of the output.
            pub fn save(&self, output: Output) -> Result<()> {
                model_file::save(self, output)
            }
        }
    )+};
}
model_files!(signal::Model, fuse::Fusion, pipeline::Model);

/// A model file of any kind.
#[derive(Clone, Debug, PartialEq)]
pub enum AnyModel {
    /// From `signal train`.
    Signal(signal::Model),
    /// From `fuse fit`.
    Fusion(fuse::Fusion),
    /// From `train`.
    Pipeline(Box<pipeline::Model>),
}

impl AnyModel {
    /// Reads a model file.
    ///
    /// # Errors
    /// If it cannot be read, or is of a format that this version does not know.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        model_file::open(path.as_ref(), |file| match file.kind() {
            <signal::Model as Parts>::KIND => file.model().map(Self::Signal),
            <fuse::Fusion as Parts>::KIND => file.model().map(Self::Fusion),
            _ => file.model().map(|model| Self::Pipeline(Box::new(model))),
        })
    }
}
