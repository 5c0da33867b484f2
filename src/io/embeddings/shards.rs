//! One source's embeddings, in one file or many.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{EmbeddingFile, Format, Provenance, npy};
use crate::error::ensure;
use crate::ids::Tally;
use crate::io::draft::resolve;
use crate::io::{InFile, format_extension};
use crate::linalg::{Origin, Source, columns};
use crate::tensor::{MatMut, Tensor};
use crate::{Error, Result, Shard};

pub(super) struct Shards {
    pub(super) name: String,
    /// The files in its folder that are not shards.
    pub(super) skipped: Tally,
    files: Vec<EmbeddingFile>,
    /// The number of embeddings up to the end of each file.
    ends: Vec<usize>,
}

fn has_known_extension(path: &Path) -> bool {
    Format::named_by(path).is_ok() || format_extension(path) == "txt"
}

/// Whether a file at `path` would be among those of `source`.
pub(super) fn would_join(path: &Path, source: &Path) -> bool {
    let (Ok(file), Ok(folder)) = (resolve(path), resolve(source)) else { return false };
    has_known_extension(path) && file.parent() == Some(&folder)
}

/// The files that `source` names: a file, a folder of them, or several joined by commas. A folder's are in
/// order of their names, with numbers by value. Those of its files that are of no known kind go to `skipped`.
pub(super) fn paths(source: &Path, skipped: &mut Tally) -> Result<Vec<PathBuf>> {
    if !source.is_dir() {
        return Ok(match source.to_str() {
            Some(list) if !source.exists() => {
                list.split(',').filter(|path| !path.is_empty()).map(PathBuf::from).collect()
            }
            _ => vec![source.into()],
        });
    }
    let entries = source.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let (mut paths, name): (Vec<PathBuf>, _) = (entries.in_file(source)?, |path: &Path| {
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    });
    paths.sort_by_cached_key(|path| {
        let runs = name(path).into_bytes();
        let key =
            |run: &[u8]| (str::from_utf8(run).ok().and_then(|run| run.parse::<u128>().ok()), run.to_vec());
        runs.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(key).collect::<Vec<_>>()
    });
    let companions: HashSet<PathBuf> = paths.iter().flat_map(|path| npy::companions(path)).collect();
    paths.retain(|path| !name(path).starts_with('.') && !companions.contains(path));
    let (shards, others): (Vec<_>, _) = paths.into_iter().partition(|path| has_known_extension(path));
    others.iter().for_each(|path| skipped.add(&path.to_string_lossy()));
    ensure!(
        !shards.is_empty(),
        "{}: there are no .h5, .npz, .npy, .tsv, .csv or .txt files in this folder",
        source.display()
    );
    Ok(shards)
}

/// A file's one source, or one for each layer if it is ours and has several.
fn sources(name: &str, file: &EmbeddingFile) -> Vec<Source> {
    let (width, provenance) = (file.width(), file.provenance());
    let Some(Provenance { embedder, layers, weights, max_length, .. }) =
        provenance.filter(|made| width.is_multiple_of(made.layers.len()))
    else {
        return vec![Source { name: name.into(), width, origin: None }];
    };
    let source = |&layer| Source {
        name: if layers.len() == 1 { name.into() } else { format!("{name}@{layer}") },
        width: width / layers.len(),
        origin: Some(Origin {
            embedder: embedder.clone(),
            weights: weights.clone(),
            layer,
            max_length: *max_length,
        }),
    };
    layers.iter().map(source).collect()
}

impl Shards {
    pub(super) fn open(source: &Path) -> Result<Self> {
        let mut skipped = Tally::default();
        let files: Vec<_> =
            paths(source, &mut skipped)?.par_iter().map(|path| EmbeddingFile::open_shard(path)).collect();
        let mut files = files.into_iter().collect::<Result<Vec<_>>>()?;
        let stated = files.iter().filter_map(|file| Some(file.provenance()?.shard));
        if let Some(shard) = Shard::missing(stated).filter(|_| source.is_dir()) {
            return Err(Error::invalid(format!(
                "{}: shard {shard} is missing; embed it, or join the files that you want by commas",
                source.display()
            )));
        }
        files.retain(|file| file.len() > 0);
        ensure!(!files.is_empty(), "{}: there are no embeddings here", source.display());
        for file in &files {
            let (first, other) = (files[0].path().display(), file.path().display());
            ensure!(
                file.width() == files[0].width(),
                "{first} is {} wide and {other} {}, so they are not shards of one source",
                files[0].width(),
                file.width()
            );
            let differs =
                sources("", file).iter().zip(sources("", &files[0])).any(|(a, b)| a.differs_from(&b));
            ensure!(
                !differs,
                "{first} and {other} differ in model, layers or --max-length, so they are not shards of one source"
            );
            ensure!(
                file.ids().is_some() == files[0].ids().is_some(),
                "only one of the shards {first} and {other} has ids"
            );
        }
        let ends =
            files.iter().scan(0, |end, file| Some(*end + file.len()).inspect(|sum| *end = *sum)).collect();
        Ok(Self { name: source.display().to_string(), skipped, files, ends })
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

    /// Checks that the embeddings at `places`, which all match `id`, are equal.
    pub(super) fn check_alike(&self, id: &str, places: &[usize]) -> Result<()> {
        let read = |place| {
            let (file, index) = self.locate(place);
            self.files[file].read_pooled(index)
        };
        for &other in &places[1..] {
            ensure!(
                read(places[0])? == read(other)?,
                "{} has two different embeddings of {id}; give each protein its own id",
                self.name
            );
        }
        Ok(())
    }

    /// Fills a row of `out` from each of `places`. Those that follow each other in a file are read together.
    pub(super) fn read_rows(
        &self,
        places: impl Iterator<Item = usize>,
        mut out: MatMut<'_, f32>,
    ) -> Result<()> {
        for run in
            Vec::from_iter(places.map(|place| self.locate(place))).chunk_by(|a, b| (a.0, a.1 + 1) == *b)
        {
            let rows;
            (rows, out) = out.split_rows(run.len());
            self.files[run[0].0].read_rows(run[0].1, rows)?;
        }
        Ok(())
    }

    /// `[residues, width]` in each of its sources.
    pub(super) fn read_residues(&self, index: usize) -> Result<Vec<Tensor>> {
        let (file, index) = self.locate(index);
        let whole = self.files[file].read(index)?;
        ensure!(
            whole.shape().len() == 2,
            "{} has one vector for each protein, but this head needs one for each residue (see embed --per-residue)",
            self.name
        );
        Ok(columns(&self.sources())
            .into_iter()
            .map(|columns| Tensor::from_matrix(whole.matrix().block(.., columns)))
            .collect())
    }

    pub(super) fn sources(&self) -> Vec<Source> {
        sources(&self.name, &self.files[0])
    }
}
