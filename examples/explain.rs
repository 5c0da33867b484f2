//! Explains the predictions of a model from `protlens train`.
//!
//! `cargo run --release --example explain MODEL SEQUENCE`

use protlens::io::dataset::Featuriser;
use protlens::pipeline::{Features, Method, Model};
use protlens::tensor::Precision;
use protlens::{Error, Silent};

fn main() -> protlens::Result<()> {
    let [path, residues] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err(Error::invalid("give a model file and a sequence"));
    };
    let model = Model::load(path)?;
    let embedders = Featuriser::for_model(&model, &[], Precision::F32, None, None, &Silent)?.take_embedders();
    let explainer = model.explainer(&embedders, None, Method::Propagation)?;
    if let Some(found) = explainer.explain(&residues.parse()?, &Features::default(), 0)? {
        println!("{:?} scores {}", found.class, found.score);
        residues
            .chars()
            .zip(found.residues)
            .for_each(|(residue, relevance)| println!("{residue} {relevance:+.4}"));
    }
    Ok(())
}
