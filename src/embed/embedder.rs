//! Sequences in, embeddings out.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::str::FromStr;

use super::architecture::Architecture;
use super::collect::{Collector, Embedding, Piece, Wanted};
use super::model::{LanguageModel, Weights};
use super::windows;
use crate::error::ensure;
use crate::protein::{Protein, Sequence};
use crate::tensor::{Precision, Tensor};
use crate::{Error, Progress, Result};

/// Raised by any change to the code that changes an embedding's bits, so that stored ones are not reused.
pub const NUMERICS_VERSION: u32 = 1;

/// The most residues of one protein that are embedded. The longest known protein has about 45,000.
pub const MAX_RESIDUES: usize = 200_000;

pub(super) fn check_length(residues: &[u8]) -> Result<()> {
    ensure!(
        residues.len() <= MAX_RESIDUES,
        "{} residues are past the limit of {MAX_RESIDUES}, and no protein is so long; split or remove the record",
        residues.len()
    );
    Ok(())
}

/// Which layers to give.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Layers {
    /// The last one.
    #[default]
    Final,
    /// Every one.
    All,
    /// These, counted from 1.
    Only(Vec<usize>),
}

/// `all`, or numbers such as `6,8,10`.
impl FromStr for Layers {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "all" {
            return Ok(Self::All);
        }
        let numbers = text.split(',').map(|number| number.trim().parse()).collect::<Result<_, _>>();
        numbers
            .map(Self::Only)
            .map_err(|_| Error::invalid(format!("{text:?} names no layers; write them as 6,8,10 or all")))
    }
}

/// What an [`Embedder`] computes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// The layers. None deeper is loaded or run.
    pub layers: Layers,
    /// The arithmetic.
    pub precision: Precision,
    /// Whether to give a row for each residue, and not their mean.
    pub per_residue: bool,
    /// Longer proteins are cut to this many residues. Without it, none is ever cut.
    pub max_length: Option<NonZeroUsize>,
}

/// A language model, loaded and ready.
///
/// An embedding is one tensor for each of [`Embedder::layers`]: `[width]`, or `[residues, width]`. That of
/// an empty sequence is zeros, or has no rows. Its bits do not depend on the other sequences of a call, on
/// their order, or on the thread count.
pub struct Embedder {
    pub(super) model: Box<dyn LanguageModel>,
    architecture: Architecture,
    settings: Settings,
    layers: Vec<usize>,
}

impl Embedder {
    /// Reads and packs the weights that `settings` needs.
    ///
    /// # Errors
    /// If the model lacks a layer that is asked for, or a weight is missing or misshapen.
    pub fn new(architecture: Architecture, weights: &dyn Weights, settings: Settings) -> Result<Self> {
        architecture.check()?;
        let last = architecture.layers();
        let layers = match &settings.layers {
            Layers::Final => vec![last],
            Layers::All => (1..=last).collect(),
            Layers::Only(layers) => layers.clone(),
        };
        for (i, layer) in layers.iter().enumerate() {
            ensure!(
                (1..=last).contains(layer),
                "there is no layer {layer}; this model has layers 1 to {last}"
            );
            ensure!(!layers[..i].contains(layer), "layer {layer} is named twice");
        }
        let depth = layers.iter().copied().max().ok_or_else(|| Error::invalid("no layer is named"))?;
        Ok(Self {
            model: architecture.load(weights, depth, settings.precision)?,
            architecture,
            settings,
            layers,
        })
    }

    /// The layers that it gives, counted from 1.
    pub fn layers(&self) -> &[usize] {
        &self.layers
    }

    /// The width of each.
    pub fn width(&self) -> usize {
        self.architecture.width()
    }

    /// The most residues that one pass reads. A longer protein is covered by overlapping windows.
    pub fn window(&self) -> Option<usize> {
        self.architecture.window()
    }

    /// Whether relevance goes back to its input. If not, it stops at the states of the residues.
    pub(super) fn has_reverse_pass(&self) -> bool {
        !matches!(self.architecture, Architecture::SeqVec(_))
    }

