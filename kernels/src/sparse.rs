//! Products of which only a few entries count, over a band of columns narrow enough to stay in the cache.

use crate::isa::{Isa, dispatch};
use crate::simd::{Simd, Vector};
use crate::view::MatRef;

/// The columns of a band.
pub const BAND: usize = 64;
/// Rows are far apart, so each is fetched this many ahead.
const AHEAD: usize = 4;

/// Some entries of a matrix, row by row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    /// The number of entries up to the end of each row.
    pub ends: Vec<usize>,
    /// The column of each entry.
    pub columns: Vec<u32>,
}

impl Pattern {
    /// Calls `visit` with each entry's number, its column, and its row of `x`, padded with zeros.
    #[inline(always)]
    fn for_each<S: Simd>(&self, simd: S, x: MatRef<'_, f32>, mut visit: impl FnMut(usize, usize, &[S::F32])) {
        assert!(x.rows() == self.ends.len() && x.cols() <= BAND, "a band of another shape");
        let (lanes, mut start) = (simd.lanes(), 0);
        for (i, &end) in self.ends.iter().enumerate() {
            x.row((i + AHEAD).min(x.rows() - 1)).iter().step_by(16).for_each(|value| simd.prefetch(value));
            let (row, mut vectors) = (x.row(i), [simd.splat(0.0); BAND / 4]);
            for (j, vector) in vectors[..BAND / lanes].iter_mut().enumerate() {
                *vector = simd.load(if row.len() == BAND {
                    &row[j * lanes..][..lanes]
                } else {
                    &row[row.len().min(j * lanes)..]
                });
            }
            for (entry, &column) in (start..).zip(&self.columns[start..end]) {
                visit(entry, column as usize, &vectors[..BAND / lanes]);
            }
            start = end;
        }
    }
}

impl Isa {
    /// Adds `xᵢ·bandⱼ` to the sum of each entry `(i, j)` of `pattern`. `band` has rows of [`BAND`] values.
    pub fn add_sampled_products(self, pattern: &Pattern, x: MatRef<'_, f32>, band: &[f32], sums: &mut [f32]) {
        let (band, _) = band.as_chunks::<BAND>();
        dispatch!(self, simd => pattern.for_each(simd, x, #[inline(always)] |entry, column, x| {
            let mut parts = [simd.splat(0.0); 2];
            for (j, (x, values)) in x.iter().zip(band[column].chunks_exact(simd.lanes())).enumerate() {
                parts[j % 2] = x.mul_add(simd.load(values), parts[j % 2]);
            }
            sums[entry] += (parts[0] + parts[1]).sum();
        }))
    }

    /// Adds `value·xᵢ` to `bandⱼ` for each entry `(i, j)` of `pattern`.
    pub fn add_sparse_product(self, pattern: &Pattern, values: &[f32], x: MatRef<'_, f32>, band: &mut [f32]) {
        let (band, _) = band.as_chunks_mut::<BAND>();
        dispatch!(self, simd => pattern.for_each(simd, x, #[inline(always)] |entry, column, x| {
            let value = simd.splat(values[entry]);
            for (x, sums) in x.iter().zip(band[column].chunks_exact_mut(simd.lanes())) {
                x.mul_add(value, simd.load(sums)).store(sums);
            }
        }))
    }
}
