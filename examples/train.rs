//! Trains a classifier on embeddings in memory. It needs none of the library's features.

use protlens::Silent;
use protlens::linalg::Source;
use protlens::pipeline::{Data, Example, Features, Model, Recipe};
use protlens::protein::Protein;
use protlens::random::seeded;
use protlens::tensor::Tensor;

fn main() -> protlens::Result<()> {
    // The first of sixteen features decides the label.
    let embeddings = Tensor::uniform([300, 16], 1.0, &mut seeded(0));
    let example = |(i, row): (usize, &[f32])| Example {
        protein: Protein { id: format!("P{i}"), ..Protein::default() },
        label: if row[0] > 0.0 { "high" } else { "low" }.into(),
        ..Example::default()
    };
    let examples = embeddings.chunks(16).enumerate().map(example).collect();
    let sources = vec![Source { name: "drawn".into(), width: 16, origin: None }];
    let data = Data { examples, features: Features { sources, matrices: vec![embeddings], residues: None } };

    let model = Model::train(&data, &Recipe::default(), &Silent)?;
    if let Some(estimate) = model.estimate() {
        println!("{estimate}");
    }
    println!("{:?}", model.predict(&data.features.select(&[0], &[0]), 2)?);
    Ok(())
}
