//! The integer vector of AVX2 and of AVX-512, which differ only in the names of their instructions.

/// Defines the integer vector that goes with a vector of `f32`.
macro_rules! integer_vector {
    ($name:ident($register:ty) beside $floats:ident for $token:ty {
        splat: $splat:ident, to_f32: $to_f32:ident, add: $add:ident, pair_products: $pair_products:ident,
        round: $round:ident, as_floats: $as_floats:ident, pair: |$low:ident, $high:ident| $pair:expr,
        fused: $fused:literal in $class:ident with $feature:literal,
    }) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        impl VectorI32<$token> for $name {
            #[inline(always)]
            fn splat(_: $token, value: i32) -> Self {
                // SAFETY: the token proves that the instruction exists.
                Self(unsafe { $splat(value) })
            }

            #[inline(always)]
            fn load(_: $token, values: &[i32]) -> Self {
                Self(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..$floats::LANES])))
            }

            #[inline(always)]
            fn to_f32(self) -> $floats {
                // SAFETY: `self` proves that the instruction exists.
                $floats(unsafe { $to_f32(self.0) })
            }

            #[inline(always)]
            fn from_pairs(low: $floats, high: $floats) -> Self {
                // SAFETY: the arguments prove that the instructions exist.
                Self(unsafe {
                    let ($low, $high) = ($round(low.0), $round(high.0));
                    $pair
                })
            }

            #[inline(always)]
            fn store(self, values: &mut [i32]) {
                // SAFETY: `self` proves that the instruction exists.
                $floats(unsafe { $as_floats(self.0) }).store(bytemuck::cast_slice_mut(values));
            }

            #[inline(always)]
            fn add_pair_products(self, a: Self, b: Self) -> Self {
                // SAFETY: `self` proves that the instructions exist.
                Self(unsafe { $add(self.0, $pair_products(a.0, b.0)) })
            }

            #[inline(always)]
            unsafe fn add_pair_products_fused(self, a: Self, b: Self) -> Self {
                // Assembly, because the intrinsic would need every kernel compiled once more with VNNI.
                #[inline]
                #[target_feature(enable = $feature)]
                unsafe fn fused(mut sum: $register, a: $register, b: $register) -> $register {
                    // SAFETY: the caller vouches for the instruction, which touches only these registers.
                    unsafe {
                        std::arch::asm!(
                            $fused, inout($class) sum, in($class) a, in($class) b,
                            options(pure, nomem, nostack, preserves_flags),
                        );
                    }
                    sum
                }
                // SAFETY: `self` proves the registers, and the caller the instruction.
                Self(unsafe { fused(self.0, a.0, b.0) })
            }
        }
    };
}
pub(super) use integer_vector;
