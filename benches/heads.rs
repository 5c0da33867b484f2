//! Training the heads at the meta-embedding paper's sizes. `peers/heads.py` runs the peers beside them.
#![allow(missing_docs)]

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use protlens::heads::{Design, Head, Inputs, Neural, Targets};
use protlens::random::seeded;
use protlens::tensor::Tensor;
use protlens::{Progress, Result};

mod common;

const CLASSES: usize = 1195;
const BATCH: usize = 128;

/// The time at the end of each epoch.
#[derive(Default)]
struct Laps(std::sync::Mutex<Vec<Instant>>);

impl Progress for Laps {
    fn advance(&self, _: u64) -> Result<()> {
        self.0.lock().expect("no panic").push(Instant::now());
        Ok(())
    }
}

/// The time of `count` steps, without the start or the first step, which touches the optimiser's memory.
fn time_steps(design: Design, features: usize, count: u64) -> Duration {
    let inputs = Inputs::from(Tensor::uniform([BATCH, features], 3_f32.sqrt(), &mut seeded(0)));
    let (targets, laps) =
        (Targets::Classes { labels: (0..BATCH).map(|i| 9 * i).collect(), count: CLASSES }, Laps::default());
    Neural::fit(Design { epochs: Some(count as usize + 1), ..design }, &inputs, &targets, &laps)
        .expect("sound rows");
    let laps = laps.0.into_inner().expect("no panic");
    laps[laps.len() - 1] - laps[laps.len() - 1 - count as usize]
}

fn steps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("step");
    group.sampling_mode(SamplingMode::Flat);
    for (head, width, features) in [
        (Head::Mlp, 2048, 1000),
        (Head::Mlp, 16_384, 1000),
        (Head::Attention, 1000, 1000),
        (Head::Transformer, 2048, 3692),
    ] {
        let design = Design { paper: true, width: Some(width), ..head.into() };
        group.bench_function(format!("{head} {width}"), |timer| {
            timer.iter_custom(|count| time_steps(design, features, count))
        });
    }
}

fn main() {
    common::run(&[steps]);
}
