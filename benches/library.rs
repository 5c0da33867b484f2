//! The library's side of `peers/run.py`: one job on that script's files. It prints the seconds of the job itself,
//! without the loading before it, and for `linear` the objective too.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use protlens::Silent;
use protlens::dependence::Dependence;
use protlens::embed::Settings;
use protlens::fuse::{Fusion, Recipe};
use protlens::heads::{LinearProblem, Targets};
use protlens::io::checkpoint::Checkpoint;
use protlens::io::dataset::Featuriser;
use protlens::io::embeddings::{Contents, EmbeddingWriter, Joined};
use protlens::io::fasta;
use protlens::linalg::{InMemory, Rows, Sources};
use protlens::pipeline::{self, Features, Method};
use protlens::protein::Sequence;
use protlens::relevance::Rule;
use protlens::signal::{self, Kingdom, Language, Predictor};
use protlens::tensor::{Precision, Tensor};
use rayon::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Prints the least time of the runs that start within a second, and returns the last result.
fn time<T>(mut job: impl FnMut() -> protlens::Result<T>) -> Result<T> {
    let (started, mut least) = (Instant::now(), f64::INFINITY);
    loop {
        let start = Instant::now();
        let result = black_box(job()?);
        least = least.min(start.elapsed().as_secs_f64());
        if started.elapsed().as_secs() > 0 {
            println!("{least}");
            return Ok(result);
        }
    }
}

fn sequences(path: &str) -> protlens::Result<Vec<Sequence>> {
    fasta::Reader::open([path])?.map(|protein| Ok(protein?.sequence)).collect()
}

fn matrix(path: &str) -> protlens::Result<Tensor> {
    let mut file = Joined::open(&[path.into()])?;
    let mut rows = Tensor::zeros([file.count(), file.sources().iter().map(|source| source.width).sum()]);
    file.read(0, rows.matrix_mut()).map(|()| rows)
}

fn on_rows<T>(paths: &[&str], job: impl Fn(&mut Rows<'_>) -> protlens::Result<T>) -> Result {
    let matrices = paths.iter().copied().map(matrix).collect::<protlens::Result<Vec<_>>>()?;
    let mut sources = InMemory::new(matrices.iter().map(Tensor::matrix))?;
    time(|| job(&mut Rows::new(&mut sources, &Silent))).map(drop)
}

fn signal(fasta: &str, mode: &str) -> Result {
    let model =
        if mode == "accurate" { signal::Model::built_in_accurate() } else { signal::Model::built_in() };
    let (proteins, language) = (sequences(fasta)?, Language::for_model(&model, None, false, &Silent)?);
    let predictor = Predictor::with_language(&model, Kingdom::Any, language.as_ref())?;
    if mode != "relevance" {
        return time(|| predictor.predict(&proteins)).map(drop);
    }
    let explainer = predictor.explainer(Rule::DeepTaylor);
    time(|| {
        proteins.par_iter().map(|protein| explainer.explain(protein)).collect::<protlens::Result<Vec<_>>>()
    })
    .map(drop)
}

fn write(input: &str, output: &str) -> Result {
    let rows = matrix(input)?;
    let contents = Contents { rows: rows.rows(), width: rows.cols(), per_residue: false, provenance: None };
    let ids = Vec::from_iter((0..rows.rows()).map(|i| format!("p{i}")));
    time(|| {
        let mut writer = EmbeddingWriter::create(Path::new(output), &contents)?;
        writer.push_rows(&ids, &rows)?;
        writer.finish()
    })
}

/// Each row is a label, and then standardised features.
fn linear(path: &str, task: &str, tolerance: f64) -> Result {
    let rows = matrix(path)?;
    let (x, labels) =
        (Tensor::from_matrix(rows.matrix().block(.., 1..)), rows.chunks(rows.cols()).map(|row| row[0]));
    let classes = Vec::from_iter(labels.clone().map(|label| label as usize));
    let targets = match task {
        "numbers" => Targets::Numbers(labels.map(f64::from).collect()),
        _ => Targets::Classes { count: classes.iter().max().map_or(0, |last| last + 1), labels: classes },
    };
    let (_, objective) = time(|| LinearProblem::new(&x, &targets)?.solve(1.0, tolerance, &Silent))?;
    println!("{}", objective.unwrap_or_default());
    Ok(())
}

fn explain(model: &str, fasta: &str) -> Result {
    let (model, proteins) = (pipeline::Model::load(model)?, sequences(fasta)?);
    let embedders = Featuriser::for_model(&model, &[], Precision::F32, None, None, &Silent)?.take_embedders();
    let (explainer, none) = (model.explainer(&embedders, None, Method::Propagation)?, Features::default());
    time(|| {
        proteins
            .par_iter()
            .map(|protein| explainer.explain(protein, &none, 0))
            .collect::<protlens::Result<Vec<_>>>()
    })
    .map(drop)
}

fn main() -> Result {
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global()?;
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["signal", fasta, mode] => signal(fasta, mode),
        ["embed", fasta, model, precision] => {
            let settings = Settings { precision: precision.parse()?, ..Settings::default() };
            let (proteins, embedder) = (sequences(fasta)?, Checkpoint::open(model, &Silent)?.load(settings)?);
            time(|| embedder.embed(&proteins, &Silent)).map(drop)
        }
        ["fasta", path] => time(|| sequences(path)).map(drop),
        ["read", path] => time(|| matrix(path)).map(drop),
        ["write", input, output] => write(input, output),
        ["fuse", method, dim, steps, ref sources @ ..] => {
            let recipe =
                Recipe { dim: Some(dim.parse()?), steps: steps.parse()?, ..Recipe::new(method.parse()?) };
            on_rows(sources, |rows| Fusion::fit(rows, recipe)?.apply(rows))
        }
        ["mi", ref sources @ ..] => on_rows(sources, |rows| Dependence::measure(rows, None)),
        ["linear", rows, task, tolerance] => linear(rows, task, tolerance.parse()?),
        ["predict", model, rows] => {
            let model = pipeline::Model::load(model)?;
            let features =
                Features { sources: model.sources().into(), matrices: vec![matrix(rows)?], residues: None };
            time(|| model.predict(&features, 1)).map(drop)
        }
        ["explain", model, fasta] => explain(model, fasta),
        // As `cargo bench` and `cargo test` call it.
        [] | ["--bench", ..] | [_, "--bench"] => Ok(()),
        _ => Err(format!("there is no job {arguments:?}").into()),
    }
}
