//! What every benchmark shares.
#![allow(dead_code)] // Each benchmark uses a part.

use std::time::Duration;

use criterion::Criterion;
use protlens::protein::{AMINO_ACIDS, Sequence};
use protlens::random::seeded;
use rand::RngExt;

/// Runs `groups` on a thread of the pool, as the command line does.
pub(crate) fn run(groups: &[fn(&mut Criterion)]) {
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global().expect("no pool exists yet");
    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
    let mut criterion = quick.measurement_time(Duration::from_secs(1)).configure_from_args();
    groups.iter().for_each(|group| group(&mut criterion));
    criterion.final_summary();
}

/// `count` random proteins of `length` residues.
pub(crate) fn proteins(count: usize, length: usize) -> Vec<Sequence> {
    let mut random = seeded(0);
    let mut protein = || Vec::from_iter((0..length).map(|_| AMINO_ACIDS[random.random_range(0..20)]));
    (0..count).map(|_| Sequence::from_bytes(&protein()).expect("these are residues")).collect()
}
