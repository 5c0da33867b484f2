//! What the floating-point vectors of every instruction set share: everything but the names of their instructions.

/// Defines a vector type over one register type.
macro_rules! vector {
    ($name:ident($register:ty): [$scalar:ty; $lanes:literal] for $token:ty {
        splat: $splat:ident, load: $load:ident, store: $store:ident,
        add: $add:ident, sub: $sub:ident, mul: $mul:ident, div: $div:ident,
        mul_add: $mul_add:expr, max: $max:expr, min: $min:expr,
        load_first: |$from:ident| $load_first:expr, store_first: |$to:ident, $value:ident| $store_first:expr,
    }) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        vector!(@operator $name: Add add $add, Sub sub $sub, Mul mul $mul, Div div $div);

        impl Vector for $name {
            type Scalar = $scalar;
            type Token = $token;
            const LANES: usize = $lanes;

            #[inline(always)]
            fn splat(_: $token, value: $scalar) -> Self {
                // SAFETY: the token proves that the instruction exists.
                Self(unsafe { $splat(value) })
            }

            #[inline(always)]
            fn load(_: $token, $from: &[$scalar]) -> Self {
                // SAFETY: the token proves that the instructions exist, and neither reads past the slice.
                Self(unsafe {
                    if $from.len() >= $lanes { $load($from.as_ptr()) } else { $load_first }
                })
            }

            #[inline(always)]
            fn store(self, $to: &mut [$scalar]) {
                let $value = self.0;
                // SAFETY: `self` proves that the instructions exist, and neither writes past the slice.
                unsafe { if $to.len() >= $lanes { $store($to.as_mut_ptr(), $value) } else { $store_first } }
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, term: Self) -> Self {
                // SAFETY: `self` proves that the instruction exists.
                Self(unsafe { ($mul_add)(self.0, factor.0, term.0) })
            }

            vector!(@method max $max);
            vector!(@method min $min);
        }
    };
    (@operator $name:ident: $($operator:ident $method:ident $instruction:ident),*) => {$(
        impl std::ops::$operator for $name {
            type Output = Self;
            vector!(@method $method $instruction);
        }
    )*};
    (@method $method:ident $instruction:expr) => {
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            // SAFETY: `self` proves that the instruction exists.
            Self(unsafe { ($instruction)(self.0, other.0) })
        }
    };
}
pub(super) use vector;
