//! Relevance and the optimisers against PyTorch (`fixtures/make_engine.py`), and the training loop.

use proptest::prelude::*;
use protlens::autodiff::{Tape, Var};
use protlens::nn::{
    Conv, Frozen, Input, Lookup, Network, Node, Objective, Optimiser, Pooling, Schedule, Training,
};
use protlens::random::{Random, seeded};
use protlens::relevance::Rule;
use protlens::tensor::{NamedTensors, Precision, Tensor};
use protlens::{Error, Progress, Silent};
use serde_json::Value;

mod common;
use common::{assert_close, cases, fixture_json, parse, with_threads};

const RULES: [(&str, Rule); 3] =
    [("deep_taylor", Rule::DeepTaylor), ("epsilon", Rule::Epsilon(0.05)), ("gamma", Rule::Gamma(0.25))];

fn check_relevance(case: &Value, network: Network, output: Node, input: Input<'_>) {
    let tensor =
        |w: &Value| Tensor::from_slice(parse::<Vec<usize>>(&w["shape"]), &parse::<Vec<f32>>(&w["values"]));
    let weights = case["weights"].as_object().unwrap().iter().map(|(name, w)| (name.clone(), tensor(w)));
    let weights = network.take_weights(&mut NamedTensors::from_iter(weights), "").unwrap();
    let frozen = Frozen::new(network, weights, Precision::F32);
    for (name, rule) in RULES {
        let found = frozen.explainer(rule).explain(&frozen.forward(input), output, parse(&case["unit"]));
        let expected = &case[name];
        assert_close(&found.relevance, &parse::<Vec<f32>>(&expected["relevance"]), 1e-5);
        let totals = [found.score, found.leak.bias as f32, found.leak.lost as f32];
        assert_close(&totals, &["score", "bias", "lost"].map(|key| parse(&expected[key])), 1e-5);
    }
}

#[test]
fn relevance_of_the_network_in_deepsigs_supplement() {
    let case = &fixture_json("engine.json")["supplement"];
    let (mut net, x) = Network::features(4, 1);
    let y = net.conv(x, Conv { taps: 3, dilation: 1 }, 1);
    let z = net.pool(y, Pooling::Sum, 2);
    let z = net.flatten(z);
    let h = net.conv(z, Conv::DENSE, 3);
    let o = net.linear(h, 1);
    check_relevance(
        case,
        net,
        o,
        Input::Features(&Tensor::from_slice([1, 4, 1], &parse::<Vec<f32>>(&case["input"]))),
    );
}

fn residual_network() -> (Network, Node) {
    let (mut net, mut x) = Network::symbols(12, Lookup { taps: 3, symbols: 4 }, 5, 2);
    for dilation in [1, 2] {
        x = net.residual(x, Conv { taps: 3, dilation }, x);
    }
    let x = net.pool(x, Pooling::Average, 2);
    let x = net.conv(x, Conv { taps: 3, dilation: 1 }, 6);
    let x = net.pool(x, Pooling::Max, 6);
    let output = net.linear(x, 3);
    (net, output)
}

#[test]
fn relevance_of_a_residual_network() {
    let (case, (net, output)) = (&fixture_json("engine.json")["residual"], residual_network());
    check_relevance(
        case,
        net,
        output,
        Input::Symbols { tokens: &parse::<Vec<u8>>(&case["input"]), contexts: &[1] },
    );
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn relevance_and_leak_add_up_to_the_score(seed: u64, tokens in prop::collection::vec(0..5_u8, 12)) {
        let ((net, output), mut random) = (residual_network(), seeded(seed));
        let weights: Vec<Tensor> = net.initialise(&mut random).iter().map(|w| Tensor::uniform(w.shape(), 0.6, &mut random)).collect();
        let frozen = Frozen::new(net, weights, Precision::F32);
        let activations = frozen.forward(Input::Symbols { tokens: &tokens, contexts: &[0] });
        for (_, rule) in RULES {
            let found = frozen.explainer(rule).explain(&activations, output, 0);
            let parts = found.relevance.iter().map(|&r| f64::from(r)).chain([found.leak.bias, found.leak.lost]);
            let size: f64 = parts.clone().map(f64::abs).sum();
            prop_assert!((parts.sum::<f64>() - f64::from(found.score)).abs() <= 1e-4 * (1.0 + size), "{rule:?}: {found:?}");
            prop_assert!(rule != Rule::DeepTaylor || found.relevance.iter().all(|&r| r >= 0.0));
        }
    }

    #[test]
    fn inference_and_the_tape_agree(seed: u64, tokens in prop::collection::vec(0..5_u8, 24)) {
        let ((net, output), mut random) = (residual_network(), seeded(seed));
        let (weights, input) = (net.initialise(&mut random), Input::Symbols { tokens: &tokens, contexts: &[0, 1] });
        let mut tape = Tape::default();
        let vars: Vec<Var> = weights.iter().map(|w| tape.parameter(w)).collect();
        let recorded = net.record(&mut tape, &vars, input, &mut random)(output);
        prop_assert_eq!(&tape[recorded], &Frozen::new(net, weights.clone(), Precision::F32).forward(input)[output]);
    }
}

