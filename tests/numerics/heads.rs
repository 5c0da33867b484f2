//! Linear heads and their measures against scikit-learn and SciPy, and calibration on drawn logits.

use protlens::Silent;
use protlens::heads::{Calibration, LinearProblem, Targets, probabilities};
use protlens::linalg::Standardiser;
use protlens::linalg::multiply;
use protlens::metrics::{Confusions, rmse, spearman, wilson_interval};
use protlens::random::seeded;
use protlens::tensor::Tensor;
use rand::RngExt;

use crate::{assert_near, common, noise};

const SHAPES: [(usize, usize); 2] = [(200, 12), (30, 50)];

fn expected(rows: usize, key: &str) -> Vec<f64> {
    common::parse(&common::fixture_json("numerics.json")["heads"][rows.to_string()][key])
}

fn largest(count: usize, value: impl Fn(usize) -> f64) -> usize {
    (0..count).max_by(|&i, &j| value(i).total_cmp(&value(j))).unwrap()
}

/// The script's features, classes and numbers.
fn problem(rows: usize, cols: usize) -> (Tensor, Vec<usize>, Vec<f64>) {
    let x =
        multiply(noise(rows, cols, 20).matrix(), noise(cols, cols, 21).matrix()).map(|x| (x + 3.0) as f32);
    let (x, jitter, offsets) = (Standardiser::fit(&x).apply(x), noise(rows, 4, 22), noise(rows, 1, 23));
    let labels = (0..rows).map(|i| largest(4, |j| f64::from(x.row(i)[j]) + 3.0 * jitter.row(i)[j])).collect();
    let numbers = (0..rows).map(|i| f64::from(x.row(i)[0]) + offsets[i] + 10.0).collect();
    (x, labels, numbers)
}

#[test]
fn logistic_and_ridge_regression_match_scikit_learn() {
    for (rows, cols) in SHAPES {
        let (x, labels, numbers) = problem(rows, cols);
        let solve = |targets| LinearProblem::new(&x, &targets).unwrap().solve(2.0, 1e-7, &Silent).unwrap();
        // A fifth class has no members, and must change nothing.
        let (logistic, objective) = solve(Targets::Classes { labels, count: 5 });
        assert_near(&[objective.unwrap()], &expected(rows, "objective"), 1e-3);
        let found =
            Vec::from_iter(logistic.scores(&x).chunks(5).take(3).map(|logits| probabilities(logits, 1.0)));
        assert!(found.iter().all(|row| row[4] < 1e-30));
        let found = Vec::from_iter(found.iter().flat_map(|row| &row[..4]).map(|&p| f64::from(p)));
        assert_near(&found, &expected(rows, "probabilities"), 2e-3);
        assert_near(
            &solve(Targets::Numbers(numbers)).0.scores(&x).map(f64::from)[..5],
            &expected(rows, "ridge"),
            1e-4,
        );
    }
}

#[test]
fn measures_match_scikit_learn_and_scipy() {
    for (rows, cols) in SHAPES {
        let (x, labels, numbers) = problem(rows, cols);
        let guesses = Vec::from_iter((0..rows).map(|i| (labels[i], largest(5, |j| x.row(i)[j].into()))));
        let (low, high) =
            wilson_interval(guesses.iter().filter(|(a, b)| a == b).count() as f64 / rows as f64, rows);
        let confusions = Confusions::from_iter(guesses);
        let pairs = Vec::from_iter(labels.iter().map(|&label| label as f64).zip(numbers));
        let figures = [confusions.macro_f1(), confusions.mcc(), low, high, spearman(&pairs), rmse(&pairs)];
        assert_near(&figures, &expected(rows, "figures"), 1e-5);
    }
}

#[test]
fn calibration_finds_the_factor_that_drew_the_labels() {
    let mut random = seeded(1);
    for factor in [0.2, 1.0, 6.0] {
        let scores = Tensor::uniform([4000, 2], 2.0 / factor, &mut random);
        let labels = scores
            .chunks(2)
            .map(|row| usize::from(random.random::<f32>() < probabilities(row, factor)[1]))
            .collect();
        let found = Calibration::fit(&scores, &Targets::Classes { labels, count: 2 }).sharpness;
        assert!((found / factor - 1.0).abs() < 0.15, "{found} for {factor}");
    }
}
