//! The four language models against independent code (`fixtures/make_embedders.py`).

use std::num::NonZeroUsize;

use proptest::prelude::*;
use protlens::Silent;
use protlens::embed::{Layers, Settings};
use protlens::io::checkpoint::Checkpoint;
use protlens::protein::Sequence;
use protlens::tensor::{Precision, Tensor};

use crate::common::{cases, embed, embeddings, fixture, relative_error, with_threads};
use crate::tiny;

/// Each model, and whether its mean counts the special tokens.
const MODELS: [(&str, bool); 4] = [("esm", false), ("tape", true), ("unirep", true), ("seqvec", false)];

fn all_layers(precision: Precision, per_residue: bool) -> Settings {
    Settings { layers: Layers::All, precision, per_residue, max_length: None }
}

fn mean(rows: &[f32], width: usize) -> Vec<f32> {
    (0..width)
        .map(|j| rows.iter().skip(j).step_by(width).sum::<f32>() / (rows.len() / width) as f32)
        .collect()
}

#[test]
fn every_layer_matches_the_reference() {
    for (model, pools_special) in MODELS {
        for (precision, bound) in [(Precision::F32, 2e-5), (Precision::Fast, 1e-3)] {
            let [pooled, per_residue] =
                [false, true].map(|per_residue| tiny(model, all_layers(precision, per_residue)));
            for (sequence, states) in embeddings(fixture(&format!("embedders/{model}/expected.npz"))) {
                let residues = &states[states.cols()..][..sequence.len() * states.cols()];
                let expected = mean(if pools_special { &states } else { residues }, states.cols());
                let errors = [
                    relative_error(&embed(&per_residue, &sequence), residues),
                    relative_error(&embed(&pooled, &sequence), &expected),
                ];
                assert!(
                    errors.iter().all(|&error| error < bound),
                    "{model}, {precision}, {sequence}: {errors:?}"
                );
            }
        }
    }
}

#[test]
fn a_layer_is_the_same_whichever_others_are_asked_for() {
    for (model, _) in MODELS {
        let layers = |layers| {
            tiny(model, Settings { layers, ..Settings::default() })
                .embed(&["MKTAYIAK".parse().unwrap()], &Silent)
                .unwrap()
                .remove(0)
        };
        let all = layers(Layers::All);
        assert_eq!(layers(Layers::Only(vec![1])), all[..1], "{model}");
        assert_eq!(layers(Layers::Only(vec![2, 1])), [all[1].clone(), all[0].clone()], "{model}");
        assert_eq!(layers(Layers::Final), all[all.len() - 1..], "{model}");
    }
}

proptest! {
    #![proptest_config(cases(4))]

    /// More sequences than a recurrent model has rows, and more residues than a transformer's batch.
    #[test]
    fn an_embedding_depends_on_nothing_but_its_sequence(
        sequences in prop::collection::vec("[A-Z]{0,45}", 600),
        fast: bool,
        per_residue: bool,
    ) {
        let sequences: Vec<Sequence> = sequences.iter().map(|text| text.parse().unwrap()).collect();
        let reversed: Vec<Sequence> = sequences.iter().rev().cloned().collect();
        for (model, _) in MODELS {
            let embedder = tiny(model, all_layers(if fast { Precision::Fast } else { Precision::F32 }, per_residue));
            let together = with_threads(1, || embedder.embed(&sequences, &Silent).unwrap());
            prop_assert!(with_threads(3, || embedder.embed(&reversed, &Silent).unwrap()).iter().rev().eq(&together), "{model}");
            for i in (0..sequences.len()).step_by(37) {
                prop_assert!(embedder.embed(&sequences[i..=i], &Silent).unwrap()[0] == together[i], "{model}");
            }
        }
    }
}

#[test]
fn a_long_protein_is_covered_by_windows_and_cut_only_on_request() {
    // The tiny model reads 32 residues, so 50 take the windows 0..32 and 18..50, which meet at 25.
    let protein = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSG";
    let settings = Settings { per_residue: true, ..Settings::default() };
    let embedder = tiny("esm", settings.clone());
    let [whole, first, second] = [protein, &protein[..32], &protein[18..]].map(|part| embed(&embedder, part));
    assert_eq!(*whole, [&first[..25 * 16], &second[7 * 16..]].concat());
    assert!(relative_error(&embed(&tiny("esm", Settings::default()), protein), &mean(&whole, 16)) < 1e-6);
    assert_eq!(
        embed(&tiny("esm", Settings { max_length: NonZeroUsize::new(32), ..settings }), protein),
        first
    );
}

#[test]
fn unireps_own_folder_of_npy_files_loads() {
    let (folder, archive) = (tempfile::tempdir().unwrap(), fixture("embedders/unirep/model_weights.npz"));
    let mut archive = zip::ZipArchive::new(std::fs::File::open(archive).unwrap()).unwrap();
    for i in 0..archive.len() {
        let mut entry = archive.by_index(i).unwrap();
        let name = match entry.name().unwrap().split('.').collect::<Vec<_>>()[..] {
            ["mlstm", i, part, _] => format!("rnn_mlstm_stack_mlstm_stack{i}_mlstm_stack{i}_{part}:0.npy"),
            _ => "embed_matrix:0.npy".into(),
        };
        std::io::copy(&mut entry, &mut std::fs::File::create(folder.path().join(name)).unwrap()).unwrap();
    }
    let own = Checkpoint::open(folder.path().to_str().unwrap(), &Silent)
        .unwrap()
        .load(Settings::default())
        .unwrap();
    let expected: Tensor = embed(&tiny("unirep", Settings::default()), "PROTEIN");
    assert_eq!(embed(&own, "PROTEIN"), expected);
}
