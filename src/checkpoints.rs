//! Keeping a long job's work, so that it can go on after it was stopped.

use std::hash::{DefaultHasher, Hash, Hasher};

use protlens_kernels::Isa;

use crate::Result;
use crate::tensor::{NamedTensors, Tensor};

/// Tensors under keys. A key is a hash of everything that the work depends on.
pub trait Checkpoints: Sync {
    /// What is under `key`, if anything sound is.
    fn load(&self, key: u64) -> Option<NamedTensors>;

    /// [`Checkpoints::load`], for what [`Checkpoints::save`] holds.
    fn resume(&self, key: u64) -> Option<NamedTensors> {
        self.load(key)
    }

    /// Whether enough work has been done to repay a [`Checkpoints::save`].
    fn is_due(&self) -> bool;

    /// Holds unfinished work until the job is done.
    ///
    /// # Errors
    /// One stops the job.
    fn save(&self, key: u64, tensors: &[(String, &Tensor)]) -> Result<()>;

    /// Holds a small result that later jobs may want too.
    ///
    /// # Errors
    /// One stops the job.
    fn keep(&self, key: u64, tensors: &[(String, &Tensor)]) -> Result<()> {
        self.save(key, tensors)
    }
}

/// A hash of `work`, and of the code that does it. Another compiler may give another, which costs only time.
pub(crate) fn key(work: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), Isa::active().name(), work).hash(&mut hasher);
    hasher.finish()
}

/// The [`key`] of a tensor's values.
pub(crate) fn tensor_key(tensor: &Tensor) -> u64 {
    key((tensor.shape(), bytemuck::cast_slice::<f32, u8>(tensor)))
}
