//! Running a model: the fast network on every protein, and an accurate model's head on those that need it.

use std::borrow::Borrow;

use rayon::prelude::*;

use super::architecture::Outputs;
use super::call::{Beliefs, Call};
use super::head::{self, ONE_HOT};
use super::labels::{Class, Kingdom, Labelled};
use super::language::Language;
use super::model::Model;
use crate::error::ensure;
use crate::linalg::Standardiser;
use crate::nn::{Activations, Frozen, Input};
use crate::protein::Sequence;
use crate::tensor::{Precision, Tensor};
use crate::{Error, Result, Silent};

/// A shorter protein gets no call.
pub const MIN_RESIDUES: usize = 10;

/// The language model reads a protein if the screen gives a peptide more than this probability.
const SUSPECT: f32 = 0.02;
/// Factors on the logits of the classes and of the sites, which calibrate them: for the fast network alone, and
/// for it and the head where their logits are added.
const ALONE: [f32; 2] = [0.85, 0.85];
pub(super) const TOGETHER: [[f32; 2]; 2] = [[0.45, 0.35], [0.3, 0.38]];
/// A fast model lowers the logit of a eukaryote's peptide by this, since training shows it few of the many eukaryotic
/// proteins that have none.
const EUKARYOTE_CAUTION: f32 = 0.35;
/// Proteins whose logits and states are held at once.
const CHUNK: usize = 4096;

pub(super) fn is_callable(sequence: &Sequence) -> bool {
    sequence.len() >= MIN_RESIDUES && !sequence.looks_like_nucleotides()
}

/// An accurate model's head, and what it reads.
pub(super) struct Reader {
    pub(super) network: Frozen,
    pub(super) outputs: Outputs,
    pub(super) standardiser: Standardiser,
    pub(super) language: Language,
}

impl Reader {
    /// What the head reads of `residues`, given their `states`.
    pub(super) fn input(&self, states: Tensor, residues: &[u8], kingdom: Kingdom) -> Tensor {
        let mut input = Tensor::scratch([1, self.outputs.length, states.cols() + ONE_HOT]);
        head::fill(
            &self.standardiser,
            states,
            &Vec::from_iter(self.outputs.tokens(residues)),
            kingdom,
            &mut input,
        );
        input
    }
}

/// A [`Model`] made ready for one kingdom.
pub struct Predictor {
    pub(super) network: Frozen,
    pub(super) outputs: Outputs,
    pub(super) kingdom: Kingdom,
    pub(super) window: usize,
    pub(super) reader: Option<Reader>,
}

impl Predictor {
    /// Packs the weights of a model that needs no language model.
    ///
    /// # Errors
    /// If it does need one, or was trained on no protein of `kingdom`.
    pub fn new(model: &Model, kingdom: Kingdom) -> Result<Self> {
        Self::with_language(model, kingdom, None)
    }

    /// Packs the weights of any model. An accurate one needs the `language` that [`Model::language`] names.
    ///
    /// # Errors
    /// If it is not given that, or was trained on no protein of `kingdom`.
    pub fn with_language(model: &Model, kingdom: Kingdom, language: Option<&Language>) -> Result<Self> {
        let screen = Self::screen(model, kingdom)?;
        let Some((head, wanted)) = model.head.as_ref().zip(model.language()) else { return Ok(screen) };
        let name = &wanted.location;
        let language =
            language.ok_or_else(|| Error::invalid(format!("this model needs the language model {name}")))?;
        let given = &language.identity;
        ensure!(
            (&given.hash, &given.layers, given.width) == (&wanted.hash, &wanted.layers, wanted.width),
            "this model was trained on {name} with hash {}, but {} has other weights or layers",
            wanted.hash,
            given.location
        );
        let layout = wanted.layout(model.window());
        let network = Frozen::new(layout.network, head.weights.clone(), Precision::F32);
        let reader = Reader {
            network,
            outputs: layout.outputs,
            standardiser: head.standardiser.clone(),
            language: language.clone(),
        };
        Ok(Self { reader: Some(reader), ..screen })
    }

    /// Only the network on residues.
    pub(super) fn screen(model: &Model, kingdom: Kingdom) -> Result<Self> {
        ensure!(
            model.knows(kingdom),
            "this model was trained on no proteins of kingdom {kingdom}; use 'any'"
        );
        let (layout, weights) = model.member(kingdom);
        let network = Frozen::new(layout.network, weights.to_vec(), Precision::Fast);
        Ok(Self { network, outputs: layout.outputs, kingdom, window: model.window(), reader: None })
    }

    /// Whether it runs a language model, and so gains from being given many proteins at once.
    pub fn is_accurate(&self) -> bool {
        self.reader.is_some()
    }

