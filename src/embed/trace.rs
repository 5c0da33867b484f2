//! Carrying relevance from an embedding back to the residues that the model read.

use protlens_kernels::Isa;

use super::collect::{Collector, Embedding, Piece};
use super::embedder::{Embedder, check_length};
use super::model::{Place, Reverse, Sink};
use super::windows;
use crate::error::ensure;
use crate::relevance::Leak;
use crate::tensor::{self, Precision, Tensor};
use crate::{Result, Silent};

/// One protein's embedding, and the way back from it.
pub struct Trace<'a> {
    /// For each layer, `[width]`.
    pub means: Vec<Tensor>,
    /// For each layer, `[residues, width]`.
    pub residues: Vec<Tensor>,
    embedder: &'a Embedder,
    sequence: &'a [u8],
    pieces: Vec<Piece>,
    /// Kept for a protein of one window. A longer one's windows are run again in turn, so that memory is bounded.
    reverse: Option<Reverse<'a>>,
}

struct Unwanted;

impl Sink for Unwanted {
    fn state(&mut self, _: Place, _: &[f32]) {}

    fn done(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
}

impl Embedder {
    /// Embeds `residues`, and prepares to carry relevance back to them.
    ///
    /// # Errors
    /// If there are none or too many, if this embedder is not in `f32`, or if its weights are damaged.
    pub fn trace<'a>(&'a self, residues: &'a [u8]) -> Result<Trace<'a>> {
        ensure!(self.settings().precision == Precision::F32, "relevance needs an embedder that works in f32");
        ensure!(!residues.is_empty(), "an empty sequence has no relevance");
        check_length(residues)?;
        let windows = windows::cover(residues.len(), self.window().unwrap_or(usize::MAX));
        let pieces =
            Vec::from_iter(windows.map(|window| Piece { protein: 0, length: residues.len(), window }));
        let mut found = Embedding { means: Vec::new(), residues: Vec::new() };
        let deliver = |_, embedding| {
            found = embedding;
            Ok(())
        };
        let mut sink = Collector::new(&pieces, self.wanted(true), deliver, &Silent);
        let reverse = match &Vec::from_iter(pieces.iter().map(|piece| &residues[piece.window.read.clone()]))[..]
        {
            [whole] => self.model.trace(whole, &mut sink)?,
            windows => self.model.run(windows, &mut sink).map(|()| None)?,
        };
        Ok(Trace {
            means: found.means,
            residues: found.residues,
            embedder: self,
            sequence: residues,
            pieces,
            reverse,
        })
    }
}

impl Trace<'_> {
    /// Each residue's share of `Σ factors·embedding`. For each layer, `factors` has the shape of its mean or that of
    /// its residues. What goes to the start and the end token counts as bias.
    ///
    /// # Errors
    /// As for [`Embedder::trace`].
    pub fn propagate(mut self, factors: &[Tensor], leak: &mut Leak) -> Result<Vec<f32>> {
        let (wanted, length) = (self.embedder.wanted(true), self.sequence.len());
        let pooled: usize = self.pieces.iter().map(|piece| wanted.tokens(piece).len()).sum();
        let seed = |slot: usize, token: usize, row: &mut [f32]| match factors[slot].shape().len() {
            1 => Isa::active().zip(row, [&factors[slot]], |sum, [factor]| *sum += factor / pooled as f32),
            _ if (1..=length).contains(&token) => tensor::add(row, factors[slot].row(token - 1)),
            _ => {}
        };
        let mut relevance = vec![0.0; length];
        if !self.embedder.has_reverse_pass() {
            for (slot, states) in self.residues.iter().enumerate() {
                for (i, share) in relevance.iter_mut().enumerate() {
                    let mut row = vec![0.0; wanted.width];
                    seed(slot, i + 1, &mut row);
                    *share += tensor::dot(&row, states.row(i)) as f32;
                }
            }
            return Ok(relevance);
        }
        for piece in &self.pieces {
            let (read, tokens) = (piece.window.read.clone(), wanted.tokens(piece));
            let reverse = match self.reverse.take() {
                None => self.embedder.model.trace(&self.sequence[read.clone()], &mut Unwanted)?,
                kept => kept,
            };
            let seeds = |layer: usize, token: usize, row: &mut [f32]| {
                let slot = wanted.layers.iter().position(|&own| own == layer);
                slot.filter(|_| tokens.contains(&(read.start + token)))
                    .into_iter()
                    .for_each(|slot| seed(slot, read.start + token, row));
            };
            let shares = reverse.expect("this model has a reverse pass")(&seeds, leak);
            tensor::add(&mut relevance[read.clone()], &shares[1..=read.len()]);
            leak.bias +=
                [&shares[..1], &shares[read.len() + 1..]].concat().into_iter().map(f64::from).sum::<f64>();
        }
        Ok(relevance)
    }
}
