//! Seeded randomness that is the same on every platform.

use rand::{RngExt, SeedableRng};

/// The generator behind everything random.
pub type Random = rand_chacha::ChaCha8Rng;

/// The seed of a run that names none.
pub const DEFAULT_SEED: u64 = 0;

/// A generator that depends on `seed` alone.
pub fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

/// An independent generator, to hand to another thread.
pub(crate) fn fork(random: &mut Random) -> Random {
    seeded(random.random())
}
