//! The language model that an accurate model reads N-termini with.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use protlens_kernels::Isa;

use crate::embed::Embedder;
use crate::protein::Sequence;
use crate::tensor::Tensor;
use crate::{Progress, Result};

/// Which language model, and which of its layers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct Identity {
    /// The name or the path that it is found by.
    pub location: String,
    /// The hash of its weights.
    pub hash: String,
    /// The layers, counted from 1.
    pub layers: Vec<usize>,
    /// The width of each.
    pub width: usize,
}

/// The layers' states at each residue, side by side. Each keeps the upper half of its bits.
#[derive(Clone)]
pub(super) struct States(Arc<[u16]>);

impl States {
    fn new(layers: Vec<Tensor>) -> Self {
        Self(Tensor::side_by_side(layers).iter().map(|x| ((x.to_bits() + 0x8000) >> 16) as u16).collect())
    }

    pub(super) fn to_tensor(&self, width: usize) -> Tensor {
        let mut states = Tensor::scratch([self.0.len() / width, width]);
        Isa::active().zip(&mut states, [&self.0[..]], |x, [half]| *x = f32::from_bits(u32::from(half) << 16));
        states
    }
}

type Memory = Mutex<HashMap<Vec<u8>, States>>;

/// A loaded language model. Its clones share it.
#[derive(Clone)]
pub struct Language {
    pub(super) embedder: Arc<Embedder>,
    pub(super) identity: Identity,
    /// The same model in `f32`, which relevance needs.
    pub(super) exact: Option<Arc<Embedder>>,
    memory: Option<Arc<Memory>>,
}

impl Language {
    /// A model that is trained with it records `location` and `hash`, and refuses any other hash.
    pub fn new(embedder: Embedder, location: String, hash: String) -> Self {
        let identity = Identity { location, hash, layers: embedder.layers().into(), width: embedder.width() };
        Self { embedder: embedder.into(), identity, exact: None, memory: None }
    }

    /// Lets it explain calls too, given the same layers of the same model in `f32`.
    pub fn with_exact(self, exact: Embedder) -> Self {
        Self { exact: Some(exact.into()), ..self }
    }

    /// One that keeps every state that it computes, since training comes back to them.
    pub(super) fn remembering(&self) -> Self {
        Self { memory: Some(self.memory.clone().unwrap_or_default()), ..self.clone() }
    }

    /// The states of each of `termini`. `progress` counts the residues that have to be computed.
    pub(super) fn read(&self, termini: &[&[u8]], progress: &dyn Progress) -> Result<Vec<States>> {
        let memory = self.memory.clone().unwrap_or_default();
        let lock = || memory.lock().expect("no holder panics");
        let mut new = termini.to_vec();
        new.retain(|&terminus| !lock().contains_key(terminus));
        new.sort_unstable();
        new.dedup();
        let sequences = Vec::from_iter(new.iter().map(|&residues| Sequence::from_residues(residues)));
        progress.start("embedding N-termini", new.iter().map(|residues| residues.len() as u64).sum());
        self.embedder.run(&Vec::from_iter(&sequences), true, progress, |i, embedding| {
            lock().insert(new[i].into(), States::new(embedding.residues));
            Ok(())
        })?;
        Ok(termini.iter().map(|&terminus| lock()[terminus].clone()).collect())
    }
}