    /// What it was made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The residues of `sequence` that are embedded.
    pub fn residues<'a>(&self, sequence: &'a Sequence) -> &'a [u8] {
        sequence.start(self.settings.max_length.map_or(usize::MAX, NonZeroUsize::get))
    }

    /// Refuses a protein that is too long, before any work is done on the others.
    ///
    /// # Errors
    /// If more than [`MAX_RESIDUES`] of it would be embedded.
    pub fn check(&self, protein: &Protein) -> Result<()> {
        check_length(self.residues(&protein.sequence))
            .map_err(|error| error.at(format!("record {}", protein.id)))
    }

    /// The embedding of each sequence. A repeated one is computed once.
    ///
    /// # Errors
    /// If `progress`, which advances by residues, stops the job, a sequence is too long, or the weights are damaged.
    pub fn embed(&self, sequences: &[Sequence], progress: &dyn Progress) -> Result<Vec<Vec<Tensor>>> {
        let mut copies: Vec<Vec<usize>> = Vec::new();
        let mut seen: HashMap<&[u8], usize> = HashMap::new();
        for (i, sequence) in sequences.iter().enumerate() {
            let group = *seen.entry(self.residues(sequence)).or_insert(copies.len());
            copies.resize(copies.len().max(group + 1), Vec::new());
            copies[group].push(i);
        }
        let distinct: Vec<&Sequence> = copies.iter().map(|copies| &sequences[copies[0]]).collect();
        let mut embeddings = vec![Vec::new(); sequences.len()];
        self.embed_each(&distinct, progress, |group, embedding| {
            copies[group][1..].iter().for_each(|&i| embeddings[i].clone_from(&embedding));
            embeddings[copies[group][0]] = embedding;
            Ok(())
        })?;
        Ok(embeddings)
    }

    /// Hands each sequence's index and embedding to `deliver` as soon as it is done, in no fixed order.
    ///
    /// # Errors
    /// Those of [`Embedder::embed`] and of `deliver`.
    pub fn embed_each(
        &self,
        sequences: &[&Sequence],
        progress: &dyn Progress,
        mut deliver: impl FnMut(usize, Vec<Tensor>) -> Result<()>,
    ) -> Result<()> {
        let per_residue = self.settings.per_residue;
        self.run(sequences, per_residue, progress, |i, Embedding { means, residues }| {
            deliver(i, if per_residue { residues } else { means })
        })
    }

    /// [`Embedder::embed_each`], which gives the means whether or not it gives the residues.
    pub(crate) fn run(
        &self,
        sequences: &[&Sequence],
        per_residue: bool,
        progress: &dyn Progress,
        mut deliver: impl FnMut(usize, Embedding) -> Result<()>,
    ) -> Result<()> {
        let (width, layers, mut pieces, mut inputs) =
            (self.width(), self.layers.len(), Vec::new(), Vec::new());
        for (protein, residues) in sequences.iter().map(|sequence| self.residues(sequence)).enumerate() {
            check_length(residues)?;
            if residues.is_empty() {
                let residues = vec![Tensor::zeros([0, width]); if per_residue { layers } else { 0 }];
                deliver(protein, Embedding { means: vec![Tensor::zeros([width]); layers], residues })?;
                continue;
            }
            for window in windows::cover(residues.len(), self.window().unwrap_or(usize::MAX)) {
                inputs.push(&residues[window.read.clone()]);
                pieces.push(Piece { protein, length: residues.len(), window });
            }
        }
        self.model.run(&inputs, &mut Collector::new(&pieces, self.wanted(per_residue), deliver, progress))
    }

    pub(super) fn wanted(&self, per_residue: bool) -> Wanted<'_> {
        Wanted {
            layers: &self.layers,
            width: self.width(),
            pooled_ends: self.architecture.pooled_ends(),
            per_residue,
        }
    }
}
