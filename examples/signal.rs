//! Finds a signal peptide, and the residues that drove the call.

use protlens::relevance::Rule;
use protlens::signal::{Kingdom, Model, Predictor};

fn main() -> protlens::Result<()> {
    let ompa = "MKKTAIAIAVALAGFATVAQAAPKDNTWYTGAKLGWSQYHDTGFINNNGPTHENQLGAGAFGGYQVNPYV";
    let predictor = Predictor::new(&Model::built_in(), Kingdom::GramNegative)?;
    if let Some((call, explanation)) = predictor.explainer(Rule::DeepTaylor).explain(&ompa.parse()?)? {
        println!("{call:?}");
        for (residue, relevance) in ompa.chars().zip(&explanation.relevance).take(30) {
            println!("{residue} {}", "#".repeat((200.0 * relevance / explanation.score) as usize));
        }
    }
    Ok(())
}
