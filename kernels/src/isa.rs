//! Run-time choice of the instruction set.

use std::fmt;
use std::sync::LazyLock;

#[cfg(target_arch = "aarch64")]
use crate::simd::Neon;
#[cfg(target_arch = "x86_64")]
use crate::simd::{Avx2, Avx512};

/// An instruction set that this processor has. Only detection makes one, so its kernels are safe to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(pub(crate) Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Portable,
}

/// Compiles `$body` once for each instruction set, with `$simd` bound to its token, and runs the one for
/// `$isa`. Whatever the body calls must be `#[inline(always)]`, or it is built without the instructions.
macro_rules! dispatch {
    ($isa:expr, $simd:ident => $body:expr) => {
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Level::Avx512($simd) => $crate::isa::dispatch!(@enter $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Level::Avx2($simd) => $crate::isa::dispatch!(@enter $simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::isa::Level::Neon($simd) => $crate::isa::dispatch!(@enter $simd => $body),
            $crate::isa::Level::Portable => {
                let $simd = $crate::simd::Portable;
                $crate::isa::dispatch!(@enter $simd => $body)
            }
        }
    };
    (@enter $simd:ident => $body:expr) => {
        $crate::simd::Simd::enter($simd, #[inline(always)] || $body)
    };
}
pub(crate) use dispatch;

impl Isa {
    /// Every instruction set that this processor has, fastest first. The last is always `portable`.
    pub fn available() -> Vec<Self> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            levels.extend(Avx512::detect().map(Level::Avx512));
            levels.extend(Avx2::detect().map(Level::Avx2));
        }
        #[cfg(target_arch = "aarch64")]
        levels.extend(Neon::detect().map(Level::Neon));
        levels.push(Level::Portable);
        levels.into_iter().map(Self).collect()
    }

    /// The instruction set that `PROTLENS_ISA` names, or the fastest one if it is unset or empty.
    ///
    /// # Errors
    /// A message for the user, if the variable names nothing that this processor has.
    pub fn from_env() -> Result<Self, String> {
        let available = Self::available();
        let Some(wanted) = std::env::var_os("PROTLENS_ISA").filter(|name| !name.is_empty()) else {
            return Ok(available[0]);
        };
        available.iter().copied().find(|isa| wanted.eq_ignore_ascii_case(isa.name())).ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|isa| isa.name()).collect();
            format!("PROTLENS_ISA is {wanted:?}, but this processor offers {}", names.join(", "))
        })
    }

    /// [`Isa::from_env`], read once.
    ///
    /// # Panics
    /// If that fails. A program that wants to report the error calls it first.
    pub fn active() -> Self {
        static ACTIVE: LazyLock<Isa> = LazyLock::new(|| Isa::from_env().unwrap_or_else(|e| panic!("{e}")));
        *ACTIVE
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            Level::Portable => "portable",
        }
    }

    /// Calls `update(&mut out[i], inputs[..][i])` for every `i`, in a loop that the compiler vectorises for
    /// this instruction set. It suits arithmetic too simple to need a kernel of its own.
    #[inline]
    pub fn zip<T: Copy, U: Copy, const N: usize>(
        self,
        out: &mut [T],
        inputs: [&[U]; N],
        update: impl Fn(&mut T, [U; N]),
    ) {
        assert!(inputs.iter().all(|input| input.len() == out.len()), "zip over slices of unequal length");
        const GROUP: usize = 16;
        let (groups, rest) = out.as_chunks_mut::<GROUP>();
        let inputs = inputs.map(<[U]>::as_chunks::<GROUP>);
        dispatch!(self, _simd => for (g, group) in groups.iter_mut().enumerate() {
            // Copies cannot alias and are always written, so even a conditional update becomes a select.
            let (mut values, arguments) = (*group, inputs.map(|input| input.0[g]));
            for (i, value) in values.iter_mut().enumerate() {
                update(value, std::array::from_fn(|n| arguments[n][i]));
            }
            *group = values;
        });
        for (i, value) in rest.iter_mut().enumerate() {
            update(value, inputs.map(|input| input.1[i]));
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
