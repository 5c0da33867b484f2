//! How the learning rate changes over a run.

use std::f32::consts::PI;

/// The factor on the learning rate as training goes on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    /// Always 1.
    Constant,
    /// Multiplied by `factor` after each `every` epochs.
    Steps {
        /// Epochs between drops.
        every: usize,
        /// What each drop multiplies by.
        factor: f32,
    },
    /// A straight rise from 0 to 1, then half a cosine down to 0.
    Cosine {
        /// The share of the run spent rising.
        warmup: f32,
    },
}

impl Schedule {
    /// The factor when `elapsed` of `epochs` epochs have passed.
    pub fn factor(self, elapsed: f32, epochs: usize) -> f32 {
        let done = elapsed / epochs as f32;
        match self {
            Self::Constant => 1.0,
            Self::Steps { every, factor } => factor.powi((elapsed as usize / every.max(1)) as i32),
            Self::Cosine { warmup } if done < warmup => done / warmup,
            Self::Cosine { warmup } => 0.5 + 0.5 * (PI * (done - warmup) / (1.0 - warmup)).cos(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn factors() {
        let steps = Schedule::Steps { every: 30, factor: 0.5 };
        assert_eq!([0.0, 29.9, 30.0, 99.0].map(|epoch| steps.factor(epoch, 100)), [1.0, 1.0, 0.5, 0.125]);
        let cosine = Schedule::Cosine { warmup: 0.2 };
        for (epoch, expected) in [(0.0, 0.0), (1.0, 0.5), (2.0, 1.0), (6.0, 0.5), (10.0, 0.0)] {
            assert!((cosine.factor(epoch, 10) - expected).abs() < 1e-6, "epoch {epoch}");
        }
    }
}
