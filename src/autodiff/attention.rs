//! Means that are weighed by a softmax.

use protlens_kernels::Isa;
use rayon::prelude::*;

use super::{Tape, Var};
use crate::tensor::{Tensor, add_scaled, dot};

/// The weight that [`Tape::mix`] gives each position of each sequence.
pub(crate) fn mixing_shares(keys: &Tensor, query: &[f32]) -> Tensor {
    let mut shares = Tensor::from_fn(&keys.shape()[..2], |i| dot(keys.row(i), query) as f32);
    shares.chunks_mut(keys.shape()[1]).for_each(|scores| _ = Isa::active().softmax(scores));
    shares
}

impl Tape<'_> {
    /// For each sequence, `Σₚ softmaxₚ(keysₚ·query)·valuesₚ` over its positions. `query` is one vector.
    pub fn mix(&mut self, values: Var, keys: Var, query: Var) -> Var {
        let (sequences, positions) = (self[values].shape()[0], self[values].shape()[1]);
        let shares = mixing_shares(&self[keys], &self[query]);
        let mut y = Tensor::zeros([sequences, 1, self[values].cols()]);
        for (i, &share) in shares.iter().enumerate() {
            add_scaled(y.row_mut(i / positions), share, self[values].row(i));
        }
        self.record([values, keys, query], y, move |tape, y, dy, gradients| {
            for (i, &share) in shares.iter().enumerate() {
                let (y, dy) = (y.row(i / positions), dy.row(i / positions));
                let slope = share * (dot(dy, tape[values].row(i)) - dot(dy, y)) as f32;
                add_scaled(gradients.sum(tape, values).row_mut(i), share, dy);
                add_scaled(gradients.sum(tape, keys).row_mut(i), slope, &tape[query]);
                add_scaled(gradients.sum(tape, query), slope, tape[keys].row(i));
            }
        })
    }

    /// Attention among the positions of each sequence, given their queries, keys and values of one channel.
    pub fn attend_scalars(&mut self, inputs: [Var; 3]) -> Var {
        let (isa, mut y) = (Isa::active(), Tensor::scratch(self[inputs[0]].shape()));
        assert_eq!(y.cols(), 1, "tokens of more than one channel");
        let (length, tensors) = (y.shape()[1], inputs.map(|input| &self[input]));
        y.par_chunks_mut(length)
            .enumerate()
            .for_each(|(i, y)| isa.attend_scalars(tensors.map(|x| &x[i * length..][..length]), y));
        self.record(inputs, y, move |tape, _, dy, gradients| {
            let (tensors, [mut dq, mut dk, mut dv]) =
                (inputs.map(|input| &tape[input]), [(); 3].map(|()| Tensor::scratch(dy.shape())));
            let rows = (
                dy.par_chunks(length),
                dq.par_chunks_mut(length),
                dk.par_chunks_mut(length),
                dv.par_chunks_mut(length),
            );
            rows.into_par_iter().enumerate().for_each(|(i, (dy, dq, dk, dv))| {
                isa.attend_scalars_gradient(tensors.map(|x| &x[i * length..][..length]), dy, [dq, dk, dv]);
            });
            inputs.into_iter().zip([dq, dk, dv]).for_each(|(input, gradient)| gradients.add(input, gradient));
        })
    }
}
