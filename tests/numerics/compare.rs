//! Grids, their rankings, and the tests behind those.

use protlens::Silent;
use protlens::fuse::Method;
use protlens::heads::Head;
use protlens::linalg::Source;
use protlens::metrics::{holm, mcnemar_p_value, paired_p_value};
use protlens::pipeline::{Comparison, Figures, Grid, Model, Part, Recipe, Subsets};

use crate::pipeline::families;
use crate::{assert_near, common, noise};

#[test]
fn paired_tests_match_scipy() {
    let errors = noise(2, 80, 30);
    let each = |row: usize, value: fn(f64) -> f64| Vec::from_iter(errors.row(row).iter().copied().map(value));
    let wrong = [each(0, |x| f64::from(x > 0.15)), each(1, |x| f64::from(x > 0.0))];
    let found = [mcnemar_p_value(&wrong[0], &wrong[1]), paired_p_value(&each(0, |x| x + 0.1), errors.row(1))];
    assert_near(&found, &common::parse::<Vec<f64>>(&common::fixture_json("heads.json")["paired"]), 1e-7);
    assert_eq!([mcnemar_p_value, paired_p_value].map(|test| test(&wrong[0], &wrong[0])), [1.0; 2]);
    assert_near(&holm(&[0.04, 0.01, 0.6, 0.011]), &[0.08, 0.04, 0.6, 0.04], 1e-12);
}

#[test]
fn a_grid_tries_each_distinct_combination_once() {
    let sources =
        |count| Vec::from_iter((0..count).map(|_| Source { name: String::new(), width: 10, origin: None }));
    let count = |grid: Grid, count| grid.cells(&sources(count)).map(|cells| cells.len()).ok();
    for (subsets, of_four) in
        [(Subsets::All, 15), (Subsets::Pairs, 10), (Subsets::Singles, 4), (Subsets::Together, 1)]
    {
        assert_eq!(count(Grid { subsets, ..Grid::default() }, 4), Some(of_four));
    }
    // Alone: plain, and svd at 10. Together: two plain fusions, and svd at 15 and at 20. Each subset has one dme.
    let grid = Grid {
        fusions: vec![Method::Concat, Method::Svd, Method::PadAverage],
        dims: vec![15, 30, 40],
        heads: vec![Head::Logistic, Head::Dme],
        ..Grid::default()
    };
    assert_eq!(count(grid, 2), Some(2 * 2 + 4 + 3));
    assert_eq!(count(Grid::default(), 9), None);
    assert_eq!(count(Grid { dims: vec![5], ..Grid::default() }, 2), None);
    assert_eq!(count(Grid { widths: vec![5], ..Grid::default() }, 2), None);
}

#[test]
fn the_telling_source_ranks_first_and_the_others_are_beyond_noise() {
    let (data, grid) = (families(150, 1, 0.7), Grid { subsets: Subsets::Pairs, ..Grid::default() });
    let comparison = Comparison::run(&data, &[&data], &grid, &Silent).unwrap();
    assert!(comparison.outcomes.is_sorted_by(|a, b| a.validation.value >= b.validation.value));
    for outcome in &comparison.outcomes {
        let is_worse = outcome.validation.p_value.is_some_and(|p| p < 0.01);
        assert_eq!(is_worse, !outcome.cell.sources.contains(&1), "{outcome:?}");
        assert_eq!(outcome.tests[0].value, outcome.train.value);
        // The sources are independent.
        assert_eq!(
            outcome.bits.is_some_and(|bits| bits.abs() < 0.5),
            outcome.cell.sources.len() == 2,
            "{outcome:?}"
        );
    }
    let validation = |sources: &[usize]| {
        comparison.outcomes.iter().find(|outcome| outcome.cell.sources == sources).unwrap()
    };
    let pair = validation(&[1, 3]);
    assert_eq!(pair.gain, Some(pair.validation.value - validation(&[1]).validation.value));
    assert_eq!(comparison.information_and_gain().unwrap().1, 6);
}

#[test]
fn a_cell_scores_what_train_does() {
    let mut data = families(200, 1, 0.25);
    data.examples[120..].iter_mut().for_each(|example| example.part = Part::Validation);
    let grid = Grid {
        subsets: Subsets::Together,
        fusions: vec![Method::Svd],
        dims: vec![20],
        heads: vec![Head::Logistic, Head::Neighbours, Head::Mlp],
        widths: vec![16],
        ..Grid::default()
    };
    for outcome in Comparison::run(&data, &[], &grid, &Silent).unwrap().outcomes {
        let recipe = Recipe {
            design: outcome.cell.design,
            fusion: Some(Method::Svd),
            dim: Some(20),
            ..Recipe::default()
        };
        let Figures::Classes { accuracy, .. } =
            Model::train(&data, &recipe, &Silent).unwrap().estimate().unwrap().figures
        else {
            panic!("the labels are classes")
        };
        assert_near(&[outcome.validation.value], &[accuracy], 1e-9);
    }
}