    /// The call for each protein; `None` if it has fewer than [`MIN_RESIDUES`], or is DNA or RNA.
    ///
    /// # Errors
    /// If the language model's weights are damaged.
    pub fn predict<S: Borrow<Sequence> + Sync>(&self, sequences: &[S]) -> Result<Vec<Option<Call>>> {
        let mut calls = vec![None; sequences.len()];
        for (calls, sequences) in calls.chunks_mut(CHUNK).zip(sequences.chunks(CHUNK)) {
            let callable =
                calls.iter_mut().zip(sequences.iter().map(S::borrow)).filter(|pair| is_callable(pair.1));
            let (calls, termini): (Vec<_>, Vec<_>) =
                callable.map(|(call, sequence)| (call, sequence.start(self.window))).unzip();
            (calls, self.beliefs(&termini)?, termini)
                .into_par_iter()
                .for_each(|(call, beliefs, residues)| *call = Some(beliefs.call(residues)));
        }
        Ok(calls)
    }

    /// The fast network's logit of `class`, whatever the call; `None` if there is no call or no such class.
    pub fn logit(&self, sequence: &Sequence, class: Class) -> Option<f32> {
        let unit = self.outputs.unit(class).filter(|_| is_callable(sequence))?;
        Some(
            self.run(sequence.start(self.window), |activations| activations[self.outputs.class_logits][unit]),
        )
    }

    /// Runs the fast network, and hands its activations to `read`.
    pub(super) fn run<T>(&self, residues: &[u8], read: impl FnOnce(&Activations<'_>) -> T) -> T {
        let (tokens, contexts) =
            (Vec::from_iter(self.outputs.tokens(residues)), [self.outputs.context(self.kingdom)]);
        read(&self.network.forward(Input::Symbols { tokens: &tokens, contexts: &contexts }))
    }

    fn screened(&self, residues: &[u8]) -> Beliefs {
        self.run(residues, |activations| Beliefs::new(&self.outputs, activations, self.kingdom, residues))
    }

    /// The probability that the fast network gives a peptide.
    pub(super) fn suspicion(&self, residues: &[u8]) -> f32 {
        self.screened(residues).peptide()
    }

    /// The reader, if there is one and it is to look at a protein that the screen has these beliefs about.
    pub(super) fn reader_for(&self, screened: &Beliefs) -> Option<&Reader> {
        self.reader.as_ref().filter(|_| screened.peptide() > SUSPECT)
    }

    /// The calibrated beliefs, given the screen's and perhaps the head's.
    fn combine(&self, mut screened: Beliefs, read: Option<Beliefs>) -> Beliefs {
        screened.scale(if read.is_some() { TOGETHER[0] } else { ALONE });
        if let Some(mut read) = read {
            read.scale(TOGETHER[1]);
            screened.add(&read);
        } else if self.kingdom == Kingdom::Eukarya && self.reader.is_none() {
            screened.doubt_peptides(EUKARYOTE_CAUTION);
        }
        screened
    }

    pub(super) fn beliefs(&self, termini: &[&[u8]]) -> Result<Vec<Beliefs>> {
        self.revise(termini, termini.par_iter().map(|residues| self.screened(residues)).collect())
    }

    /// The calibrated beliefs, once the reader has seen those of `termini` that were `screened` as suspect.
    pub(super) fn revise(&self, termini: &[&[u8]], screened: Vec<Beliefs>) -> Result<Vec<Beliefs>> {
        let mut read = Vec::from_iter(termini.iter().map(|_| None));
        if let Some(reader) = &self.reader {
            let suspects = read
                .iter_mut()
                .zip(termini)
                .zip(&screened)
                .filter(|(_, screened)| self.reader_for(screened).is_some());
            let (slots, suspects): (Vec<_>, Vec<&[u8]>) =
                suspects.map(|((slot, &residues), _)| (slot, residues)).unzip();
            (slots, reader.language.read(&suspects, &Silent)?, suspects).into_par_iter().for_each(
                |(slot, states, residues)| {
                    let input =
                        reader.input(states.to_tensor(reader.standardiser.0.cols()), residues, self.kingdom);
                    *slot = Some(Beliefs::new(
                        &reader.outputs,
                        &reader.network.forward(Input::Features(&input)),
                        self.kingdom,
                        residues,
                    ));
                },
            );
        }
        Ok(screened.into_iter().zip(read).map(|(screened, read)| self.combine(screened, read)).collect())
    }
}

impl Model {
    /// Calls for labelled records, each given `kingdom` or, without one, its own. A record of a kingdom that
    /// the model was not trained on counts as [`Kingdom::Any`].
    ///
    /// # Errors
    /// As for [`Predictor::with_language`].
    pub fn predict_labelled(
        &self,
        records: &[&Labelled],
        kingdom: Option<Kingdom>,
        language: Option<&Language>,
    ) -> Result<Vec<Option<Call>>> {
        let mut calls = vec![None; records.len()];
        for &own in Kingdom::ALL {
            let given = kingdom.unwrap_or(if self.knows(own) { own } else { Kingdom::Any });
            let members = calls.iter_mut().zip(records).filter(|(_, record)| record.kingdom == own);
            let (slots, sequences): (Vec<_>, Vec<_>) =
                members.map(|(slot, record)| (slot, record.sequence())).unzip();
            let found = Predictor::with_language(self, given, language)?.predict(&sequences)?;
            slots.into_iter().zip(found).for_each(|(slot, call)| *slot = call);
        }
        Ok(calls)
    }
}
