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
    /// Whether the mean counts the start token and the end token.
    pub(super) pooled_ends: (bool, bool),
    /// Whether each residue's state is kept too.
    pub(super) per_residue: bool,
}

impl Wanted<'_> {
    /// The tokens of the whole protein that this piece supplies, with 0 as the start token.
    pub(super) fn tokens(&self, Piece { length, window, .. }: &Piece) -> Range<usize> {
        let (start, end) = self.pooled_ends;
        let (before, after) = (start && window.kept.start == 0, end && window.kept.end == *length);
        window.kept.start + 1 - usize::from(before)..window.kept.end + 1 + usize::from(after)
    }
}

/// One protein in each wanted layer.
pub(crate) struct Embedding {
    pub(crate) means: Vec<Tensor>,
    /// Empty unless they were asked for.
    pub(crate) residues: Vec<Tensor>,
}

/// A protein under way, for one layer.
struct Partial {
    sums: Vec<f64>,
    rows: Option<Tensor>,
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

impl<F: FnMut(usize, Embedding) -> Result<()>> Sink for Collector<'_, F> {
    fn state(&mut self, Place { sequence, layer, token, column }: Place, values: &[f32]) {
        let Some(slot) = self.wanted.layers.iter().position(|&wanted| wanted == layer) else { return };
        let piece = &self.pieces[sequence];
        let token = piece.window.read.start + token;
        if !self.wanted.tokens(piece).contains(&token) {
            return;
        }
        let (Wanted { layers, width, per_residue, .. }, columns) =
            (self.wanted, column..column + values.len());
        let partials = &mut self.partials[piece.protein];
        partials.resize_with(layers.len(), || Partial {
            sums: vec![0.0; width],
            rows: per_residue.then(|| Tensor::scratch([piece.length, width])),
        });
        let Partial { sums, rows } = &mut partials[slot];
        Isa::active().zip(&mut sums[columns.clone()], [values], |sum, [x]| *sum += f64::from(x));
        if let Some(rows) = rows.as_mut().filter(|_| (1..=piece.length).contains(&token)) {
            rows.row_mut(token - 1)[columns].copy_from_slice(values);
        }
    }

    fn done(&mut self, sequence: usize) -> Result<()> {
        let Piece { protein, length, ref window } = self.pieces[sequence];
        if window.kept.end == length {
            let ((start, end), partials) =
                (self.wanted.pooled_ends, std::mem::take(&mut self.partials[protein]));
            let count = (length + usize::from(start) + usize::from(end)) as f64;
            let means = Vec::from_iter(
                partials
                    .iter()
                    .map(|Partial { sums, .. }| Tensor::from_fn([sums.len()], |i| (sums[i] / count) as f32)),
            );
            ensure!(
                means.iter().all(|mean| tensor::is_finite(mean)),
                "the model gave NaN or infinity; its weights are damaged"
            );
            (self.deliver)(
                protein,
                Embedding {
                    means,
                    residues: partials.into_iter().filter_map(|partial| partial.rows).collect(),
                },
            )?;
        }
        self.progress.advance(window.kept.len() as u64)
    }
}
