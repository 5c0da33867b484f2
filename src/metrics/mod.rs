//! Measures of a classifier, and the functions behind p-values.

pub mod special;

/// How a yes-or-no call compared with the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Confusion {
    /// Called, and true.
    pub true_positives: usize,
    /// Called, but false.
    pub false_positives: usize,
    /// Not called, but true.
    pub false_negatives: usize,
    /// Not called, and false.
    pub true_negatives: usize,
}

impl Confusion {
    /// The Matthews correlation coefficient; zero where the truth or the call never varies.
    pub fn mcc(&self) -> f64 {
        let [tp, fp, r#fn, tn] =
            [self.true_positives, self.false_positives, self.false_negatives, self.true_negatives]
                .map(|count| count as f64);
        let scale = ((tp + fp) * (tp + r#fn) * (tn + fp) * (tn + r#fn)).sqrt();
        if scale == 0.0 { 0.0 } else { (tp * tn - fp * r#fn) / scale }
    }
}

/// Counts `(truth, call)` pairs.
impl FromIterator<(bool, bool)> for Confusion {
    fn from_iter<I: IntoIterator<Item = (bool, bool)>>(pairs: I) -> Self {
        let mut counts = Self::default();
        for pair in pairs {
            *match pair {
                (true, true) => &mut counts.true_positives,
                (false, true) => &mut counts.false_positives,
                (true, false) => &mut counts.false_negatives,
                (false, false) => &mut counts.true_negatives,
            } += 1;
        }
        counts
    }
}

/// `part / whole`; zero where the whole is.
pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mcc_of_known_tables() {
        let table =
            Confusion { true_positives: 6, false_positives: 1, false_negatives: 2, true_negatives: 3 };
        assert!((table.mcc() - 16.0 / 1120_f64.sqrt()).abs() < 1e-12);
        assert_eq!(Confusion::from_iter([(true, false), (false, true)]).mcc(), -1.0);
        assert_eq!(Confusion::from_iter([(true, true), (false, true)]).mcc(), 0.0);
    }
}
