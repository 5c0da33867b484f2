use protlens::Silent;
use protlens::embed::{Embedder, Layers, Settings};
use protlens::io::checkpoint::Checkpoint;
use protlens::io::embeddings::EmbeddingFile;
use protlens::tensor::{Precision, Tensor};

use crate::common::{embed, embeddings, fixture, proteins, relative_error};
use crate::data;

const BOUNDS: [(Precision, f32); 2] = [(Precision::F32, 2e-5), (Precision::Fast, 1e-3)];

fn load(model: &str, layers: Layers, precision: Precision, per_residue: bool) -> Embedder {
    Checkpoint::open(model, &Silent)
        .unwrap()
        .load(Settings { layers, precision, per_residue, max_length: None })
        .unwrap()
}

/// The arrays of an npz file, of any shape.
fn arrays(name: &str) -> Vec<(String, Vec<f32>)> {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(data(name)).unwrap()).unwrap();
    let count = archive.len();
    let array = |i| {
        let entry = archive.by_index(i).unwrap();
        (
            entry.name().unwrap().trim_end_matches(".npy").to_string(),
            npyz::NpyFile::new(entry).unwrap().into_vec().unwrap(),
        )
    };

    (0..count).map(array).collect()
}

#[test]
#[ignore = "downloads ESM-2 8M and 35M"]
fn real_esm2_matches_transformers() {
    for (model, layers) in [("esm2-8m", [3, 6]), ("esm2-35m", [6, 12])] {
        for (precision, bound) in BOUNDS {
            let embedder = load(model, Layers::Only(layers.into()), precision, false);
            for (protein, (_, expected)) in proteins(fixture("example.faa"))
                .iter()
                .zip(embeddings(fixture(&format!("embedders/{model}.npy"))))
            {
                let found = embedder.embed(std::slice::from_ref(&protein.sequence), &Silent).unwrap();
                for (found, expected) in found[0].iter().zip(expected.chunks(embedder.width())) {
                    assert!(relative_error(found, expected) < bound, "{model}, {precision}, {}", protein.id);
                }
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn tape_and_elmo_match_their_makers_code() {
    let [tape, elmo] = ["tape_tiny", "elmo_tiny"]
        .map(|name| load(data("models").join(name).to_str().unwrap(), Layers::Final, Precision::F32, true));
    let mut worst = [0.0_f32; 2];
    for (sequence, states) in arrays("models/tape_tiny/expected.npz") {
        worst[0] = worst[0].max(relative_error(&embed(&tape, &sequence), &states[32..states.len() - 32]));
    }
    for (sequence, layers) in arrays("models/elmo_tiny/expected.npz") {
        let size = layers.len() / 3;
        let sum: Tensor = Tensor::from_fn([size], |i| layers[i] + layers[size + i] + layers[2 * size + i]);
        worst[1] = worst[1].max(relative_error(&embed(&elmo, &sequence), &sum));
    }
    println!("worst errors of TAPE and ELMo: {worst:?}");
    assert!(worst.iter().all(|&error| 0.0 < error && error < 2e-5));
}

#[test]
#[ignore = "needs ../shared/data, and UNIREP_1900 set to UniRep's weights"]
fn real_unirep_matches_bio_embeddings() {
    let (_, states) = arrays("models/unirep_1900_expected.npz")
        .into_iter()
        .find(|(name, _)| name == "test_case 1")
        .unwrap();
    for (precision, bound) in BOUNDS {
        let embedder = load(&std::env::var("UNIREP_1900").unwrap(), Layers::Final, precision, true);
        let error = relative_error(&embed(&embedder, "PROTEIN"), &states[1900..]);
        assert!(error < bound, "{precision}: {error}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn other_tools_hdf5_files_open() {
    let files = [
        ("protspace_3FTx_prott5.h5", 1421, 1024, "NCBI|ASPSC_GHOC01000043.1_C425_180|Aspidelaps_scutatus"),
        ("bio_embeddings_reduced.h5", 5, 1024, "12fe229c316d544bfb78c332f181a5b9"),
        ("biotrainer_reduced.h5", 4, 512, "Seq3"),
        ("biotrainer_per_residue.h5", 3, 512, "Seq3"),
    ];
    for (name, len, width, id) in files {
        let file = EmbeddingFile::open(data("files").join(name)).unwrap();
        assert_eq!((file.len(), file.width()), (len, width));
        assert!(file.ids().unwrap().iter().any(|other| other == id), "{name}");
        assert!((0..len).all(|i| file.read_pooled(i).unwrap().iter().any(|&value| value != 0.0)));
    }
}
