//! Each embedder at its real size, on random weights. Throughput is in residues.
#![allow(missing_docs)]

use criterion::{Criterion, SamplingMode, Throughput};
use protlens::Silent;
use protlens::embed::{Architecture, Embedder, SeqVecShape, Settings, TransformerShape, UniRepShape};
use protlens::random::seeded;
use protlens::tensor::{Precision, Tensor};

mod common;

fn transformer(layers: usize, width: usize, heads: usize, vocab_size: usize) -> TransformerShape {
    TransformerShape {
        num_hidden_layers: layers,
        hidden_size: width,
        intermediate_size: 4 * width,
        num_attention_heads: heads,
        vocab_size,
        max_position_embeddings: 1026,
        layer_norm_eps: 1e-5,
    }
}

fn embedders(criterion: &mut Criterion) {
    let seqvec = SeqVecShape {
        character_width: 16,
        filters: vec![(1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024)],
        tanh_filters: false,
        highways: 2,
        lstm_layers: 2,
        cell_width: 4096,
        projection_width: 512,
        cell_clip: 3.0,
        projection_clip: 3.0,
        skips: true,
    };
    // A recurrent model needs many proteins to fill its rows, and a transformer real lengths.
    let models = [
        ("esm2-8m", Architecture::Esm2(transformer(6, 320, 20, 33)), (10, 300)),
        ("esm2-35m", Architecture::Esm2(transformer(12, 480, 20, 33)), (5, 300)),
        ("tape", Architecture::TapeBert { shape: transformer(12, 768, 12, 30), token_types: 1 }, (3, 300)),
        ("unirep-1900", Architecture::UniRep(UniRepShape { layers: 1, width: 1900 }), (240, 20)),
        ("unirep-64", Architecture::UniRep(UniRepShape { layers: 4, width: 64 }), (500, 100)),
        ("seqvec", Architecture::SeqVec(seqvec), (120, 30)),
    ];
    let weights = |_: &str, shape: &[usize]| Ok(Tensor::uniform(shape, 0.05, &mut seeded(0)));
    for (name, architecture, (count, length)) in models {
        let proteins = common::proteins(count, length);
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements((count * length) as u64)).sampling_mode(SamplingMode::Flat);
        for &precision in Precision::ALL {
            let load = || {
                Embedder::new(architecture.clone(), &weights, Settings { precision, ..Settings::default() })
            };
            let embedder = std::cell::LazyCell::new(|| load().expect("the shapes are sound"));
            group.bench_function(precision.name(), |timer| {
                let embedder = &*embedder;
                timer.iter(|| embedder.embed(&proteins, &Silent));
            });
        }
    }
}

fn main() {
    common::run(&[embedders]);
}
