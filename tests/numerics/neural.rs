//! The neural heads against PyTorch (`fixtures/make_heads.py` and `make_relevance.py`), and their training.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use protlens::autodiff::Tape;
use protlens::heads::{Design, Head, Inputs, Neural, Residues, Shape, Targets};
use protlens::nn::{Frozen, Input};
use protlens::random::seeded;
use protlens::relevance::Rule;
use protlens::tensor::{NamedTensors, Precision, Tensor};
use protlens::{Checkpoints, Error, Progress, Result, Silent};

use crate::common::{assert_close, fixture_json, parse, with_threads};
use crate::{assert_near, noise};

const HEADS: [Head; 5] = [Head::Mlp, Head::Attention, Head::Transformer, Head::Dme, Head::Cdme];

fn drawn(seed: usize, shape: &[usize]) -> Tensor {
    noise(1, shape.iter().product(), seed).map(|x| 2.0 * x as f32).reshape(shape)
}

#[test]
fn logits_gradients_and_relevance_match_pytorch() {
    for (head, paper) in HEADS.map(|head| (head, false)).into_iter().chain([(Head::Cdme, true)]) {
        let expected = &fixture_json("heads.json")[format!("{head} {paper}")];
        let inputs = if head.reads_residues() { vec![5, 8, 3] } else { vec![37] };
        let sources = Vec::from_iter(inputs.iter().map(|&width| Arc::new(drawn(width, &[12, 1, width]))));
        let rows =
            drawn(1, if head == Head::Transformer { &[3, 37, 1] } else { &[3, 1, 37] }).map(|x| 3.0 * x);
        let input = if head.reads_residues() {
            Input::Residues { sources: &sources, lengths: &[4, 1, 7] }
        } else {
            Input::Features(&rows)
        };
        let (network, scores) = Shape {
            head,
            inputs,
            width: 6,
            depth: 3,
            lstm_width: 3,
            run: 1,
            dropout: [0.0; 2],
            hidden: vec![(9, 0.0)],
            outputs: 4,
            paper,
        }
        .network();
        let weights = Vec::from_iter(
            network.initialise(&mut seeded(0)).iter().zip(100..).map(|(w, seed)| drawn(seed, w.shape())),
        );

        let mut tape = Tape::default();
        let vars = Vec::from_iter(weights.iter().map(|w| tape.parameter(w)));
        let logits = network.record(&mut tape, &vars, input, &mut seeded(0))(scores);
        assert_close(&tape[logits], &parse::<Vec<f32>>(&expected["logits"]), 1e-4);
        let frozen = Frozen::new(network, weights.clone(), Precision::F32);
        assert_close(&frozen.forward(input)[scores], &tape[logits], 1e-5);

        let first = |x: &Tensor, count: usize| {
            Tensor::from_slice([&[count], &x.shape()[1..]].concat(), &x[..x.len() / x.shape()[0] * count])
        };
        let (row, residues) =
            (first(&rows, 1), Vec::from_iter(sources.iter().map(|x| Arc::new(first(x, 4)))));
        let one = if head.reads_residues() {
            Input::Residues { sources: &residues, lengths: &[4] }
        } else {
            Input::Features(&row)
        };
        let found = frozen.explainer(Rule::PLAIN).explain(&frozen.forward(one), scores, 0);
        assert_close(
            &found.relevance,
            &parse::<Vec<f32>>(&fixture_json("relevance.json")[format!("{head} {paper}")]),
            1e-4,
        );
        assert_close(
            &[found.relevance.iter().sum::<f32>() + (found.leak.bias + found.leak.lost) as f32],
            &[found.score],
            1e-4,
        );

        let loss = tape.cross_entropy(logits, &[2, 0, 3].map(Some));
        let slope = |gradient: Tensor| {
            gradient.iter().zip(&*drawn(7, gradient.shape())).map(|(&a, &b)| f64::from(a * b)).sum::<f64>()
        };
        let slopes = Vec::from_iter(
            tape.gradients(loss, &vars).into_iter().map(|gradient| slope(gradient.into_tensor())),
        );
        assert_near(&slopes, &parse::<Vec<f64>>(&expected["slopes"]), 1e-3);
    }
}

