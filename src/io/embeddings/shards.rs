//! One source's embeddings, in one file or many.

use std::path::{Path, PathBuf};

use super::{EmbeddingFile, Format, Provenance};
use crate::Result;
use crate::error::ensure;
use crate::io::InFile;
use crate::linalg::Source;
use crate::tensor::Tensor;

pub(super) struct Shards {
    pub(super) name: String,
    files: Vec<EmbeddingFile>,
    /// The number of embeddings up to the end of each file.
    ends: Vec<usize>,
}

/// The files that `source` names: a file, a folder of them, or several joined by commas.
pub(super) fn paths(source: &Path) -> Result<Vec<PathBuf>> {
    if source.is_dir() {
        let entries = source
            .read_dir()
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .in_file(source);
        let mut paths: Vec<PathBuf> = entries?;
        let is_hidden =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        paths.retain(|path| !is_hidden(path) && Format::named_by(path).is_ok());
        paths.sort();
        ensure!(
            !paths.is_empty(),
            "{}: there are no .h5, .npz, .npy, .tsv or .csv files in this folder",
            source.display()
        );
        return Ok(paths);
    }
    Ok(match source.to_str() {
        Some(list) if !source.exists() => {
            list.split(',').filter(|path| !path.is_empty()).map(PathBuf::from).collect()
        }
        _ => vec![source.into()],
    })
}

impl Shards {
    pub(super) fn open(source: &Path) -> Result<Self> {
        let files = paths(source)?.iter().map(EmbeddingFile::open).collect::<Result<Vec<_>>>()?;
        ensure!(!files.is_empty(), "{source:?} names no file");
        let mut known = files.iter().filter_map(|file| Some((file.path(), file.provenance()?)));
        if let Some((first, made)) = known.next() {
            for (other, also) in known {
                let hashes = made.weights.as_ref().zip(also.weights.as_ref());
                let same = made.layers == also.layers
                    && hashes.map_or(made.embedder == also.embedder, |(a, b)| a == b);
                ensure!(
                    same,
                    "{} and {} come from different models or layers, so they are not shards of one source",
                    first.display(),
                    other.display()
                );
            }
        }
        for file in &files {
            let (first, other) = (files[0].path().display(), file.path().display());
            ensure!(
                file.width() == files[0].width(),
                "{first} is {} wide and {other} {}, so they are not shards of one source",
                files[0].width(),
                file.width()
            );
            ensure!(
                file.ids().is_some() == files[0].ids().is_some(),
                "only one of the shards {first} and {other} has ids"
            );
        }
        let ends =
            files.iter().scan(0, |end, file| Some(*end + file.len()).inspect(|sum| *end = *sum)).collect();
        Ok(Self { name: source.display().to_string(), files, ends })
    }

    pub(super) fn len(&self) -> usize {
        self.ends[self.ends.len() - 1]
    }

    pub(super) fn width(&self) -> usize {
        self.files[0].width()
    }

    pub(super) fn has_ids(&self) -> bool {
        self.files[0].ids().is_some()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| file.ids().unwrap_or_default()).map(String::as_str)
    }

    /// A file, and a place in it.
    fn locate(&self, index: usize) -> (usize, usize) {
        let file = self.ends.partition_point(|&end| end <= index);
        (file, index + self.files[file].len() - self.ends[file])
    }

    pub(super) fn id(&self, index: usize) -> Option<&str> {
        let (file, index) = self.locate(index);
        Some(&self.files[file].ids()?[index])
    }

    pub(super) fn read(&mut self, index: usize) -> Result<Tensor> {
        let (file, index) = self.locate(index);
        self.files[file].read_pooled(index)
    }

    /// One source, or one for each layer of a file of ours that has several.
    pub(super) fn sources(&self) -> Vec<Source> {
        let (name, width) = (&self.name, self.width());
        let Some(Provenance { layers, weights, .. }) = self.files[0]
            .provenance()
            .filter(|made| !made.layers.is_empty() && width.is_multiple_of(made.layers.len()))
        else {
            return vec![Source { name: name.clone(), width, identity: None }];
        };
        let source = |layer| Source {
            name: if layers.len() == 1 { name.clone() } else { format!("{name}@{layer}") },
            width: width / layers.len(),
            identity: weights.as_ref().map(|weights| format!("{weights}@{layer}")),
        };
        layers.iter().map(source).collect()
    }
}
