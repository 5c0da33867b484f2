//! Pooling over groups of consecutive rows.

use crate::isa::{Isa, dispatch};
use crate::rows::{add, update};
use crate::simd::Vector;
use crate::view::{MatMut, MatRef};

/// How a group of rows becomes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// Their sum.
    Sum,
    /// Their mean.
    Average,
    /// The largest value in each column. Of equal ones, the first wins.
    Max,
}

fn group_size(input: MatRef<'_, f32>, out: MatRef<'_, f32>) -> usize {
    let size = input.rows().checked_div(out.rows()).unwrap_or(1);
    let fits = size > 0 && size * out.rows() == input.rows() && input.cols() == out.cols();
    assert!(fits, "pooling {}×{} into {}×{}", input.rows(), input.cols(), out.rows(), out.cols());
    size
}

impl Isa {
    /// Pools each group of `input.rows() / out.rows()` rows into a row of `out`.
    pub fn pool(self, pooling: Pooling, input: MatRef<'_, f32>, mut out: MatMut<'_, f32>) {
        let size = group_size(input, out.view());
        dispatch!(self, simd => for group in 0..out.rows() {
            let out = out.row_mut(group);
            out.copy_from_slice(input.row(group * size));
            for i in group * size + 1..(group + 1) * size {
                match pooling {
                    Pooling::Max => update(simd, out, [input.row(i)], #[inline(always)] |out, [x]| x.max(out)),
                    Pooling::Sum | Pooling::Average => add(simd, out, input.row(i)),
                }
            }
            if pooling == Pooling::Average {
                out.iter_mut().for_each(|out| *out /= size as f32);
            }
        })
    }

    /// Adds the input's gradient to `input_gradient`, given what [`Isa::pool`] wrote and its gradient.
    pub fn pool_gradient(
        self,
        pooling: Pooling,
        input: MatRef<'_, f32>,
        out: MatRef<'_, f32>,
        out_gradient: MatRef<'_, f32>,
        mut input_gradient: MatMut<'_, f32>,
    ) {
        let size = group_size(input, out);
        let share = if pooling == Pooling::Average { 1.0 / size as f32 } else { 1.0 };
        let mut unclaimed = vec![0.0; out.cols()];
        dispatch!(self, _simd => for group in 0..out.rows() {
            unclaimed.copy_from_slice(out_gradient.row(group));
            for i in group * size..(group + 1) * size {
                let pairs = input_gradient.row_mut(i).iter_mut().zip(&mut unclaimed);
                if pooling == Pooling::Max {
                    for ((dx, dy), (x, y)) in pairs.zip(input.row(i).iter().zip(out.row(group))) {
                        let claimed = if x == y { *dy } else { 0.0 };
                        *dx += claimed;
                        *dy -= claimed;
                    }
                } else {
                    pairs.for_each(|(dx, dy)| *dx += *dy * share);
                }
            }
        })
    }
}
