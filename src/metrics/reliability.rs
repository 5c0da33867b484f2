//! Whether stated confidences come true.

const BINS: usize = 10;

/// Predictions whose confidences lie in one tenth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bin {
    /// How many there are.
    pub count: usize,
    /// Their mean confidence.
    pub confidence: f64,
    /// The share of them that were right.
    pub accuracy: f64,
}

/// Gathers predictions as `(confidence, whether it was right)`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reliability([Bin; BINS]);

impl Reliability {
    /// Counts one prediction.
    pub fn add(&mut self, confidence: f32, is_right: bool) {
        let bin = &mut self.0[((confidence * BINS as f32) as usize).min(BINS - 1)];
        bin.count += 1;
        bin.confidence += (f64::from(confidence) - bin.confidence) / bin.count as f64;
        bin.accuracy += (f64::from(is_right) - bin.accuracy) / bin.count as f64;
    }

    /// The bins that hold anything, from the least confident.
    pub fn bins(&self) -> impl Iterator<Item = Bin> {
        self.0.into_iter().filter(|bin| bin.count > 0)
    }

    /// The expected calibration error: the mean gap between a bin's confidence and its accuracy.
    pub fn error(&self) -> Option<f64> {
        let count: usize = self.bins().map(|bin| bin.count).sum();
        let gaps: f64 = self.bins().map(|bin| bin.count as f64 * (bin.confidence - bin.accuracy).abs()).sum();
        (count > 0).then(|| gaps / count as f64)
    }
}

impl FromIterator<(f32, bool)> for Reliability {
    fn from_iter<I: IntoIterator<Item = (f32, bool)>>(predictions: I) -> Self {
        let mut all = Self::default();
        predictions.into_iter().for_each(|(confidence, is_right)| all.add(confidence, is_right));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::Reliability;

    #[test]
    fn the_error_weighs_each_bin_by_its_size() {
        let all = Reliability::from_iter([(1.0, true), (0.95, false), (0.9, true), (0.25, false)]);
        assert!((all.error().unwrap() - (3.0 * (0.95 - 2.0 / 3.0) + 0.25) / 4.0).abs() < 1e-6);
        assert_eq!(Reliability::default().error(), None);
    }
}
