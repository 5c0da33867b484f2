//! From a network's logits to a call, and to the residues behind it.

use std::borrow::Borrow;

use protlens_kernels::Isa;
use rayon::prelude::*;

use super::architecture::Outputs;
use super::labels::{Class, Kingdom, Labelled};
use super::model::Model;
use crate::Result;
use crate::error::ensure;
use crate::nn::{self, Activations, Explanation, Frozen, Input};
use crate::protein::Sequence;
use crate::relevance::Rule;
use crate::tensor::Precision;

/// A shorter protein gets no call.
pub const MIN_RESIDUES: usize = 10;

/// Without a kingdom, the odds of a peptide are halved. Training shows the network far fewer eukaryotic
/// proteins without one than a mixed sample holds, and it would call too many.
const UNKNOWN_KINGDOM_CAUTION: f32 = std::f32::consts::LN_2;

/// A prediction for one protein.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// The likeliest type if a peptide is likelier than none, and otherwise the likelier other class.
    pub class: Class,
    /// The probability of that class.
    pub probability: f32,
    /// Where the peptide is cut, if there is one and the model gives sites.
    pub site: Option<Site>,
}

/// A cleavage site. It always leaves at least one residue of the mature protein.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    /// The peptide's last residue, counted from 1.
    pub position: usize,
    /// The probability of this position, given the type.
    pub probability: f32,
}

/// A [`Model`] made ready for one kingdom.
pub struct Predictor {
    network: Frozen,
    outputs: Outputs,
    kingdom: Kingdom,
    window: usize,
}

impl Predictor {
    /// Packs the model's weights.
    ///
    /// # Errors
    /// If the model was trained on no protein of `kingdom`.
    pub fn new(model: &Model, kingdom: Kingdom) -> Result<Self> {
        ensure!(
            model.knows(kingdom),
            "this model was trained on no proteins of kingdom {kingdom}; use 'any'"
        );
        let (layout, weights) = model.member(kingdom);
        let network = Frozen::new(layout.network, weights.to_vec(), Precision::Fast);
        Ok(Self { network, outputs: layout.outputs, kingdom, window: model.window() })
    }

    /// The call for one protein; `None` if it has fewer than [`MIN_RESIDUES`], or is DNA or RNA.
    pub fn call(&self, sequence: &Sequence) -> Option<Call> {
        self.run(sequence, |activations, residues| self.decode(activations, residues).1)
    }

    /// [`Predictor::call`] for each protein, in parallel.
    pub fn predict<S: Borrow<Sequence> + Sync>(&self, sequences: &[S]) -> Vec<Option<Call>> {
        sequences.par_iter().map(|sequence| self.call(sequence.borrow())).collect()
    }

    /// The logit of `class`, whatever the call; `None` if there is no call or the model lacks that class.
    pub fn logit(&self, sequence: &Sequence, class: Class) -> Option<f32> {
        let unit = self.outputs.classes.iter().position(|&c| c == class)?;
        self.run(sequence, |activations, _| activations[self.outputs.class_logits][unit])
    }

    /// Prepares to explain calls under `rule`.
    pub fn explainer(&self, rule: Rule) -> Explainer<'_> {
        Explainer { predictor: self, network: self.network.explainer(rule) }
    }

    /// Runs the network on the residues in the window, and hands both to `read`.
    fn run<T>(&self, sequence: &Sequence, read: impl FnOnce(&Activations<'_>, &[u8]) -> T) -> Option<T> {
        if sequence.len() < MIN_RESIDUES || sequence.looks_like_nucleotides() {
            return None;
        }
        let residues = &sequence.residues()[..sequence.len().min(self.window)];
        let tokens: Vec<u8> = self.outputs.tokens(residues).collect();
        let contexts = [self.outputs.context(self.kingdom)];
        Some(read(&self.network.forward(Input::Symbols { tokens: &tokens, contexts: &contexts }), residues))
    }

    /// The call, and the index of its class among the logits.
    fn decode(&self, activations: &Activations<'_>, residues: &[u8]) -> (usize, Call) {
        let classes = self.outputs.classes;
        let possible = |class: Class| {
            self.kingdom.allows(class) && (1..residues.len()).any(|site| class.can_cut(residues, site))
        };
        let logits = &activations[self.outputs.class_logits];
        let caution = if self.kingdom == Kingdom::Any { UNKNOWN_KINGDOM_CAUTION } else { 0.0 };
        let adjusted = |(&class, &logit): (&Class, &f32)| {
            possible(class).then_some(if class.is_peptide() { logit - caution } else { logit })
        };
        let probabilities = softmax(classes.iter().zip(logits.iter()).map(adjusted));
        let units = || 0..classes.len();
        let peptide =
            units().filter(|&i| classes[i].is_peptide()).map(|i| probabilities[i]).sum::<f32>() > 0.5;
        let unit = likeliest(units().filter(|&i| classes[i].is_peptide() == peptide), &probabilities);
        let class = classes[unit];

        let site = self.outputs.residue_logits.filter(|_| peptide).map(|node| {
            let logit = |site: usize| activations[node].row(site - 1)[class as usize];
            let sites =
                softmax((1..residues.len()).map(|site| class.can_cut(residues, site).then(|| logit(site))));
            let best = likeliest(0..sites.len(), &sites);
            Site { position: best + 1, probability: sites[best] }
        });
        (unit, Call { class, probability: probabilities[unit], site })
    }
}

/// Probabilities from logits, with zero for each `None`.
fn softmax(logits: impl Iterator<Item = Option<f32>>) -> Vec<f32> {
    let mut values: Vec<f32> = logits.map(|logit| logit.unwrap_or(f32::NEG_INFINITY)).collect();
    Isa::active().softmax(&mut values);
    values
}

fn likeliest(candidates: impl Iterator<Item = usize>, probabilities: &[f32]) -> usize {
    candidates.max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b])).unwrap_or(0)
}

/// A [`Predictor`] that also says which residues drove each call.
pub struct Explainer<'a> {
    predictor: &'a Predictor,
    network: nn::Explainer<'a>,
}

impl Explainer<'_> {
    /// The call, and its class's logit shared among the residues in the model's window.
    pub fn explain(&self, sequence: &Sequence) -> Option<(Call, Explanation)> {
        self.predictor.run(sequence, |activations, residues| {
            let (unit, call) = self.predictor.decode(activations, residues);
            let mut explanation =
                self.network.explain(activations, self.predictor.outputs.class_logits, unit);
            explanation.relevance.truncate(residues.len());
            (call, explanation)
        })
    }
}

impl Model {
    /// Calls for labelled records, each given `kingdom` or, without one, its own. A record of a kingdom that
    /// the model was not trained on counts as [`Kingdom::Any`].
    ///
    /// # Errors
    /// If the model was trained on no protein of `kingdom`.
    pub fn predict_labelled(
        &self,
        records: &[&Labelled],
        kingdom: Option<Kingdom>,
    ) -> Result<Vec<Option<Call>>> {
        let given = |own: Kingdom| kingdom.unwrap_or(if self.knows(own) { own } else { Kingdom::Any });
        let predictors = Kingdom::ALL.iter().map(|&own| Predictor::new(self, given(own)));
        let predictors = predictors.collect::<Result<Vec<_>>>()?;
        Ok(records
            .par_iter()
            .map(|record| predictors[record.kingdom as usize].call(record.sequence()))
            .collect())
    }
}
