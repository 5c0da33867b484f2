//! Aligned, recycled memory.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// A vector load that straddles two cache lines costs as much as two.
const ALIGNMENT: usize = 64;
/// The most that one thread keeps for reuse.
const POOL_BYTES: usize = 24 << 20;
/// Larger allocations are rare enough to leave to the allocator.
const LARGEST_POOLED: usize = 8 << 20;

/// Freed allocations, by the logarithm of their capacity. A training step asks for the same sizes as the
/// last one, and the system allocator would hand those pages back and fault them in again each time.
#[derive(Default)]
struct Pool {
    free: [Vec<Box<[u8]>>; LARGEST_POOLED.ilog2() as usize + 1],
    bytes: usize,
}

thread_local!(static POOL: RefCell<Pool> = RefCell::default());

/// A fixed-length array that starts on a cache line.
pub struct Buffer<T> {
    bytes: Box<[u8]>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros.
    pub fn zeroed(len: usize) -> Self {
        Self::recycled(len).map_or_else(
            || Self::fresh(len),
            |mut buffer| {
                bytemuck::fill_zeroes(&mut buffer);
                buffer
            },
        )
    }

    /// `len` arbitrary values, for a caller that overwrites them all.
    pub fn scratch(len: usize) -> Self {
        Self::recycled(len).unwrap_or_else(|| Self::fresh(len))
    }

    fn capacity(len: usize) -> usize {
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
        let bytes = bytes.expect("a buffer larger than the address space");
        if bytes <= LARGEST_POOLED { bytes.next_power_of_two() } else { bytes }
    }

    fn fresh(len: usize) -> Self {
        let mut bytes: Box<[u8]> = vec![0; Self::capacity(len) + ALIGNMENT].into();
        prefer_huge_pages(&mut bytes);
        Self { bytes, len, element: PhantomData }
    }

    fn recycled(len: usize) -> Option<Self> {
        let capacity = Some(Self::capacity(len)).filter(|&capacity| capacity <= LARGEST_POOLED)?;
        POOL.with_borrow_mut(|pool| {
            let bytes = pool.free[capacity.ilog2() as usize].pop()?;
            pool.bytes -= capacity;
            Some(Self { bytes, len, element: PhantomData })
        })
    }

    #[inline]
    fn span(&self) -> std::ops::Range<usize> {
        let start = self.bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        start..start + self.len * size_of::<T>()
    }
}

/// Asks Linux to back the whole 2 MB pages of `bytes` with huge ones. Faulting in small pages one at a time can
/// take a fifth of a job that fills large matrices.
fn prefer_huge_pages(bytes: &mut [u8]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        const MADV_HUGEPAGE: std::ffi::c_int = 14;
        unsafe extern "C" {
            fn madvise(
                address: *mut std::ffi::c_void,
                length: usize,
                advice: std::ffi::c_int,
            ) -> std::ffi::c_int;
        }
        let skipped = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        if let Some(pages) = bytes.get_mut(skipped..).filter(|pages| pages.len() >= HUGE_PAGE) {
            // SAFETY: the range is ours, and this advice changes no contents. If it is refused, nothing is lost.
            unsafe { madvise(pages.as_mut_ptr().cast(), pages.len() / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE) };
        }
    }
    let _ = bytes;
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        let capacity = self.bytes.len() - ALIGNMENT;
        // A thread that is ending has no pool any more, and the memory is simply freed.
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            if capacity <= LARGEST_POOLED && pool.bytes + capacity <= POOL_BYTES {
                pool.bytes += capacity;
                pool.free[capacity.ilog2() as usize].push(std::mem::take(&mut self.bytes));
            }
        });
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.span()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let span = self.span();
        bytemuck::cast_slice_mut(&mut self.bytes[span])
    }
}

impl<T: Pod> From<&[T]> for Buffer<T> {
    fn from(values: &[T]) -> Self {
        let mut buffer = Self::scratch(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl<T: Pod> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl<T: Pod + PartialEq> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
