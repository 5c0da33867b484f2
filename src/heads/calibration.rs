//! Temperature scaling (Guo et al. 2017): one factor on the logits, chosen on proteins that training never saw.

use protlens_kernels::Isa;
use rayon::prelude::*;

use super::{IMPOSSIBLE, Targets};
use crate::tensor::Tensor;

/// The softmax of `sharpness·logits`.
pub fn probabilities(logits: &[f32], sharpness: f32) -> Vec<f32> {
    let mut values = Vec::from_iter(
        logits.iter().map(|&logit| if logit <= IMPOSSIBLE { f32::NEG_INFINITY } else { sharpness * logit }),
    );
    Isa::active().softmax(&mut values);
    values
}

/// How well some held-out scores did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The factor on the logits that fits them best; 1 for numbers.
    pub sharpness: f32,
    /// Their mean cross-entropy at that factor, or their mean squared error.
    pub loss: f64,
}

impl Calibration {
    /// Proteins of a class that training lacked are left out, since no setting could get them right.
    pub fn fit(scores: &Tensor, targets: &Targets) -> Self {
        let (labels, count) = match targets {
            Targets::Classes { labels, count } => (labels, *count),
            Targets::Numbers(numbers) => {
                let squares: f64 = scores
                    .iter()
                    .zip(numbers)
                    .map(|(&score, number)| (f64::from(score) - number).powi(2))
                    .sum();
                return Self { sharpness: 1.0, loss: squares / numbers.len() as f64 };
            }
        };
        let rows = Vec::from_iter(
            scores
                .chunks(count)
                .zip(labels)
                .filter(|&(row, &label)| row.get(label).is_some_and(|&logit| logit > IMPOSSIBLE)),
        );
        // As in Platt scaling, n right answers earn a confidence of (n + 1)/(n + 2), and not of 1.
        let doubt = 1.0 / (rows.len() + 2) as f64;
        let at = |log_sharpness: f32| {
            let loss = |&(row, &label): &(&[f32], &usize)| {
                let p = f64::from(probabilities(row, log_sharpness.exp())[label]).clamp(1e-12, 1.0 - 1e-7);
                -(1.0 - doubt) * p.ln() - doubt * (-p).ln_1p()
            };
            let losses: Vec<f64> = rows.par_iter().with_min_len(64).map(loss).collect();
            Self {
                sharpness: log_sharpness.exp(),
                loss: losses.iter().sum::<f64>() / rows.len().max(1) as f64,
            }
        };
        let lower = |a: Self, b: Self| if b.loss < a.loss { b } else { a };
        let coarse = (-5..=6).map(|power| at(power as f32)).fold(at(0.0), lower);
        [0.5, 0.25, 0.12, 0.06].into_iter().fold(coarse, |best, step| {
            [-step, step].map(|step| at(best.sharpness.ln() + step)).into_iter().fold(best, lower)
        })
    }
}
