//! What every language model takes and gives.

use crate::Result;
use crate::relevance::Leak;
use crate::tensor::Tensor;

/// A model's weights, read as they are needed and perhaps from several threads.
///
/// Names and layouts are those of the model's makers. A closure of the method's signature is one.
pub trait Weights: Sync {
    /// The tensor called `name`.
    ///
    /// # Errors
    /// If it is missing, unreadable, or not of this `shape`.
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor>;

    /// Whether there is a tensor called `name`. It is asked only of tensors that a model can do without.
    fn has(&self, _name: &str) -> bool {
        false
    }
}

impl<F: Fn(&str, &[usize]) -> Result<Tensor> + Sync> Weights for F {
    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self(name, shape)
    }
}

/// A loaded model. No state may depend on the other sequences of a call, or on the thread count.
pub(super) trait LanguageModel: Send + Sync {
    /// Runs every one of `sequences` through the loaded layers, and gives each layer's states to `sink`.
    fn run(&self, sequences: &[&[u8]], sink: &mut dyn Sink) -> Result<()>;

    /// Runs one sequence, and keeps what its reverse pass needs. A model that has no such pass returns `None`.
    fn trace<'a>(&'a self, residues: &[u8], sink: &mut dyn Sink) -> Result<Option<Reverse<'a>>> {
        self.run(&[residues], sink).map(|()| None)
    }
}

/// Adds the factors (relevance over value) of a layer's state at a token, counted as in [`Place`], to a row.
pub(super) type Seeds<'a> = &'a dyn Fn(usize, usize, &mut [f32]);

/// Carries seeds back to the input, and returns each token's relevance.
pub(super) type Reverse<'a> = Box<dyn FnOnce(Seeds<'_>, &mut Leak) -> Vec<f32> + Send + 'a>;

/// Where a state belongs.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) sequence: usize,
    /// Counted from 1.
    pub(super) layer: usize,
    /// 0 is the start token, 1 the first residue, and one past the last residue the end token.
    pub(super) token: usize,
    /// The first column, for a state that comes in parts.
    pub(super) column: usize,
}

pub(super) trait Sink {
    /// Takes one state. Within a layer and column, a sequence's tokens always come in the same order.
    fn state(&mut self, place: Place, values: &[f32]);

    /// All of this sequence's states have been given.
    fn done(&mut self, sequence: usize) -> Result<()>;
}

/// How a model numbers its tokens.
#[derive(Clone, Copy)]
pub(super) struct Vocabulary {
    /// The letters, in order; a space holds the place of a token that is not one.
    pub(super) letters: &'static [u8],
    pub(super) unknown: usize,
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Vocabulary {
    /// The token at `position` of `residues`, counted as in [`Place::token`].
    pub(super) fn token(&self, residues: &[u8], position: usize) -> usize {
        let Some(index) = position.checked_sub(1) else { return self.start };
        let Some(residue) = residues.get(index) else { return self.end };
        self.letters.iter().position(|letter| letter == residue).unwrap_or(self.unknown)
    }
}