/// Proteins of two classes that no linear head can tell apart: the signs of two features agree, or do not.
fn exclusive_or(count: usize, seed: usize) -> (Inputs, Vec<usize>) {
    let values = drawn(seed, &[count, 4]).map(|x| x + x.signum());
    // Each value comes four times, so that dropout leaves one; twice negated, so that centring a row loses nothing.
    let rows = Tensor::from_fn([count, 16], |i| values.row(i / 16)[i % 4] * [1.0, -1.0][i / 4 % 2]);
    let labels = values.chunks(4).map(|row| usize::from(row[0] * row[1] > 0.0)).collect();
    let source = |first: usize| {
        let protein = |i: usize| Tensor::from_fn([1 + i % 9, 2], |at| rows.row(i)[first + 2 * (at % 2)]);
        Vec::from_iter((0..count).map(protein))
    };
    (
        Inputs { residues: Some(Residues::new(Arc::new(vec![source(0), source(1)]), [2, 2], count)), rows },
        labels,
    )
}

fn small(head: Head, epochs: usize) -> Design {
    Design { width: Some(64), epochs: Some(epochs), ..head.into() }
}

#[test]
fn each_head_learns_what_no_linear_one_can() {
    let ((train, labels), (test, truth)) = (exclusive_or(256, 1), exclusive_or(100, 2));
    // The middle class has no members, and must never be predicted.
    let targets = Targets::Classes { labels: labels.iter().map(|label| 2 * label).collect(), count: 3 };
    for head in HEADS {
        let epochs = if head.reads_residues() { 8 } else { 60 };
        let scores =
            Neural::fit(small(head, epochs), &train, &targets, &Silent).unwrap().scores(&test).unwrap();
        let right = scores
            .chunks(3)
            .zip(&truth)
            .filter(|&(row, &label)| row[1] < -1e3 && usize::from(row[2] > row[0]) == label)
            .count();
        assert!(right >= 95, "{head}: {right}");
    }
}

#[test]
fn numbers_are_learned_in_their_own_units() {
    let (inputs, labels) = exclusive_or(256, 1);
    let numbers = Vec::from_iter(labels.iter().map(|&label| 5000.0 + 1000.0 * label as f64));
    let head =
        Neural::fit(small(Head::Mlp, 200), &inputs, &Targets::Numbers(numbers.clone()), &Silent).unwrap();
    let errors = head
        .scores(&inputs)
        .unwrap()
        .iter()
        .zip(&numbers)
        .map(|(&found, number)| (f64::from(found) - number).abs())
        .sum::<f64>();
    assert!(errors / 256.0 < 200.0, "{errors}");
}

/// Keeps a checkpoint of every epoch, and stops the job when its epochs are used up.
#[derive(Default)]
struct Interrupted {
    epochs_left: AtomicU64,
    saved: Mutex<HashMap<u64, NamedTensors>>,
}

impl Progress for Interrupted {
    fn checkpoints(&self) -> Option<&dyn Checkpoints> {
        Some(self)
    }
}

impl Checkpoints for Interrupted {
    fn load(&self, key: u64) -> Option<NamedTensors> {
        self.saved.lock().unwrap().get(&key).cloned()
    }

    fn is_due(&self) -> bool {
        true
    }

    fn save(&self, key: u64, tensors: &[(String, &Tensor)]) -> Result<()> {
        self.saved
            .lock()
            .unwrap()
            .insert(key, tensors.iter().map(|(name, tensor)| (name.clone(), (*tensor).clone())).collect());
        if self.epochs_left.fetch_sub(1, Ordering::Relaxed) == 1 { Err(Error::Cancelled) } else { Ok(()) }
    }
}

#[test]
fn neither_resuming_nor_threads_change_a_bit() {
    let (inputs, labels) = exclusive_or(150, 1);
    let targets = Targets::Classes { labels, count: 2 };
    for head in [Head::Mlp, Head::Cdme] {
        let fit = |seed, progress: &dyn Progress| {
            Neural::fit(Design { seed, ..small(head, 3) }, &inputs, &targets, progress)
        };
        let progress = Interrupted { epochs_left: 2.into(), ..Interrupted::default() };
        assert!(matches!(fit(0, &progress), Err(Error::Cancelled)));
        // One epoch is left, so a run that started again would be stopped again.
        progress.epochs_left.store(2, Ordering::Relaxed);
        assert!(
            with_threads(3, || fit(0, &progress)).unwrap() == with_threads(1, || fit(0, &Silent)).unwrap(),
            "{head}"
        );
        assert!(matches!(fit(1, &progress), Err(Error::Cancelled)), "another seed starts afresh");
    }
}
