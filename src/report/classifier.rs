//! The report of `eval`.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::markup::number;
use super::page::Page;
use super::plots::{self, Guide, Series, Value};
use crate::metrics::{Bin, share, wilson_interval};
use crate::pipeline::{Evaluation, Figures};

/// The most sets, classes and points that are drawn.
const SETS: usize = 20;
const CLASSES: usize = 25;
const POINTS: usize = 2000;

/// The page for some named sets of proteins.
pub fn evaluation(sets: &[(String, Evaluation)]) -> String {
    let mut page = Page::default();
    page.left_out(SETS, sets.len(), "sets", "the first");
    for (name, set) in sets.iter().take(SETS) {
        page.heading(name);
        page.paragraph(&format!("Result: {}.", set.figures()));
        for (tally, what) in [
            (&set.seen_in_training, "In the training set too"),
            (&set.unknown_class, "Of a class that the model lacks"),
        ] {
            if tally.count() > 0 {
                page.paragraph(&format!("{what}: {tally}."));
            }
        }
        match set.figures() {
            Figures::Classes { .. } => {
                confusions(&mut page, set);
                calibration(&mut page, set);
            }
            Figures::Numbers { .. } => scatter(&mut page, set.numbers()),
        }
    }
    page.finish("Evaluation")
}

fn confusions(page: &mut Page, set: &Evaluation) {
    let confusions = set.confusions();
    let mut classes = Vec::from_iter(confusions.classes());
    classes.sort_by_key(|(_, counts)| Reverse(counts.actual));
    let counts: HashMap<_, _> =
        confusions.iter().map(|(&truth, &prediction, count)| ((truth, prediction), count)).collect();
    let labels = Vec::from_iter(classes.iter().take(CLASSES).map(|class| *class.0));
    let cell = |row: usize, column: usize| {
        counts
            .get(&(labels[row], labels[column]))
            .map(|&count| (share(count, classes[row].1.actual), count.to_string()))
    };
    page.left_out(CLASSES, classes.len(), "classes", "the largest");
    page.figure(
        "Confusions. A cell's shade is its part of the true class.",
        &plots::matrix(&labels, ["True", "Predicted"], cell),
    );
}

fn calibration(page: &mut Page, set: &Evaluation) {
    let point = |Bin { count, confidence, accuracy }| {
        (confidence, Value(accuracy, Some(wilson_interval(accuracy, count))))
    };
    let series = [Series { name: String::new(), points: set.reliability.bins().map(point).collect() }];
    let error = number(set.reliability.error().unwrap_or_default());
    let caption = format!("Calibration, with 95% intervals. The mean gap from the diagonal is {error}.");
    page.figure(&caption, &plots::points(&series, ["Confidence", "Accuracy"], true, Guide::Diagonal));
}

fn scatter(page: &mut Page, pairs: &[(f64, f64)]) {
    let points = Vec::from_iter(
        pairs
            .iter()
            .step_by(pairs.len().div_ceil(POINTS).max(1))
            .map(|&(truth, found)| (truth, Value(found, None))),
    );
    page.left_out(points.len(), pairs.len(), "proteins", "evenly spaced through the input");
    page.figure(
        "Each protein's prediction.",
        &plots::points(
            &[Series { name: String::new(), points }],
            ["True", "Predicted"],
            false,
            Guide::Diagonal,
        ),
    );
}
