//! Gathering the states of windows into the embeddings of proteins.

use std::ops::Range;

use protlens_kernels::Isa;

use super::model::{Place, Sink};
use super::windows::Window;
use crate::error::ensure;
use crate::tensor::{self, Tensor};
use crate::{Progress, Result};

/// One window of one protein.
pub(super) struct Piece {
    pub(super) protein: usize,
    pub(super) length: usize,
    pub(super) window: Window,
}

/// What is wanted of each protein.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) layers: &'a [usize],
    pub(super) width: usize,
    /// For a mean, whether it counts the start token and the end token. `None` keeps every residue.
    pub(super) pooled_ends: Option<(bool, bool)>,
}

impl Wanted<'_> {
    /// The tokens of the whole protein that this piece supplies, with 0 as the start token.
    fn tokens(&self, Piece { length, window, .. }: &Piece) -> Range<usize> {
        let (start, end) = self.pooled_ends.unwrap_or_default();
        let (before, after) = (start && window.kept.start == 0, end && window.kept.end == *length);
        window.kept.start + 1 - usize::from(before)..window.kept.end + 1 + usize::from(after)
    }
}

/// A protein under way, for one layer.
enum Partial {
    Sum(Vec<f64>),
    Rows(Tensor),
}

pub(super) struct Collector<'a, F> {
    pieces: &'a [Piece],
    wanted: Wanted<'a>,
    /// For each protein, one entry for each wanted layer from its first state until it is complete.
    partials: Vec<Vec<Partial>>,
    deliver: F,
    progress: &'a dyn Progress,
}

impl<'a, F> Collector<'a, F> {
    /// The model must finish the `pieces` of each protein in order.
    pub(super) fn new(
        pieces: &'a [Piece],
        wanted: Wanted<'a>,
        deliver: F,
        progress: &'a dyn Progress,
    ) -> Self {
        let proteins = pieces.last().map_or(0, |piece| piece.protein + 1);
        Self { pieces, wanted, partials: (0..proteins).map(|_| Vec::new()).collect(), deliver, progress }
    }
}

impl<F: FnMut(usize, Vec<Tensor>) -> Result<()>> Sink for Collector<'_, F> {
    fn state(&mut self, Place { sequence, layer, token, column }: Place, values: &[f32]) {
        let Some(slot) = self.wanted.layers.iter().position(|&wanted| wanted == layer) else { return };
        let piece = &self.pieces[sequence];
        let token = piece.window.read.start + token;
        if !self.wanted.tokens(piece).contains(&token) {
            return;
        }
        let (Wanted { layers, width, pooled_ends }, columns) = (self.wanted, column..column + values.len());
        let partials = &mut self.partials[piece.protein];
        partials.resize_with(layers.len(), || match pooled_ends {
            Some(_) => Partial::Sum(vec![0.0; width]),
            None => Partial::Rows(Tensor::scratch([piece.length, width])),
        });
        match &mut partials[slot] {
            Partial::Sum(sums) => {
                Isa::active().zip(&mut sums[columns], [values], |sum, [x]| *sum += f64::from(x))
            }
            Partial::Rows(rows) => rows.row_mut(token - 1)[columns].copy_from_slice(values),
        }
    }

    fn done(&mut self, sequence: usize) -> Result<()> {
        let Piece { protein, length, ref window } = self.pieces[sequence];
        if window.kept.end == length {
            let (start, end) = self.wanted.pooled_ends.unwrap_or_default();
            let count = (length + usize::from(start) + usize::from(end)) as f64;
            let finish = |partial| match partial {
                Partial::Sum(sums) => Tensor::from_fn([sums.len()], |i| (sums[i] / count) as f32),
                Partial::Rows(rows) => rows,
            };
            let layers: Vec<Tensor> =
                std::mem::take(&mut self.partials[protein]).into_iter().map(finish).collect();
            ensure!(
                layers.iter().all(|layer| tensor::dot(layer, layer).is_finite()),
                "the model gave NaN or infinity; its weights are damaged"
            );
            (self.deliver)(protein, layers)?;
        }
        self.progress.advance(window.kept.len() as u64)
    }
}
