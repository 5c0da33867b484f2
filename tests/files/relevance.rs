//! Relevance through the language models, against PyTorch (`fixtures/make_relevance.py`).

use proptest::prelude::*;
use protlens::embed::{Embedder, Layers, Settings};
use protlens::random::seeded;
use protlens::relevance::Leak;
use protlens::tensor::{Precision, Tensor};

use crate::common::{assert_close, cases, fixture_json, noise, parse};
use crate::tiny;

fn exact(model: &str) -> Embedder {
    tiny(model, Settings { layers: Layers::All, precision: Precision::F32, ..Settings::default() })
}

#[test]
fn each_models_rules_match_pytorch() {
    for model in ["esm", "tape", "unirep"] {
        let embedder = exact(model);
        let factors = [0, 1].map(|layer| {
            noise(1, embedder.width(), layer).map(|x| 2.0 * x as f32).reshape([embedder.width()])
        });
        let found = embedder
            .trace(b"MKTAYIAKQRQISFVKSHFSRQLEERLGLI")
            .unwrap()
            .propagate(&factors, &mut Leak::default());
        assert_close(&found.unwrap(), &parse::<Vec<f32>>(&fixture_json("relevance.json")[model]), 2e-5);
    }
}

proptest! {
    #![proptest_config(cases(12))]

    /// The tiny transformers read fewer than 40 residues at once, so most of these need several windows.
    #[test]
    fn relevance_and_leak_add_up_to_the_score(sequence in "[A-Z]{1,120}", per_residue: bool, seed: u64) {
        for model in ["esm", "tape", "unirep", "seqvec"] {
            let (embedder, mut random, mut leak) = (exact(model), seeded(seed), Leak::default());
            let trace = embedder.trace(sequence.as_bytes()).unwrap();
            let values = if per_residue { &trace.residues } else { &trace.means };
            let factors = Vec::from_iter(values.iter().map(|x| Tensor::uniform(x.shape(), 1.0, &mut random)));
            let score: f64 = values.iter().zip(&factors).flat_map(|(x, c)| x.iter().zip(c.iter())).map(|(x, c)| f64::from(x * c)).sum();
            let relevance = trace.propagate(&factors, &mut leak).unwrap();
            let total = relevance.iter().map(|&share| f64::from(share)).sum::<f64>() + leak.bias + leak.lost;
            prop_assert!(relevance.len() == sequence.len() && (total - score).abs() < 1e-3, "{model}: {total} of {score}");
        }
    }
}
