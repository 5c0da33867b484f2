//! Signal peptide prediction, relevance and training. Throughput is in proteins.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput};
use protlens::Silent;
use protlens::relevance::Rule;
use protlens::signal::{Aids, Architecture, Class, Kingdom, Labelled, Model, Predictor, Recipe};
use rayon::prelude::*;

mod common;

fn prediction(criterion: &mut Criterion) {
    let proteins = common::proteins(1000, 300);
    let predictor = Predictor::new(&Model::built_in(), Kingdom::Any).expect("every model knows `any`");
    let explainer = predictor.explainer(Rule::DeepTaylor);
    let mut group = criterion.benchmark_group("signal");
    group.throughput(Throughput::Elements(proteins.len() as u64));
    group.bench_function("predict 1000", |timer| timer.iter(|| predictor.predict(&proteins)));
    group.bench_function("relevance 1000", |timer| {
        timer.iter(|| proteins.par_iter().map(|protein| explainer.explain(protein)).collect::<Vec<_>>());
    });
}

/// Whole steps of 32 records, with their augmentation and the optimiser. An epoch takes each of the 256
/// peptides once and each of the 512 membrane records twice.
fn training(criterion: &mut Criterion) {
    let label = |(i, sequence)| {
        let (class, first) = if i % 3 == 0 { (Class::Sp, b'S') } else { (Class::Membrane, b'M') };
        let regions = [[first; 20].as_slice(), &[b'O'; 50]].concat();
        Labelled::new(String::new(), Kingdom::Eukarya, class, sequence, &regions).expect("the labels fit")
    };
    let records: Vec<Labelled> = common::proteins(768, 70).into_iter().enumerate().map(label).collect();
    let recipe = Recipe { epochs: 1, ..Recipe::new(Architecture::Default) };
    let mut group = criterion.benchmark_group("signal");
    group.throughput(Throughput::Elements(40 * 32));
    group.bench_function("train 40 steps", |timer| {
        timer.iter(|| Model::train(&records, recipe, Aids::default(), &Silent))
    });
}

fn main() {
    common::run(&[prediction, training]);
}
