//! Losses.

use protlens_kernels::Isa;
use rayon::prelude::*;

use super::{Tape, Var};
use crate::tensor::{Tensor, dot};

/// Logits that repay a task of their own.
const TASK: usize = 1 << 15;

impl Tape<'_> {
    /// `Σ -ln softmax(row)[target]` over the rows of `logits` that have a target.
    pub fn cross_entropy(&mut self, logits: Var, targets: &[Option<usize>]) -> Var {
        assert_eq!(self[logits].rows(), targets.len(), "one target for each row of logits");
        let (isa, classes, mut slopes) =
            (Isa::active(), self[logits].cols(), Tensor::scratch(self[logits].shape()));
        let row_loss = |(slopes, logits, &target): (&mut [f32], &[f32], &Option<usize>)| {
            let Some(target) = target else {
                slopes.fill(0.0);
                return 0.0;
            };
            slopes.copy_from_slice(logits);
            let loss = isa.softmax(slopes) - logits[target];
            // Products of tiny probabilities would be subnormal, and slow.
            isa.zip::<_, f32, 0>(slopes, [], |p, []| *p = if *p < 1e-15 { 0.0 } else { *p });
            slopes[target] -= 1.0;
            f64::from(loss)
        };
        let rows =
            (slopes.par_chunks_mut(classes), self[logits].par_chunks(classes), targets).into_par_iter();
        let losses: Vec<f64> = rows.with_min_len(TASK.div_ceil(classes)).map(row_loss).collect();
        self.loss(logits, losses.iter().sum(), slopes)
    }

    /// `½·Σ (value - target)²`.
    pub fn squared_error(&mut self, values: Var, targets: &[f32]) -> Var {
        let mut slopes = self[values].clone();
        Isa::active().zip(&mut slopes, [targets], |value, [target]| *value -= target);
        self.loss(values, 0.5 * dot(&slopes, &slopes), slopes)
    }

    fn loss(&mut self, x: Var, loss: f64, slopes: Tensor) -> Var {
        self.record([x], Tensor::from_slice([], &[loss as f32]), move |_, _, dy, gradients| {
            let dy = dy[0];
            gradients.add(x, if dy == 1.0 { slopes } else { slopes.map(|slope| slope * dy) });
        })
    }
}
