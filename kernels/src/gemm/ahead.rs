//! Fetching the next block of memory a little at a time, while this one is multiplied.

use crate::simd::Simd;
use crate::view::MatRef;

const LINE: usize = 64;
/// A tile that asks for more cache lines than this stalls on them.
const MOST_LINES: usize = 96;

/// Equally long runs of bytes, in up to three arrays of one layout. They are only ever prefetched, so they need
/// not stay valid.
#[derive(Clone, Copy, Default)]
pub(super) struct Ahead {
    starts: [usize; 3],
    arrays: usize,
    runs: usize,
    run_bytes: usize,
    stride_bytes: usize,
    /// Bytes of the first run that were asked for.
    done: usize,
}

impl Ahead {
    pub(super) fn of<T: Copy>(matrices: &[MatRef<'_, T>]) -> Self {
        let first = if matrices[0].has_contiguous_rows() { matrices[0] } else { matrices[0].t() };
        Self {
            starts: std::array::from_fn(|i| {
                matrices.get(i).map_or(0, |matrix| matrix.ptr.expose_provenance())
            }),
            arrays: matrices.len(),
            runs: first.rows(),
            run_bytes: first.cols() * size_of::<T>(),
            stride_bytes: first.row_stride * size_of::<T>(),
            done: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.runs * self.run_bytes == 0
    }

    /// The lines of each array that each of `tiles` should ask for.
    pub(super) fn share(&self, tiles: usize) -> usize {
        (self.runs * self.run_bytes.div_ceil(LINE)).div_ceil(tiles.max(1)).min(MOST_LINES)
    }

    #[inline(always)]
    pub(super) fn fetch<S: Simd>(&mut self, simd: S, lines: usize) {
        for _ in 0..lines {
            if self.runs == 0 {
                return;
            }
            for start in &self.starts[..self.arrays] {
                simd.prefetch(std::ptr::with_exposed_provenance::<u8>(start + self.done));
            }
            self.done += LINE;
            if self.done >= self.run_bytes {
                (self.done, self.runs) = (0, self.runs - 1);
                self.starts = self.starts.map(|start| start + self.stride_bytes);
            }
        }
    }
}
