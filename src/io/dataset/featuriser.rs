//! The embeddings of proteins: computed, cached, or read from other tools' files.

use super::external::External;
use crate::embed::{Embedder, Layers, Settings};
use crate::error::ensure;
use crate::ids::Tally;
use crate::io::checkpoint::{Checkpoint, find_again};
use crate::io::embeddings::Joined;
use crate::io::store::{Cache, Store, StoredResidues};
use crate::linalg::{Origin, Source};
use crate::pipeline::{Data, Example, Features, Model};
use crate::protein::{Protein, Sequence};
use crate::tensor::{Precision, Tensor};
use crate::{Error, Progress, Result};

/// An embedder, and the layers wanted of it.
pub struct Wanted {
    /// A name or path, as [`Checkpoint::open`] takes it.
    pub location: String,
    /// The layers.
    pub layers: Layers,
    /// The arithmetic.
    pub precision: Precision,
}

struct Loaded {
    embedder: Embedder,
    name: String,
    location: String,
    hash: String,
}

/// Gives proteins their embeddings: those of each embedder's layers, and then those of the files.
pub struct Featuriser {
    embedders: Vec<Loaded>,
    files: Option<External>,
    cache: Option<Cache>,
    gives_residues: bool,
}

impl Featuriser {
    /// Loads the embedders, and downloads them if need be.
    ///
    /// # Errors
    /// If one cannot be loaded, or the files have no ids to match proteins by.
    pub fn new(
        wanted: Vec<Wanted>,
        files: Option<Joined>,
        cache: Option<Cache>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut embedders: Vec<Loaded> = Vec::new();
        for Wanted { location, layers, precision } in wanted {
            let checkpoint = Checkpoint::open(&location, progress)?;
            let (hash, name) = (checkpoint.hash()?, checkpoint.name().to_string());
            ensure!(
                embedders.iter().all(|other| other.hash != hash),
                "{name} is given twice; list all of its layers after one @"
            );
            let location = checkpoint.location().into();
            embedders.push(Loaded {
                embedder: checkpoint.load(Settings { layers, precision, ..Settings::default() })?,
                name,
                location,
                hash,
            });
        }
        Ok(Self { embedders, files: files.map(External::new).transpose()?, cache, gives_residues: false })
    }

    /// Says whether to give [`Features::residues`] too. They are kept on disk, in the cache or a temporary file.
    pub fn with_residues(self, gives_residues: bool) -> Self {
        Self { gives_residues, ..self }
    }

    /// For the sources of `model`. `moved` gives new places of its embedders, in order.
    ///
    /// # Errors
    /// As for [`Featuriser::new`], or if the sources are not those that it was trained on.
    pub fn for_model(
        model: &Model,
        moved: &[String],
        precision: Precision,
        files: Option<Joined>,
        cache: Option<Cache>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let computed = model.locations().iter().zip(model.sources());
        let computed = Vec::from_iter(
            computed.filter_map(|(location, source)| Some((location, source.origin.as_ref()?.layer))),
        );
        if let (None, Some(source)) = (&files, model.sources().get(computed.len())) {
            return Err(Error::invalid(format!(
                "the model was trained on the embeddings in {}; give those of these proteins with -x",
                source.name
            )));
        }
        let groups = Vec::from_iter(computed.chunk_by(|a, b| a.0 == b.0));
        ensure!(
            moved.is_empty() || moved.len() == groups.len(),
            "the model has {} embedders, but {} are given",
            groups.len(),
            moved.len()
        );
        let wanted = |(i, layers): (usize, &&[(&String, usize)])| {
            let location = find_again(layers[0].0, moved.get(i).map(String::as_str))?.into();
            Ok(Wanted {
                location,
                layers: Layers::Only(layers.iter().map(|layer| layer.1).collect()),
                precision,
            })
        };
        let featuriser =
            Self::new(groups.iter().enumerate().map(wanted).collect::<Result<_>>()?, files, cache, progress)?;
        Source::check_all(&featuriser.sources(), model.sources())?;
        Ok(featuriser.with_residues(model.head().0.reads_residues()))
    }

    /// Its sources, in order.
    pub fn sources(&self) -> Vec<Source> {
        let layers = self.embedders.iter().flat_map(|Loaded { embedder, name, hash, .. }| {
            embedder.layers().iter().map(move |&layer| Source {
                name: format!("{name}@{layer}"),
                width: embedder.width(),
                origin: Some(Origin {
                    embedder: name.clone(),
                    weights: Some(hash.clone()),
                    layer,
                    max_length: None,
                }),
            })
        });
        layers.chain(self.files.iter().flat_map(|files| files.sources().to_vec())).collect()
    }

    /// Gives up its embedders. From then on it gives the sources of its files only.
    pub fn take_embedders(&mut self) -> Vec<Embedder> {
        self.embedders.drain(..).map(|loaded| loaded.embedder).collect()
    }

    /// The number of layers of each embedder.
    pub fn layer_counts(&self) -> impl Iterator<Item = usize> {
        self.embedders.iter().map(|loaded| loaded.embedder.layers().len())
    }

