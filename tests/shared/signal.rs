use protlens::Silent;
use protlens::protein::{AMINO_ACIDS, Sequence};
use protlens::random::seeded;
use protlens::relevance::Rule;
use protlens::signal::{Class, Kingdom, Language, Model, Predictor};
use rand::RngExt;

use crate::common::proteins;
use crate::data;

#[test]
#[ignore = "needs ../shared/data"]
fn well_known_e_coli_proteins() {
    let proteins = proteins(data("proteomes/ecoli.faa"));
    let (fast, accurate) = (Model::built_in(), Model::built_in_accurate());
    let language = Language::for_model(&accurate, None, false, &Silent).unwrap();
    for (model, kingdom) in [(&fast, Kingdom::Any), (&fast, Kingdom::GramNegative), (&accurate, Kingdom::Any)]
    {
        let predictor = Predictor::with_language(model, kingdom, language.as_ref()).unwrap();
        let call = |id: &str| {
            let protein = proteins.iter().find(|protein| protein.id == id).unwrap();
            let call = predictor.predict(&[&protein.sequence]).unwrap()[0].unwrap();
            (call.class, call.site.map(|site| site.position))
        };
        assert_eq!(call("NP_415477.1"), (Class::Sp, Some(21)), "OmpA");
        assert_eq!(call("NP_418458.1"), (Class::Sp, Some(26)), "MalE");
        assert_eq!(call("NP_416192.1").0, Class::Lipo, "Lpp");
        assert_eq!(call("NP_415517.1").0, Class::Tat, "TorA");
        assert!(!call("NP_418456.1").0.is_peptide(), "MalG");
    }
}

fn top_five(values: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order[..5].to_vec()
}

/// Replaces five residues by random ones, in every peptide of two proteomes.
#[test]
#[ignore = "needs ../shared/data"]
fn the_most_relevant_residues_matter_most() {
    let model = Model::built_in();
    let (predictor, window) = (Predictor::new(&model, Kingdom::Any).unwrap(), model.window());
    let explainer = predictor.explainer(Rule::DeepTaylor);
    for proteome in ["ecoli", "hvolcanii"] {
        let (mut explained, mut mean, mut lost, mut worst) = (Vec::new(), vec![0.0; window], 0.0, 0.0_f64);
        for protein in proteins(data(&format!("proteomes/{proteome}.faa"))) {
            let Some((call, found)) = explainer.explain(&protein.sequence).unwrap() else { continue };
            assert!(found.relevance.iter().all(|&share| share >= 0.0));
            let total = found.relevance.iter().map(|&share| f64::from(share)).sum::<f64>() + found.leak.lost;
            worst = worst.max((total - f64::from(found.score)).abs() / f64::from(found.score).max(1e-9));
            assert!(found.score > 0.0, "{} has nothing to explain", protein.id);
            if call.class.is_peptide() && protein.sequence.len() >= window {
                mean.iter_mut().zip(&found.relevance).for_each(|(sum, share)| *sum += share);
                lost += found.leak.lost / f64::from(found.score);
                explained.push((protein.sequence, call.class, found));
            }
        }
        let (mut random, mut falls) = (seeded(0), [0.0; 3]);
        for (sequence, class, found) in &explained {
            let anywhere = rand::seq::index::sample(&mut random, window, 5).into_vec();
            for (fall, positions) in
                falls.iter_mut().zip([top_five(&found.relevance), top_five(&mean), anywhere])
            {
                let mut residues = sequence.residues().to_vec();
                positions.iter().for_each(|&i| residues[i] = AMINO_ACIDS[random.random_range(0..20)]);
                let logit = predictor.logit(&Sequence::from_bytes(&residues).unwrap(), *class).unwrap();
                *fall += (found.score - logit.max(0.0)) / explained.len() as f32;
            }
        }
        let ([own, usual, anywhere], lost) = (falls, lost / explained.len() as f64);
        println!(
            "{proteome}: falls of {own:.2} (own five), {usual:.2} (usual five), {anywhere:.2} (random five)"
        );
        println!(
            "{proteome}: {} peptides, {lost:.3} of the score lost, conserved to {worst:.1e}",
            explained.len()
        );
        assert!(own >= 2.0 * anywhere && own > usual && worst < 1e-5);
    }
}
