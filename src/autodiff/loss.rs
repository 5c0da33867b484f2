//! Losses.

use protlens_kernels::Isa;

use super::{Tape, Var};
use crate::tensor::Tensor;

impl Tape<'_> {
    /// `Σ -ln softmax(row)[target]` over the rows of `logits` that have a target.
    pub fn cross_entropy(&mut self, logits: Var, targets: &[Option<usize>]) -> Var {
        assert_eq!(self[logits].rows(), targets.len(), "one target for each row of logits");
        let (mut slopes, mut loss) = (self[logits].clone(), 0.0);
        for (i, &target) in targets.iter().enumerate() {
            let row = slopes.row_mut(i);
            let Some(target) = target else {
                row.fill(0.0);
                continue;
            };
            let logit = row[target];
            loss += Isa::active().softmax(row) - logit;
            row[target] -= 1.0;
        }
        self.record([logits], Tensor::from_slice([], &[loss]), move |_, _, dy, gradients| {
            let dy = dy[0];
            gradients.add(logits, slopes.map(|slope| slope * dy));
        })
    }
}
