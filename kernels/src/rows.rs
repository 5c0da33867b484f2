//! Arithmetic on rows, which are often too short for the compiler's own vector loops to start.

use crate::isa::{Isa, dispatch};
use crate::simd::{Simd, Vector, for_lanes};
use crate::view::MatRef;

impl Isa {
    /// `out += input·scales`, column by column. The rows of `out` and `input` fall into equal groups, one
    /// for each row of `scales`.
    pub fn add_scaled_columns(self, out: &mut [f32], input: &[f32], scales: MatRef<'_, f32>) {
        let (groups, cols) = (scales.rows(), scales.cols());
        assert!(
            out.len() == input.len() && out.len().is_multiple_of(groups * cols),
            "scales of another shape"
        );
        let group = out.len().checked_div(groups).unwrap_or(0).max(1);
        dispatch!(self, simd => for (i, (out, input)) in out.chunks_mut(group).zip(input.chunks(group)).enumerate() {
            for (out, input) in out.chunks_exact_mut(cols).zip(input.chunks_exact(cols)) {
                update(simd, out, [input, scales.row(i)], #[inline(always)] |out, [x, scale]| x.mul_add(scale, out));
            }
        })
    }

    /// Adds `row` to every row of `rows`.
    pub fn add_to_rows(self, rows: &mut [f32], row: &[f32]) {
        assert!(rows.len().is_multiple_of(row.len()), "rows of another width");
        dispatch!(self, simd => for out in rows.chunks_exact_mut(row.len().max(1)) {
            add(simd, out, row);
        })
    }

    /// Adds every row of `rows` to `sum`.
    pub fn add_rows(self, sum: &mut [f32], rows: MatRef<'_, f32>) {
        assert_eq!(sum.len(), rows.cols(), "a sum of rows of another width");
        dispatch!(self, simd => for i in 0..rows.rows() {
            add(simd, sum, rows.row(i));
        })
    }
}

/// `out = function(out, inputs)`, a vector at a time.
#[inline(always)]
pub(crate) fn update<S: Simd, const N: usize>(
    simd: S,
    out: &mut [f32],
    mut inputs: [&[f32]; N],
    function: impl Fn(S::F32, [S::F32; N]) -> S::F32,
) {
    for input in &mut inputs {
        *input = &input[..out.len()];
    }
    for_lanes!(lanes in out.len(), S::F32::LANES => {
        let mut vectors = [simd.splat(0.0); N];
        for (vector, input) in vectors.iter_mut().zip(inputs) {
            *vector = simd.load(&input[lanes.clone()]);
        }
        function(simd.load(&out[lanes.clone()]), vectors).store(&mut out[lanes])
    });
}

#[inline(always)]
pub(crate) fn add<S: Simd>(simd: S, out: &mut [f32], term: &[f32]) {
    update(
        simd,
        out,
        [term],
        #[inline(always)]
        |out, [term]| out + term,
    );
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let (b, mut sums) = (&b[..a.len()], simd.splat(0.0));
    for_lanes!(lanes in a.len(), S::F32::LANES => {
        sums = simd.load(&a[lanes.clone()]).mul_add(simd.load(&b[lanes]), sums)
    });
    sums.sum()
}
