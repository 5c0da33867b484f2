//! Rotary position embedding.

use crate::buffer::Buffer;
use crate::isa::{Isa, dispatch};
use crate::simd::{Simd, Vector};

impl Isa {
    /// In each head of `row`, whose width is twice that of `cos` and `sin`, turns the halves `(a, b)` into
    /// `(a·cos - b·sin, b·cos + a·sin)`.
    pub fn rotate(self, row: &mut [f32], cos: &[f32], sin: &[f32]) {
        let half = cos.len();
        assert!(sin.len() == half && row.len().is_multiple_of(2 * half), "angles for another head width");
        // A load waits for any masked store whose vector overlaps it, so the loads come from a copy.
        let source = Buffer::from(&*row);
        dispatch!(self, simd => for start in (0..half).step_by(simd.lanes()) {
            let span = start..half.min(start + simd.lanes());
            let (cos, sin) = (simd.load(&cos[span.clone()]), simd.load(&sin[span.clone()]));
            for (head, source) in row.chunks_exact_mut(2 * half).zip(source.chunks_exact(2 * half)) {
                let (a, b) = (simd.load(&source[span.clone()]), simd.load(&source[half..][span.clone()]));
                (a * cos - b * sin).store(&mut head[span.clone()]);
                (b * cos + a * sin).store(&mut head[half..][span.clone()]);
            }
        })
    }
}
