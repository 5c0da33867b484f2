//! The SIMD kernels under protlens, and all of its `unsafe` code. Slices in, slices out.
//!
//! Every kernel is a method of [`Isa`], a token that only feature detection can make:
//!
//! ```
//! use protlens_kernels::{Epilogue, Isa, MatMut, MatRef};
//!
//! let (a, b, mut c) = ([1.0, 2.0, 3.0, 4.0], [1.0, 1.0], [0.0_f32; 2]);
//! let (a, b) = (MatRef::new(&a, 2, 2), MatRef::new(&b, 2, 1));
//! Isa::active().gemm(a, b, MatMut::new(&mut c, 2, 1), Epilogue::store());
//! assert_eq!(c, [3.0, 7.0]);
//! ```
//!
//! On one instruction set, no result depends on the number of threads, and outside training no row of a result
//! depends on the other rows. A kernel panics when its operands' shapes disagree.

mod activation;
mod attention;
mod buffer;
mod conv;
mod gemm;
mod isa;
mod lookup;
mod lstm;
mod math;
mod norm;
mod pool;
mod reduce;
mod rotary;
mod rows;
mod scalar_attention;
mod simd;
mod softmax;
mod sparse;
mod symmetric;
mod update;
mod view;

pub use activation::Activation;
pub use buffer::Buffer;
pub use conv::Conv;
pub use gemm::{Epilogue, Packed, PackedI16, Rhs};
pub use isa::Isa;
pub use lookup::Lookup;
pub use lstm::Gates;
pub use pool::Pooling;
pub use simd::Real;
pub use sparse::{BAND, Pattern};
pub use symmetric::{STRIP_BYTES, Sweep};
pub use update::{Memory, Update};
pub use view::{MatMut, MatRef};
