//! Each reader, followed by what a command would do with the result.

use std::path::Path;
use std::sync::Arc;

use protlens::embed::{Layers, Settings};
use protlens::heads::Residues;
use protlens::io::checkpoint::Checkpoint;
use protlens::io::dataset::{Columns, Labels};
use protlens::io::embeddings::Joined;
use protlens::io::{AnyModel, fasta};
use protlens::linalg::{InMemory, Rows, Source, Sources};
use protlens::pipeline::{Features, Method, Task};
use protlens::relevance::Rule;
use protlens::signal::{Kingdom, Predictor};
use protlens::tensor::Tensor;
use protlens::{Error, Result, Silent};

const PROTEIN: &str = "MKKTAIAIAVALAGFATVAQAAPK";

pub(crate) fn proteins(path: &Path) -> Result<()> {
    fasta::Reader::open([path])?.try_for_each(|protein| protein.map(drop))
}

pub(crate) fn labelled(path: &Path) -> Result<()> {
    protlens::io::signal::read_labelled(&[path]).map(drop)
}

pub(crate) fn labels(path: &Path) -> Result<()> {
    Task::guess(&Labels::read(path, &Columns::default())?.examples).map(drop)
}

pub(crate) fn embeddings(path: &Path) -> Result<()> {
    let mut joined = Joined::open(&[path.into()])?;
    let mut row = Tensor::zeros([joined.sources().iter().map(|source| source.width).sum()]);
    (0..joined.count()).try_for_each(|i| joined.read(i, row.matrix_mut()))
}

pub(crate) fn embedder(path: &Path) -> Result<()> {
    let checkpoint = Checkpoint::open(&path.to_string_lossy(), &Silent)?;
    checkpoint
        .load(Settings { layers: Layers::All, ..Settings::default() })?
        .embed(&[PROTEIN.parse()?], &Silent)
        .map(drop)
}

/// One protein of five residues in each of `sources`.
fn features(sources: &[Source]) -> Result<Features> {
    if !sources.iter().all(|source| (1..1000).contains(&source.width)) {
        return Err(Error::invalid("no such source would be given"));
    }
    let rows = |count| {
        sources.iter().map(move |source| Tensor::from_fn([count, source.width], |i| (i as f32).cos()))
    };
    let store = Arc::new(Vec::from_iter(rows(5).map(|residues| vec![residues])));
    let residues = Some(Residues::new(store, sources.iter().map(|source| source.width), 1));
    Ok(Features { sources: sources.into(), matrices: rows(1).collect(), residues })
}

pub(crate) fn model(path: &Path) -> Result<()> {
    match AnyModel::load(path)? {
        AnyModel::Signal(model) => Predictor::new(&model.into_fast(), Kingdom::Any)?
            .explainer(Rule::DeepTaylor)
            .explain(&PROTEIN.parse()?)
            .map(drop),
        AnyModel::Fusion(fusion) => {
            let features = features(fusion.sources())?;
            fusion
                .apply(&mut Rows::new(
                    &mut InMemory::new(features.matrices.iter().map(Tensor::matrix))?,
                    &Silent,
                ))
                .map(drop)
        }
        AnyModel::Pipeline(model) => {
            let mut features = features(model.sources())?;
            features.residues.take_if(|_| !model.head().0.reads_residues());
            model.predict(&features, 2)?;
            model
                .explainer(&[], None, Method::Propagation)?
                .explain(&PROTEIN.parse()?, &features, 0)
                .map(drop)
        }
    }
}
