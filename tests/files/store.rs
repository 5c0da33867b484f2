//! The store, and resuming from it.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use protlens::embed::{Layers, Settings};
use protlens::io::checkpoint::Checkpoint;
use protlens::io::embeddings::embed_files;
use protlens::io::store::Store;
use protlens::protein::Sequence;
use protlens::tensor::Precision;
use protlens::{Error, Progress, Silent};

use crate::common::fixture;
use crate::tiny;

fn sequences() -> Vec<Sequence> {
    ["MKTAYIAK", "PROTEIN", "MKTAYIAK", "SEQWENCE"].map(|text| text.parse().unwrap()).into()
}

#[test]
fn only_what_changes_the_numbers_is_computed_again() {
    let folder = tempfile::tempdir().unwrap();
    let computed = |weights: &str, settings: Settings| {
        let embedder = tiny("esm", settings);
        let mut store = Store::open(folder.path(), &embedder, weights).unwrap();
        let computed = store.fill(&sequences(), &Silent).unwrap();
        let stored: Vec<_> =
            sequences().iter().map(|sequence| store.get(store.key(sequence)).unwrap()).collect();
        assert_eq!(stored, embedder.embed(&sequences(), &Silent).unwrap());
        computed
    };
    let usual = Settings::default;
    assert_eq!(computed("a", Settings { layers: Layers::All, ..usual() }), 3);
    assert_eq!(computed("a", usual()), 0);
    assert_eq!(computed("a", Settings { layers: Layers::Only(vec![1]), ..usual() }), 0);
    assert_eq!(computed("b", usual()), 3);
    assert_eq!(computed("a", Settings { precision: Precision::F32, ..usual() }), 3);
    assert_eq!(computed("a", Settings { per_residue: true, ..usual() }), 3);
    assert_eq!(computed("a", Settings { max_length: NonZeroUsize::new(7), ..usual() }), 2);
}

#[test]
fn a_torn_or_damaged_record_is_computed_again() {
    let (folder, embedder) = (tempfile::tempdir().unwrap(), tiny("esm", Settings::default()));
    let fill = || Store::open(folder.path(), &embedder, "a").unwrap().fill(&sequences(), &Silent).unwrap();
    fill();
    let log = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let sound = std::fs::read(&log).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for (bytes, lost) in [(&sound[..sound.len() - 1], 1), (&sound[..5], 3), (&flipped, 2)] {
        std::fs::write(&log, bytes).unwrap();
        assert_eq!(fill(), lost);
        assert_eq!(std::fs::read(&log).unwrap(), sound);
    }
}

#[test]
fn two_writers_share_a_store() {
    let (folder, embedder) = (tempfile::tempdir().unwrap(), tiny("esm", Settings::default()));
    let open = || Store::open(folder.path(), &embedder, "a").unwrap();
    let (mut first, mut second, all) = (open(), open(), sequences());
    first.fill(&all[..1], &Silent).unwrap();
    second.fill(&all[1..2], &Silent).unwrap();
    first.fill(&all[3..], &Silent).unwrap();
    assert_eq!(open().fill(&all, &Silent).unwrap(), 0);
}

/// Stops a job after so many windows.
struct StopAfter(AtomicUsize);

impl Progress for StopAfter {
    fn advance(&self, _: u64) -> protlens::Result<()> {
        if self.0.fetch_sub(1, Ordering::Relaxed) == 1 { Err(Error::Cancelled) } else { Ok(()) }
    }
}

#[test]
fn a_stopped_run_resumes_and_gives_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let checkpoint = Checkpoint::open(fixture("embedders/unirep").to_str().unwrap(), &Silent).unwrap();
    let run = |name: &str, progress: &dyn Progress| {
        embed_files(
            &[fixture("example.faa")],
            Default::default(),
            &checkpoint,
            Settings::default(),
            &folder.path().join(name),
            progress,
        )
    };
    assert!(matches!(run("resumed.h5", &StopAfter(5.into())), Err(Error::Cancelled)));
    assert!(!folder.path().join("resumed.h5").exists());
    assert_eq!(run("resumed.h5", &Silent).unwrap().computed, 7);
    assert_eq!(run("whole.h5", &Silent).unwrap().computed, 12);
    let [resumed, whole] =
        ["resumed.h5", "whole.h5"].map(|name| std::fs::read(folder.path().join(name)).unwrap());
    assert!(resumed == whole);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2, "the store is gone");
}
