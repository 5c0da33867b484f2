//! Language models, in the files that their makers publish.
//!
//! ```no_run
//! use protlens::Silent;
//! use protlens::embed::Settings;
//! use protlens::io::checkpoint::Checkpoint;
//!
//! let embedder = Checkpoint::open("esm2-8m", &Silent)?.load(Settings::default())?;
//! let embeddings = embedder.embed(&["MKTAYIAKQRQISFVKSHFSRQ".parse()?], &Silent)?;
//! assert_eq!(embeddings[0][0].shape(), [320]);
//! # Ok::<(), protlens::Error>(())
//! ```

mod arrays;
mod seqvec;
mod transformer;
mod unirep;

use std::io::Read;
use std::path::{Path, PathBuf};

use arrays::Arrays;

use super::limits::RECORD_BYTES;
use super::{InFile, digest, hub};
use crate::embed::{Architecture, Embedder, Layers, Settings};
use crate::{Error, Progress, Result};

const SHORT_NAMES: [(&str, &str); 6] = [
    ("esm2-8m", "facebook/esm2_t6_8M_UR50D"),
    ("esm2-35m", "facebook/esm2_t12_35M_UR50D"),
    ("esm2-150m", "facebook/esm2_t30_150M_UR50D"),
    ("esm2-650m", "facebook/esm2_t33_650M_UR50D"),
    ("esm2-3b", "facebook/esm2_t36_3B_UR50D"),
    ("esm2-15b", "facebook/esm2_t48_15B_UR50D"),
];

/// A model's files, found and opened but not yet loaded. Opening them never runs code from them.
pub struct Checkpoint {
    name: String,
    location: String,
    architecture: Architecture,
    arrays: Arrays,
}

/// Splits `esm2-35m@6,8` into a model and its layers. An existing path is never split.
///
/// # Errors
/// If what follows the `@` names no layers.
pub fn split_layers(text: &str) -> Result<(&str, Layers)> {
    match text.rsplit_once('@') {
        Some((model, layers)) if !Path::new(text).exists() => Ok((model, layers.parse()?)),
        _ => Ok((text, Layers::Final)),
    }
}

/// The weight files of those `embedders` that are paths, with or without layers. No output may replace them.
pub fn local_files(embedders: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<PathBuf> {
    let arrays = |embedder: &str| Some(open_path(Path::new(split_layers(embedder).ok()?.0)).ok()?.1);
    embedders
        .into_iter()
        .filter_map(|embedder| arrays(embedder.as_ref()))
        .flat_map(|arrays| Vec::from_iter(arrays.paths().cloned()))
        .collect()
}

impl Checkpoint {
    /// Opens `model`: a short name such as `esm2-35m`, a file or folder, or a Hugging Face id. A model that
    /// is not in the Hugging Face cache is downloaded into it, with `progress` in bytes.
    ///
    /// # Errors
    /// If there is no such model, it is of a kind that is not supported, or the download fails.
    pub fn open(model: &str, progress: &dyn Progress) -> Result<Self> {
        let short = SHORT_NAMES.iter().find(|(short, _)| model.eq_ignore_ascii_case(short));
        let (id, path) = (short.map_or(model, |short| short.1), Path::new(model));
        let (architecture, arrays) = if short.is_none() && path.exists() {
            open_path(path).in_file(path)?
        } else if hub::is_id(id) {
            transformer::open_hub(&hub::Repository::new(id)?, progress)?
        } else {
            let names = SHORT_NAMES.map(|(short, _)| short).join(", ");
            return Err(Error::invalid(format!(
                "there is no embedder {model:?}; use {names}, a Hugging Face id, or a model's folder"
            )));
        };
        let local = path.canonicalize().ok().filter(|_| short.is_none());
        Ok(Self {
            name: local
                .as_ref()
                .and(path.file_name())
                .map_or(model.into(), |name| name.to_string_lossy().into()),
            location: local.map_or(model.into(), |path| path.display().to_string()),
            architecture,
            arrays,
        })
    }

    /// What it was opened as; of a path, the last part.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What opens it again from any folder.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// The files that hold its weights.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.arrays.paths()
    }

    /// Its kind and sizes.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// A SHA-256 over its weight files and its sizes, wherever they lie.
    ///
    /// # Errors
    /// If a file cannot be read.
    pub fn hash(&self) -> Result<String> {
        let files = self
            .arrays
            .paths()
            .map(|path| digest::sha256_of_file(path).in_file(path))
            .collect::<Result<Vec<_>>>()?;
        let sizes = serde_json::to_string(&self.architecture).map_err(Error::invalid)?;
        Ok(digest::hex(&digest::sha256((files.concat() + &sizes).as_bytes())))
    }

    /// Reads the weights that `settings` needs.
    ///
    /// # Errors
    /// Those of [`Embedder::new`].
    pub fn load(&self, settings: Settings) -> Result<Embedder> {
        Embedder::new(self.architecture.clone(), &self.arrays, settings).map_err(|error| error.at(&self.name))
    }
}

fn open_path(path: &Path) -> Result<(Architecture, Arrays)> {
    let mut files = if path.is_dir() {
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?
    } else {
        vec![path.into()]
    };
    files.sort();
    let find = |endings: &[&str]| -> Result<Option<PathBuf>> {
        let ends = |file: &&PathBuf, ending: &str| file.to_string_lossy().ends_with(ending);
        let matching =
            endings.iter().map(|ending| files.iter().filter(|file| ends(file, ending)).collect::<Vec<_>>());
        match matching.into_iter().find(|matching| !matching.is_empty()).as_deref() {
            Some([first, second, ..]) => Err(Error::invalid(format!(
                "both {} and {} could be the weights; name the file",
                first.display(),
                second.display()
            ))),
            found => Ok(found.map(|found| found[0].clone())),
        }
    };
    if let Some(weights) = find(&[&transformer::WEIGHT_FILES[..], &[".safetensors"]].concat())? {
        transformer::open_file(&weights)
    } else if let Some(weights) = find(&[".hdf5"])? {
        seqvec::open(&weights)
    } else if let Some(weights) = find(&[unirep::FIRST_FILE, "model_weights.npz", ".npz"])? {
        unirep::open(&weights)
    } else {
        Err(Error::invalid(
            "no model here: ESM-2 and TAPE need config.json with model.safetensors or pytorch_model.bin, SeqVec \
             options.json with weights.hdf5, and UniRep model_weights.npz or its .npy files",
        ))
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::io::read_to_string(super::input::text(path)?.take(RECORD_BYTES as u64)).in_file(path)?;
    serde_json::from_str(&text).map_err(Error::invalid).in_file(path)
}

/// Where to look for an embedder that a model has `recorded`: where it has `moved`, or else there.
pub(super) fn find_again<'a>(recorded: &'a str, moved: Option<&'a str>) -> Result<&'a str> {
    let is_gone = moved.is_none() && Path::new(recorded).is_absolute() && !Path::new(recorded).exists();
    crate::error::ensure!(!is_gone, "the model's embedder was at {recorded}; give its new place with -e");
    // The model knows its own layers.
    moved.map_or(Ok(recorded), |moved| Ok(split_layers(moved)?.0))
}
