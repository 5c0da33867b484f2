//! Fusion and mutual information at the meta-embedding paper's sizes, and the factorisations under them.
#![allow(missing_docs)]

use std::sync::LazyLock;

use criterion::{Criterion, SamplingMode};
use protlens::Silent;
use protlens::dependence::Dependence;
use protlens::fuse::{Fusion, Method, Recipe};
use protlens::linalg::{Cholesky, Eigen, InMemory, Qr, Rows, gram, multiply};
use protlens::random::seeded;
use protlens::tensor::Tensor;

mod common;

/// Correlated sources with a fading spectrum, like those of `peers/numerics.py`.
fn draw_sources() -> [Tensor; 3] {
    let (mut random, unit) = (seeded(0), 3_f32.sqrt());
    let latent: Tensor = Tensor::uniform([16_292, 1500], unit, &mut random);
    let latent = Tensor::from_fn(latent.shape(), |i| latent[i] / ((i % 1500 + 1) as f32).powf(0.7));
    [1024, 1900, 768].map(|width| {
        let mut source =
            multiply(latent.matrix(), Tensor::uniform([1500, width], unit, &mut random).matrix());
        source.add(&Tensor::uniform(source.shape(), 0.1 * unit, &mut random));
        source
    })
}

fn jobs(criterion: &mut Criterion) {
    let (sources, mut group) = (LazyLock::new(draw_sources), criterion.benchmark_group("paper"));
    group.sampling_mode(SamplingMode::Flat);
    let mut bench = |name: &str, count: usize, job: &dyn Fn(&mut Rows<'_>) -> protlens::Result<()>| {
        group.bench_function(name, |timer| {
            let mut sources = InMemory::new(sources.iter().map(|source| source.matrix().block(..count, ..)))
                .expect("equal heights");
            timer.iter(|| job(&mut Rows::new(&mut sources, &Silent)).expect("sound rows"));
        });
    };
    bench("svd", 12_312, &|rows| Fusion::fit(rows, Recipe::new(Method::Svd))?.apply(rows).map(drop));
    bench("one-to-n, 20 steps", 12_312, &|rows| {
        Fusion::fit(rows, Recipe { steps: 20, ..Recipe::new(Method::OneToN) }).map(drop)
    });
    bench("mi", 16_292, &|rows| Dependence::measure(rows, None).map(drop));
}

fn factorisations(criterion: &mut Criterion) {
    let tall = Tensor::<f64>::uniform([2000, 1000], 1.0, &mut seeded(0));
    let (square, mut group) = (gram(tall.matrix(), tall.matrix()), criterion.benchmark_group("linalg 1000"));
    group.bench_function("gram", |timer| timer.iter(|| gram(tall.matrix(), tall.matrix())));
    group.bench_function("cholesky", |timer| timer.iter(|| Cholesky::new(square.clone())));
    group.bench_function("qr", |timer| timer.iter(|| Qr::new(tall.matrix())));
    group.bench_function("eigen", |timer| timer.iter(|| Eigen::new(square.clone())));
}

fn main() {
    common::run(&[jobs, factorisations]);
}
