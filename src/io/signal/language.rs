//! Finding the language model of an accurate signal peptide model.

use crate::embed::{Layers, Settings};
use crate::io::checkpoint::{Checkpoint, find_again};
use crate::signal::{Identity, Language, Model};
use crate::tensor::Precision;
use crate::{Progress, Result};

impl Language {
    /// Loads `layers` of the model at `location`, as [`Checkpoint::open`] takes it, and downloads it if need be. One
    /// that `explains` holds the weights a second time, in `f32`.
    ///
    /// # Errors
    /// If it cannot be loaded.
    pub fn open(location: &str, layers: Layers, explains: bool, progress: &dyn Progress) -> Result<Self> {
        let checkpoint = Checkpoint::open(location, progress)?;
        let load = |precision| {
            checkpoint.load(Settings { layers: layers.clone(), precision, ..Settings::default() })
        };
        let (embedder, hash) = rayon::join(|| load(Precision::Fast), || checkpoint.hash());
        let language = Self::new(embedder?, checkpoint.location().into(), hash?);
        Ok(if explains { language.with_exact(load(Precision::F32)?) } else { language })
    }

    /// The one that `model` needs, if any: from where it was in training, or from where it has `moved`.
    ///
    /// # Errors
    /// If it cannot be loaded.
    pub fn for_model(
        model: &Model,
        moved: Option<&str>,
        explains: bool,
        progress: &dyn Progress,
    ) -> Result<Option<Self>> {
        let open = |own: &Identity| {
            Self::open(
                find_again(&own.location, moved)?,
                Layers::Only(own.layers.clone()),
                explains,
                progress,
            )
        };
        model.language().map(open).transpose()
    }
}
