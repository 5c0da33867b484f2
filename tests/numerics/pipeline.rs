//! Estimates and choices of the training pipeline, on drawn proteins.

use protlens::Silent;
use protlens::heads::{Design, Head};
use protlens::linalg::Source;
use protlens::pipeline::{Data, Example, Features, Figures, Holdout, Model, Recipe};
use protlens::protein::Protein;
use protlens::protein::relatives;
use protlens::random::{Random, seeded};
use protlens::tensor::Tensor;
use rand::RngExt;

const RESIDUES: &[u8] = b"ACDEFGHIKLMNPQRSTVWY";

/// `sequence` with this share of its residues drawn anew.
fn mutated(sequence: &[u8], share: f64, random: &mut Random) -> Vec<u8> {
    sequence
        .iter()
        .map(|&own| if random.random_bool(share) { RESIDUES[random.random_range(0..20)] } else { own })
        .collect()
}

/// Families of near-copies, each with a label of two and a point in each source. Only source 1 of four tells
/// the labels apart, by `signal`.
pub(crate) fn families(count: usize, copies: usize, signal: f32) -> Data {
    let (mut random, mut examples) = (seeded(5), Vec::new());
    for family in 0..count {
        let parent = mutated(&[b'A'; 120], 1.0, &mut random);
        examples.extend((0..copies).map(|copy| {
            let sequence = String::from_utf8(mutated(&parent, 0.1, &mut random)).unwrap().parse().unwrap();
            let protein = Protein { id: format!("{family}.{copy}"), sequence, ..Protein::default() };
            Example { protein, label: ["even", "odd"][family % 2].into(), ..Example::default() }
        }));
    }
    let matrix = |source: usize| {
        let centres = Tensor::<f32>::uniform([count, 24], 1.0, &mut random);
        Tensor::from_fn([count * copies, 24], |i| {
            let family = i / 24 / copies;
            centres.row(family)[i % 24]
                + 0.05 * random.random::<f32>()
                + if source == 1 && i % 2 == family % 2 { signal } else { 0.0 }
        })
    };
    let sources = (0..4).map(|source| Source { name: source.to_string(), width: 24, origin: None }).collect();
    Data { examples, features: Features { sources, matrices: (0..4).map(matrix).collect(), residues: None } }
}

fn estimate(data: &Data, recipe: &Recipe) -> (f64, Holdout) {
    let estimate = Model::train(data, recipe, &Silent).unwrap().estimate().unwrap();
    let Figures::Classes { accuracy, .. } = estimate.figures else { panic!("the labels are classes") };
    (accuracy, estimate.holdout)
}

#[test]
fn meaningless_labels_score_chance_even_with_near_copies() {
    for (copies, head) in [(1, Head::Logistic), (4, Head::Logistic), (4, Head::Neighbours), (4, Head::Mlp)] {
        let design = Design { width: head.is_neural().then_some(32), ..head.into() };
        let recipe = Recipe { design, optional_sources: vec![0, 1, 2, 3], ..Recipe::default() };
        let (accuracy, holdout) = estimate(&families(150, copies, 0.0), &recipe);
        assert!(
            (0.35..0.62).contains(&accuracy) && holdout == Holdout::Unrelated,
            "{accuracy} for {copies} copies"
        );
    }
}

#[test]
fn without_sequences_near_copies_flatter_the_estimate_unless_grouped() {
    let mut data = families(150, 4, 0.0);
    data.examples.iter_mut().for_each(|example| example.protein.sequence = "".parse().unwrap());
    let (accuracy, holdout) = estimate(&data, &Recipe::default());
    assert!(accuracy > 0.8 && holdout == Holdout::Random, "{accuracy}");
    data.examples.iter_mut().enumerate().for_each(|(i, example)| example.group = Some((i / 4).to_string()));
    let (accuracy, holdout) = estimate(&data, &Recipe::default());
    assert!(accuracy < 0.62 && holdout == Holdout::Groups, "{accuracy}");
}

#[test]
fn proteins_without_a_group_follow_their_relatives() {
    let mut data = families(150, 4, 0.0);
    (0..50).for_each(|family| data.examples[4 * family + 1].group = Some(family.to_string()));
    let (accuracy, holdout) = estimate(&data, &Recipe::default());
    assert!(accuracy < 0.62 && holdout == Holdout::Groups, "{accuracy}");
}

#[test]
fn variants_of_one_protein_are_split_at_random() {
    let mut data = families(1, 60, 0.0);
    data.examples[..30].iter_mut().for_each(|example| example.label = "odd".into());
    assert_eq!(estimate(&data, &Recipe::default()).1, Holdout::Variants);
}

#[test]
fn the_search_keeps_the_telling_source_and_strangers_are_marked() {
    let (data, recipe) =
        (families(150, 1, 0.7), Recipe { optional_sources: vec![0, 1, 2, 3], ..Recipe::default() });
    let model = Model::train(&data, &recipe, &Silent).unwrap();
    assert_eq!(model.sources(), &data.features.sources[1..2]);
    assert!(estimate(&data, &recipe).0 > 0.9);

    let mut features = data.features.select(&[1], &[7, 8, 9]);
    features.matrices[0].row_mut(1).fill(0.0);
    features.matrices[0].row_mut(2).fill(0.0);
    features.matrices[0].row_mut(2)[..2].fill(-1.0);
    let [Some(known), None, Some(stranger)] = &model.predict(&features, 1).unwrap()[..] else {
        panic!("only zeros get no call")
    };
    assert_eq!((known.nearest, known.is_unusual, stranger.is_unusual), ("7.0", false, true));
}

#[test]
fn relatives_are_joined_and_a_shared_tag_joins_nothing() {
    let mut random = seeded(2);
    let mut sequences = Vec::new();
    for _ in 0..100 {
        let parent = mutated(&[b'A'; 300], 1.0, &mut random);
        let tagged = |sequence: &[u8]| [b"MGSSHHHHHHSSGLVPRGSH", sequence].concat();
        sequences.extend([tagged(&parent), mutated(&parent, 0.35, &mut random), parent[150..210].to_vec()]);
    }
    let leaders = relatives(&Vec::from_iter(sequences.iter().map(Vec::as_slice)));
    assert_eq!(leaders, Vec::from_iter((0..300).map(|i| i / 3 * 3)));
}
