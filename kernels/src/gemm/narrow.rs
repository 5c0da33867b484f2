//! Products with so few columns that they would leave most of a tile empty, such as the logits of two classes.
//! Their vectors run along the left operand, which is read once, in the order that it lies in memory.

use rayon::prelude::*;

use super::Epilogue;
use crate::isa::{Isa, dispatch};
use crate::rows::{dot, update};
use crate::simd::{Simd, Vector};
use crate::view::{MatMut, MatRef};

/// Values of the left operand in one task.
const TASK: usize = 1 << 18;

impl Isa {
    /// [`Isa::gemm`] for a `b` of a few columns. It sums in another order, which does not depend on the threads.
    pub fn gemm_narrow(
        self,
        a: MatRef<'_, f32>,
        b: MatRef<'_, f32>,
        c: MatMut<'_, f32>,
        epilogue: Epilogue<'_, f32>,
    ) {
        let (rows, depth, width) = (a.rows(), b.rows(), b.cols());
        assert_eq!(a.cols(), depth, "a product of mismatched shapes");
        if rows * depth * width == 0 {
            return self.gemm(a, b, c, epilogue);
        }
        let (mut columns, mut sums) = (vec![0.0; width * depth], vec![0.0; rows * width]);
        MatMut::new(&mut columns, width, depth).copy_from(b.t());
        let columns = MatRef::new(&columns, width, depth);
        let sums = if a.has_contiguous_rows() {
            let step = TASK.div_ceil(depth);
            let tasks = sums.par_chunks_mut(step * width).enumerate();
            tasks.for_each(|(i, sums)| self.dots(a.block(i * step.., ..), columns, sums));
            MatRef::new(&sums, rows, width)
        } else {
            let step = TASK.div_ceil(rows).max(64);
            let part = |first: usize| {
                let depths = first..depth.min(first + step);
                self.weighted_sums(a.t().block(depths.clone(), ..), columns.block(.., depths))
            };
            for part in (0..depth).into_par_iter().step_by(step).map(part).collect::<Vec<_>>() {
                self.zip(&mut sums, [&part], |sum, [term]| *sum += term);
            }
            MatRef::new(&sums, width, rows).t()
        };
        // This changes no sum, and applies the epilogue.
        let identity = Vec::from_iter((0..width * width).map(|i| f32::from(i % (width + 1) == 0)));
        self.gemm_serial(sums, MatRef::new(&identity, width, width), c, epilogue);
    }

    /// Fills `out` with the first rows of `a·bᵀ`.
    fn dots(self, a: MatRef<'_, f32>, b: MatRef<'_, f32>, out: &mut [f32]) {
        dispatch!(self, simd => for (i, out) in out.chunks_mut(b.rows()).enumerate() {
            for (j, out) in out.iter_mut().enumerate() {
                *out = dot(simd, a.row(i), b.row(j));
            }
        })
    }

    /// `weights·x`.
    fn weighted_sums(self, x: MatRef<'_, f32>, weights: MatRef<'_, f32>) -> Vec<f32> {
        let mut sums = vec![0.0; weights.rows() * x.cols()];
        dispatch!(self, simd => for first in (0..x.rows()).step_by(4) {
            // Past the end, the last row comes again with no weight.
            let rows = [0, 1, 2, 3].map(|k| x.row((first + k).min(x.rows() - 1)));
            for (j, sums) in sums.chunks_mut(x.cols()).enumerate() {
                let w = [0, 1, 2, 3].map(|k| weights.row(j).get(first + k).copied().unwrap_or(0.0));
                let w = [simd.splat(w[0]), simd.splat(w[1]), simd.splat(w[2]), simd.splat(w[3])];
                update(simd, sums, rows, #[inline(always)] |sum, [a, b, c, d]| {
                    d.mul_add(w[3], c.mul_add(w[2], b.mul_add(w[1], a.mul_add(w[0], sum))))
                });
            }
        });
        sums
    }
}
