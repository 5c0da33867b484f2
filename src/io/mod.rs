//! Files: one module for each format.
//!
//! Model files need the `models` feature, and everything else `files`. An input path of `-` is standard
//! input. Text may be gzipped, and may start with a byte-order mark.

#[cfg(feature = "files")]
pub mod checkpoint;
#[cfg(feature = "files")]
pub mod dataset;
#[cfg(feature = "files")]
mod digest;
mod draft;
#[cfg(feature = "files")]
pub mod embeddings;
#[cfg(feature = "files")]
pub mod fasta;
mod floats;
#[cfg(feature = "files")]
mod hdf5;
#[cfg(feature = "files")]
mod hub;
mod input;
#[cfg(feature = "files")]
mod limits;
mod model_file;
mod models;
#[cfg(feature = "files")]
mod numpy;
mod output;
mod safetensors;
pub mod signal;
#[cfg(feature = "files")]
pub mod store;
#[cfg(feature = "files")]
pub mod table;

use std::path::Path;

pub use models::AnyModel;
pub use output::{Output, check_outputs, format_extension};

use crate::{Error, Result};

/// Whether `path` stands for standard input or output.
fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// An environment variable, unless it is unset or empty.
#[cfg(feature = "files")]
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

#[cfg(feature = "files")]
fn user_cache() -> Option<std::path::PathBuf> {
    variable("XDG_CACHE_HOME").map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

/// Adds a file's name to an error.
trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().at(input_name(path)))
    }
}

fn input_name(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { path.display().to_string() }
}
