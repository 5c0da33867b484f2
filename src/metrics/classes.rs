//! Measures of a classifier with any number of classes.

use std::collections::BTreeMap;

use super::share;

/// How often each true class was given each prediction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confusions<L>(BTreeMap<(L, L), usize>);

/// The figures of one class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClassCounts {
    /// Its members.
    pub actual: usize,
    /// Predictions of it.
    pub predicted: usize,
    /// Those that were right.
    pub correct: usize,
}

impl ClassCounts {
    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        share(2 * self.correct, self.actual + self.predicted)
    }
}

/// Counts `(truth, prediction)` pairs.
impl<L: Ord> FromIterator<(L, L)> for Confusions<L> {
    fn from_iter<I: IntoIterator<Item = (L, L)>>(pairs: I) -> Self {
        let mut counts = BTreeMap::new();
        pairs.into_iter().for_each(|pair| *counts.entry(pair).or_default() += 1);
        Self(counts)
    }
}

impl<L: Ord> Confusions<L> {
    /// Each `(truth, prediction)` that occurred, with its count.
    pub fn iter(&self) -> impl Iterator<Item = (&L, &L, usize)> {
        self.0.iter().map(|((truth, prediction), &count)| (truth, prediction, count))
    }

    /// Every class that occurred or was predicted.
    pub fn classes(&self) -> BTreeMap<&L, ClassCounts> {
        let mut classes = BTreeMap::<_, ClassCounts>::new();
        for (truth, prediction, count) in self.iter() {
            classes.entry(prediction).or_default().predicted += count;
            let class = classes.entry(truth).or_default();
            class.actual += count;
            class.correct += if truth == prediction { count } else { 0 };
        }
        classes
    }

    /// The mean F1 of [`Confusions::classes`].
    pub fn macro_f1(&self) -> f64 {
        let classes = self.classes();
        classes.values().map(ClassCounts::f1).sum::<f64>() / classes.len().max(1) as f64
    }

    /// The Matthews correlation coefficient (Gorodkin 2004); zero where the truth or the prediction never varies.
    pub fn mcc(&self) -> f64 {
        let classes = self.classes();
        let sum =
            |term: fn(&ClassCounts) -> usize| classes.values().map(|class| term(class) as f64).sum::<f64>();
        let n = sum(|c| c.actual);
        let scale =
            ((n * n - sum(|c| c.actual * c.actual)) * (n * n - sum(|c| c.predicted * c.predicted))).sqrt();
        if scale == 0.0 { 0.0 } else { (n * sum(|c| c.correct) - sum(|c| c.actual * c.predicted)) / scale }
    }
}

/// Wilson's 95% interval for a `proportion` that was seen in `count` independent trials.
pub fn wilson_interval(proportion: f64, count: usize) -> (f64, f64) {
    const Z: f64 = 1.959_963_984_540_054;
    let (n, pull) = (count as f64, Z * Z / count as f64);
    let (centre, half) =
        (proportion + pull / 2.0, Z * (proportion * (1.0 - proportion) / n + pull / (4.0 * n)).sqrt());
    (((centre - half) / (1.0 + pull)).max(0.0), ((centre + half) / (1.0 + pull)).min(1.0))
}
