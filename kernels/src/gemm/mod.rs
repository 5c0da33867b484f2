//! Matrix products: `C = epilogue(A·B)`.
//!
//! `split` shares `C` among threads, `block` cuts one thread's share to fit the caches, and `tile` keeps a
//! few rows of it in registers. Each element is summed in blocks whose bounds depend on the inner dimension
//! alone, so neither the threads nor the other rows and columns can change it.

mod ahead;
mod block;
mod changing;
mod epilogue;
mod integer;
mod narrow;
mod operand;
mod pack;
mod portable;
mod round;
mod split;
pub(crate) mod tile;

pub use epilogue::Epilogue;
pub use integer::PackedI16;
pub(crate) use integer::Pair;
pub(crate) use operand::Lhs;
pub use operand::Rhs;
pub use pack::Packed;

use crate::isa::{Isa, dispatch};
use crate::simd::{Real, Simd};
use crate::view::{MatMut, MatRef};

impl Isa {
    /// `c = epilogue(a·b)`, on rayon's threads when it is large enough to gain from them.
    /// Either operand may be transposed, and `b` may be [`Packed`].
    pub fn gemm<'a, T: Real>(
        self,
        a: MatRef<'_, T>,
        b: impl Into<Rhs<'a, T>>,
        c: MatMut<'_, T>,
        epilogue: Epilogue<'_, T>,
    ) {
        let product = Product::new(a.into(), b.into(), c, epilogue);
        split::run(product, self.panel_width::<T>(), &|part| T::multiply(self, part));
    }

    /// [`Isa::gemm`] on the calling thread, for callers that are already parallel.
    pub fn gemm_serial<'a, T: Real>(
        self,
        a: MatRef<'_, T>,
        b: impl Into<Rhs<'a, T>>,
        c: MatMut<'_, T>,
        epilogue: Epilogue<'_, T>,
    ) {
        T::multiply(self, Product::new(a.into(), b.into(), c, epilogue));
    }

    /// The steps in which a product's columns can be shared among threads, if they can be.
    fn panel_width<T: Real>(self) -> Option<usize> {
        dispatch!(self, simd => tile::float_width::<_, T>(simd))
    }
}

/// The operands of one product, with their shapes checked. `E` is their element type and `T` the result's.
#[allow(unreachable_pub)] // Named by `Multiply`.
pub struct Product<'a, E, T = E> {
    a: Lhs<'a, E>,
    b: Rhs<'a, E>,
    c: MatMut<'a, T>,
    epilogue: Epilogue<'a, T>,
    /// What the caller will want next.
    ahead: ahead::Ahead,
}

impl<'a, E: Copy, T: Real> Product<'a, E, T> {
    pub(crate) fn new(a: Lhs<'a, E>, b: Rhs<'a, E>, c: MatMut<'a, T>, epilogue: Epilogue<'a, T>) -> Self {
        let shapes = [(a.rows(), a.depth()), (b.depth(), b.cols()), (c.rows(), c.cols())];
        assert!(
            a.depth() == b.depth() && (a.rows(), b.cols()) == shapes[2],
            "a product of mismatched shapes: {shapes:?}"
        );
        epilogue.check(c.rows(), c.cols());
        Self { a, b, c, epilogue, ahead: Default::default() }
    }
}

/// Compiles each type's products here, once, and not in every crate that calls them.
#[allow(unreachable_pub)] // A bound of `Real`.
pub trait Multiply: Sized {
    const PORTABLE: portable::Gemm<Self>;
    fn multiply(isa: Isa, product: Product<'_, Self>);
}

impl Multiply for f32 {
    const PORTABLE: portable::Gemm<Self> = matrixmultiply::sgemm;

    fn multiply(isa: Isa, product: Product<'_, Self>) {
        dispatch!(isa, simd => multiply(simd, product))
    }
}

impl Multiply for f64 {
    const PORTABLE: portable::Gemm<Self> = matrixmultiply::dgemm;

    fn multiply(isa: Isa, product: Product<'_, Self>) {
        dispatch!(isa, simd => multiply(simd, product))
    }
}

#[inline(always)]
fn multiply<S: Simd, T: Real>(simd: S, product: Product<'_, T>) {
    if S::TILED { block::run(simd, product) } else { portable::run(product) }
}