    /// The sources that it computes, each with its embedder's location, for [`Model::with_context`].
    pub fn computed(&self) -> Vec<(Source, String)> {
        let locations = self
            .embedders
            .iter()
            .flat_map(|loaded| loaded.embedder.layers().iter().map(|_| loaded.location.clone()));
        self.sources().into_iter().zip(locations).collect()
    }

    /// The proteins of its files, without sequences; `None` if it has embedders, which need sequences.
    pub fn proteins_in_files(&mut self) -> Option<Vec<Protein>> {
        self.files.as_mut().filter(|_| self.embedders.is_empty()).map(External::proteins)
    }

    /// Takes note of a protein that is another shard's, so that an id which stands for two is refused in every shard.
    ///
    /// # Errors
    /// If its id is such a one.
    pub fn pass_over(&mut self, protein: &Protein) -> Result<()> {
        self.files.iter_mut().try_for_each(|files| files.find(&[protein]).map(drop))
    }

    /// A row for each of `proteins`, which is all zeros in a source that has nothing for it.
    ///
    /// # Errors
    /// Those of the embedders, the cache and the files.
    pub fn features(&mut self, proteins: &[&Protein], progress: &dyn Progress) -> Result<Features> {
        let (sources, mut matrices, mut stored) = (self.sources(), Vec::new(), Vec::new());
        let sequences = Vec::from_iter(proteins.iter().map(|protein| protein.sequence.clone()));
        for loaded in &self.embedders {
            proteins.iter().try_for_each(|protein| loaded.embedder.check(protein))?;
            matrices.extend(self.embed(loaded, &sequences, &mut stored, progress)?);
        }
        self.cache.iter().for_each(Cache::trim);
        if let Some(files) = &mut self.files {
            if self.gives_residues {
                stored.extend(files.residues(proteins)?);
            }
            matrices.extend(files.means(proteins)?);
        }
        let residues =
            self.gives_residues.then(|| StoredResidues::join(stored, &sources, proteins)).transpose()?;
        Ok(Features { sources, matrices, residues })
    }

    /// A matrix of means for each layer. Their residues, if they are wanted, are added to `stored`.
    fn embed(
        &self,
        Loaded { embedder, name, hash, .. }: &Loaded,
        sequences: &[Sequence],
        stored: &mut Vec<StoredResidues>,
        progress: &dyn Progress,
    ) -> Result<Vec<Tensor>> {
        let mut matrices = Vec::from_iter(
            embedder.layers().iter().map(|_| Tensor::zeros([sequences.len(), embedder.width()])),
        );
        let mut put = |row: usize, layers: &[Tensor]| {
            matrices
                .iter_mut()
                .zip(layers)
                .for_each(|(matrix, layer)| matrix.row_mut(row).copy_from_slice(layer))
        };
        let stage = format!("embedding residues with {name}");
        let store = match &self.cache {
            Some(cache) => cache.store(embedder, hash)?,
            None if self.gives_residues => Store::temporary(embedder)?,
            None => {
                progress.start(&stage, sequences.iter().map(|sequence| sequence.len() as u64).sum());
                embedder
                    .embed(sequences, progress)?
                    .iter()
                    .enumerate()
                    .for_each(|(row, layers)| put(row, layers));
                return Ok(matrices);
            }
        };
        let mut store = if self.gives_residues { store.with_residues()? } else { store };
        progress.start(&stage, store.residues_left(sequences.iter().map(Ok))?);
        store.fill(sequences, progress)?;
        for (row, sequence) in sequences.iter().enumerate() {
            put(row, &store.get(store.key(sequence))?);
        }
        stored.extend(store.into_residues(sequences));
        Ok(matrices)
    }

    /// `examples` with their embeddings, and those that were left out for lack of one.
    ///
    /// # Errors
    /// As for [`Featuriser::features`], or if none has an embedding.
    pub fn data(&mut self, examples: Vec<Example>, progress: &dyn Progress) -> Result<(Data, Tally)> {
        let has_sequences = examples.iter().any(|example| !example.protein.sequence.is_empty());
        ensure!(
            has_sequences || self.embedders.is_empty(),
            "the labels come with no sequences; call their column `sequence`, or give them with --sequences, or give embeddings with -x"
        );
        let mut features =
            self.features(&Vec::from_iter(examples.iter().map(|example| &example.protein)), progress)?;
        let (mut missing, mut rows, mut kept) = (Tally::default(), Vec::new(), Vec::new());
        for (row, example) in examples.into_iter().enumerate() {
            if features.has(row) {
                rows.push(row);
                kept.push(example);
            } else {
                missing.add(&example.protein.id);
            }
        }
        if kept.is_empty() {
            return Err(Error::invalid(format!(
                "none of the labelled proteins has an embedding: {missing}; are the files' ids in a column called `id`?"
            )));
        }
        if missing.count() > 0 {
            features = features.select(&Vec::from_iter(0..features.sources.len()), &rows);
        }
        Ok((Data { examples: kept, features }, missing))
    }
}