/// Multinomial regression on the fixture's six rows.
struct Regression {
    network: Network,
    logits: Node,
    x: Tensor,
    labels: Vec<usize>,
}

impl Objective for Regression {
    fn epoch(&self, _: &mut Random) -> Vec<usize> {
        (0..self.labels.len()).collect()
    }

    fn loss(
        &self,
        tape: &mut Tape<'_>,
        weights: &[Var],
        examples: &[usize],
        random: &mut Random,
    ) -> protlens::Result<Var> {
        let x = Tensor::from_fn([examples.len(), 1, 3], |i| self.x.row(examples[i / 3])[i % 3]);
        let logits = self.network.record(tape, weights, Input::Features(&x), random)(self.logits);
        Ok(tape.cross_entropy(logits, &Vec::from_iter(examples.iter().map(|&i| Some(self.labels[i])))))
    }
}

const TRAINING: Training = Training {
    epochs: 5,
    batch: 6,
    shard: 2,
    optimiser: Optimiser::ADAMW,
    rate: 0.1,
    schedule: Schedule::Constant,
    decay: 0.2,
    clip: 0.15,
    precision: Precision::F32,
};

fn train(training: Training, progress: &dyn Progress) -> protlens::Result<Vec<f32>> {
    let case = &fixture_json("engine.json")["optimisers"];
    let (mut network, x) = Network::features(1, 3);
    let logits = network.linear(x, 2);
    let tensor = |shape: &[usize], key: &str| Tensor::from_slice(shape, &parse::<Vec<f32>>(&case[key]));
    let objective = Regression { network, logits, x: tensor(&[6, 3], "x"), labels: parse(&case["labels"]) };
    let mut weights = [tensor(&[1, 3, 2], "start"), Tensor::zeros([2])];
    training.run(&mut weights, &objective, &mut seeded(0), progress)?;
    Ok([&*weights[0], &*weights[1]].concat())
}

#[test]
fn optimisers_follow_pytorch() {
    let optimisers = [
        ("nesterov", Optimiser::Nesterov { momentum: 0.9 }),
        ("adam", Optimiser::Adam { betas: (0.8, 0.9), epsilon: 1e-6 }),
        ("adamw", Optimiser::ADAMW),
    ];
    for (name, optimiser) in optimisers {
        let expected: Vec<f32> = parse(&fixture_json("engine.json")["optimisers"][name]);
        assert_close(&train(Training { optimiser, ..TRAINING }, &Silent).unwrap(), &expected, 1e-5);
    }
}

#[test]
fn training_does_not_depend_on_threads() {
    let run = |threads| with_threads(threads, || train(Training { shard: 1, ..TRAINING }, &Silent).unwrap());
    assert_eq!(run(1), run(5));
}

#[test]
fn training_stops_when_cancelled_or_diverged() {
    struct Cancel;
    impl Progress for Cancel {
        fn advance(&self, _: u64) -> protlens::Result<()> {
            Err(Error::Cancelled)
        }
    }
    assert!(matches!(train(TRAINING, &Cancel), Err(Error::Cancelled)));
    let error = train(Training { rate: 1e30, ..TRAINING }, &Silent).unwrap_err();
    assert!(error.to_string().contains("diverged"), "{error}");
}
