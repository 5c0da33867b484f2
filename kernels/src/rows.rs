//! Arithmetic on rows, which are often too short for the compiler's own vector loops to start.

use crate::isa::{Isa, dispatch};
use crate::simd::{Simd, Vector, for_lanes};
use crate::view::MatRef;

impl Isa {
    /// `out = input·scales`, or `out += input·scales`, column by column. The rows of `out` and `input` fall
    /// into equal groups, one for each row of `scales`.
    pub fn scale_columns(self, out: &mut [f32], input: &[f32], scales: MatRef<'_, f32>, accumulate: bool) {
        let (groups, cols) = (scales.rows(), scales.cols());
        assert!(
            out.len() == input.len() && out.len().is_multiple_of(groups * cols),
            "scales of another shape"
        );
        let group = out.len().checked_div(groups).unwrap_or(0).max(1);
        dispatch!(self, simd => for (i, (out, input)) in out.chunks_mut(group).zip(input.chunks(group)).enumerate() {
            for_lanes!(lanes in cols, simd.lanes() => {
                let scale = simd.load(&scales.row(i)[lanes.clone()]);
                for (out, input) in out.chunks_exact_mut(cols).zip(input.chunks_exact(cols)) {
                    let (out, product) = (&mut out[lanes.clone()], simd.load(&input[lanes.clone()]) * scale);
                    if accumulate { simd.load(out) + product } else { product }.store(out);
                }
            });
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
        let whole = rows.rows() / 4 * 4;
        dispatch!(self, simd => {
            // Four at a time, because each pass waits for the last one's store.
            for i in (0..whole).step_by(4) {
                let four = [rows.row(i), rows.row(i + 1), rows.row(i + 2), rows.row(i + 3)];
                update(simd, sum, four, #[inline(always)] |sum, [a, b, c, d]| sum + ((a + b) + (c + d)));
            }
            for i in whole..rows.rows() {
                add(simd, sum, rows.row(i));
            }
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

/// Folds the vectors of `values` in four independent chains, which hides each step's latency.
/// Lanes past the end are zero.
#[inline(always)]
pub(crate) fn fold<S: Simd, A: Copy>(
    simd: S,
    values: &[f32],
    start: A,
    step: impl Fn(A, S::F32) -> A,
) -> [A; 4] {
    let (lanes, mut chains) = (S::F32::LANES, [start; 4]);
    let groups = values.chunks_exact(4 * lanes);
    let rest = groups.remainder();
    for group in groups {
        for (i, chain) in chains.iter_mut().enumerate() {
            *chain = step(*chain, simd.load(&group[i * lanes..][..lanes]));
        }
    }
    for_lanes!(span in rest.len(), lanes => chains[0] = step(chains[0], simd.load(&rest[span])));
    chains
}

/// The sum of every lane of a [`fold`]'s chains.
#[inline(always)]
pub(crate) fn total<V: Vector>([a, b, c, d]: [V; 4]) -> V::Scalar {
    ((a + b) + (c + d)).sum()
}
