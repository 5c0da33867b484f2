//! From a network's logits to a call.

use protlens_kernels::Isa;

use super::architecture::Outputs;
use super::labels::{Class, Kingdom};
use crate::nn::Activations;
use crate::tensor::Tensor;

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
    /// The probability of a peptide of any type.
    pub peptide_probability: f32,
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

/// What a model believes of one N-terminus, as logits. A class that cannot be has minus infinity.
pub(super) struct Beliefs {
    names: &'static [Class],
    classes: Vec<f32>,
    /// A row for each position, which starts with a logit for each type of peptide ending there.
    sites: Option<Tensor>,
}

impl Beliefs {
    pub(super) fn new(
        outputs: &Outputs,
        activations: &Activations<'_>,
        kingdom: Kingdom,
        residues: &[u8],
    ) -> Self {
        let caution = if kingdom == Kingdom::Any { UNKNOWN_KINGDOM_CAUTION } else { 0.0 };
        let adjusted = |(&class, &logit): (&Class, &f32)| match class.is_peptide() {
            false => logit,
            true if kingdom.allows(class)
                && (1..residues.len()).any(|site| class.can_cut(residues, site)) =>
            {
                logit - caution
            }
            true => f32::NEG_INFINITY,
        };
        Self {
            names: outputs.classes,
            classes: outputs
                .classes
                .iter()
                .zip(activations[outputs.class_logits].iter())
                .map(adjusted)
                .collect(),
            sites: outputs.residue_logits.map(|node| activations[node].clone()),
        }
    }

    /// Multiplies the logits of the classes and of the sites by these factors, which must be positive.
    pub(super) fn scale(&mut self, [classes, sites]: [f32; 2]) {
        self.classes.iter_mut().for_each(|logit| *logit *= classes);
        self.sites.iter_mut().flat_map(|logits| logits.iter_mut()).for_each(|logit| *logit *= sites);
    }

    /// Lowers the logit of each type of peptide.
    pub(super) fn doubt_peptides(&mut self, by: f32) {
        self.classes
            .iter_mut()
            .zip(self.names)
            .filter(|(_, class)| class.is_peptide())
            .for_each(|(logit, _)| *logit -= by);
    }

    /// Adds the logits of another network with the same outputs.
    pub(super) fn add(&mut self, other: &Self) {
        crate::tensor::add(&mut self.classes, &other.classes);
        self.sites.iter_mut().zip(&other.sites).for_each(|(own, other)| own.add(other));
    }

    /// Each class with its probability.
    pub(super) fn classes(&self) -> impl Iterator<Item = (Class, f32)> {
        self.names.iter().copied().zip(softmax(self.classes.clone()))
    }

    /// The probability of any peptide.
    pub(super) fn peptide(&self) -> f32 {
        self.classes().filter(|class| class.0.is_peptide()).map(|class| class.1).sum()
    }

    /// The likeliest class among the peptides, or among the others.
    pub(super) fn likeliest(&self, is_peptide: bool) -> (Class, f32) {
        let candidates = self.classes().filter(|class| class.0.is_peptide() == is_peptide);
        candidates.max_by(|a, b| a.1.total_cmp(&b.1)).expect("every network has both kinds")
    }

    /// For a peptide of `class`, the probability that it ends at each residue but the last.
    pub(super) fn sites(&self, class: Class, residues: &[u8]) -> Vec<f32> {
        let logit = |logits: &Tensor, site| {
            if class.can_cut(residues, site) {
                logits.row(site - 1)[class as usize]
            } else {
                f32::NEG_INFINITY
            }
        };
        self.sites.as_ref().map_or(Vec::new(), |logits| {
            softmax((1..residues.len()).map(|site| logit(logits, site)).collect())
        })
    }

    pub(super) fn call(&self, residues: &[u8]) -> Call {
        let peptide_probability = self.peptide().min(1.0);
        let (class, probability) = self.likeliest(peptide_probability > 0.5);
        let sites = if class.is_peptide() { self.sites(class, residues) } else { Vec::new() };
        let site = (1..)
            .zip(sites)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(position, probability)| Site { position, probability });
        Call { class, probability, peptide_probability, site }
    }
}

fn softmax(mut logits: Vec<f32>) -> Vec<f32> {
    Isa::active().softmax(&mut logits);
    logits
}
