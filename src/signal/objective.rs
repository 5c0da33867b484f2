//! What a signal peptide network is trained to do, and on which altered copies of its records.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::architecture::Layout;
use super::distil::Taught;
use super::example::Example;
use super::head::{self, ONE_HOT};
use super::labels::{Class, Kingdom, Labelled, REGIONS};
use super::language::States;
use crate::autodiff::{Tape, Var};
use crate::linalg::Standardiser;
use crate::nn::{Input, Objective, Training};
use crate::random::Random;
use crate::tensor::Tensor;
use crate::{Progress, Result};

/// The share of examples shown without their kingdom, so that one network also serves [`Kingdom::Any`].
const HIDDEN_KINGDOMS: f32 = 0.3;
/// The share cut short at random, so that the network has seen short proteins.
const SHORTENED: f32 = 0.05;
/// The share of residues blanked, which keeps it from learning families by heart.
const BLANKED: f32 = 0.1;
/// The weight of the residue labels' mean loss, beside 1 each for the class and the site.
const REGION_WEIGHT: f32 = 3.0;

/// The share of peptides that are crossed with another.
const CROSSED: f32 = 0.5;

pub(super) struct SignalObjective<'a> {
    pub(super) layout: &'a Layout,
    pub(super) records: Vec<&'a Labelled>,
    pub(super) window: usize,
    /// For a network that reads a language model: the states of each record.
    pub(super) states: Option<(&'a Standardiser, &'a [States])>,
    /// More examples, numbered after the records.
    pub(super) taught: &'a [Taught],
}

/// Soluble eukaryotic proteins are most of the data, and teach little.
pub(super) fn is_plentiful(record: &Labelled) -> bool {
    (record.class(), record.kingdom) == (Class::Other, Kingdom::Eukarya)
}

impl SignalObjective<'_> {
    /// Trains the network from fresh weights.
    pub(super) fn minimise(
        &self,
        training: Training,
        random: &mut Random,
        progress: &dyn Progress,
    ) -> Result<Vec<Tensor>> {
        let Layout { network, outputs } = self.layout;
        let mut weights = network.initialise(random);
        training.run(&mut weights, self, random, progress)?;
        // Deep Taylor explains a logit's positive part, and training lets all of them drift below zero.
        network.centre(outputs.class_logits, &mut weights);
        Ok(weights)
    }

    /// How often a record appears in an epoch, on average. Membrane N-termini are the hard negatives; Tat and pilin
    /// peptides are rare.
    fn frequency(&self, record: &Labelled) -> f32 {
        match record.class() {
            // A head's are thinned out already.
            _ if is_plentiful(record) => {
                if self.states.is_some() {
                    1.0
                } else {
                    0.35
                }
            }
            Class::Other => 1.5,
            Class::Membrane => 2.0,
            Class::Tat | Class::TatLipo | Class::Pilin => 4.0,

            Class::Sp | Class::Lipo => 1.0,
        }
    }

    /// Another record of the same class, and like this one from eukaryotes or not.
    fn partner(&self, record: &Labelled, random: &mut Random) -> &Labelled {
        let kind = |record: &Labelled| (record.class(), record.kingdom == Kingdom::Eukarya);
        let mut draws =
            std::iter::repeat_with(|| *self.records.choose(random).expect("there is this record"));
        draws.find(|other| kind(other) == kind(record)).expect("the draws never end")
    }

    fn example(&self, i: usize, random: &mut Random) -> Example {
        let mut example = match self.records.get(i) {
            None => self.taught[i - self.records.len()].draw(random),
            Some(record) => {
                let mut example = Example::new(record);
                if self.states.is_none() && example.site.is_some() && random.random::<f32>() < CROSSED {
                    example.cross(self.partner(record, random), random);
                }
                if random.random::<f32>() < HIDDEN_KINGDOMS {
                    example.kingdom = Kingdom::Any;
                }
                example
            }
        };
        let mut length = example.residues.len().min(self.window);
        if random.random::<f32>() < SHORTENED && example.shortest() < length {
            length = random.random_range(example.shortest()..length);
        }
        example.truncate(length);
        example.blank(BLANKED, random);
        example
    }

    /// The losses of the cleavage site, given the true type, and of the residue labels.
    fn residue_loss(&self, tape: &mut Tape<'_>, logits: Var, examples: &[Example]) -> Var {
        let (length, width, types) = (self.layout.outputs.length, tape[logits].cols(), Class::PEPTIDES.len());
        let (mut site_logits, mut sites, mut regions) = (Vec::new(), Vec::new(), Vec::new());
        for (i, example) in examples.iter().enumerate() {
            if let Some(site) = example.site {
                site_logits.extend((0..length).map(|p| (i * length + p) * width + example.class as usize));
                sites.push(Some(site - 1));
            }
            let region = |p| example.regions.get(p).and_then(|label| REGIONS.iter().position(|r| r == label));
            regions.extend((0..length).map(region));
        }
        let site_logits = tape.gather(logits, site_logits, &[sites.len(), length]);
        let site_loss = tape.cross_entropy(site_logits, &sites);
        let region_logits =
            (0..regions.len()).flat_map(|row| row * width + types..(row + 1) * width).collect();
        let region_logits = tape.gather(logits, region_logits, &[regions.len(), REGIONS.len()]);
        let region_loss = tape.cross_entropy(region_logits, &regions);
        let region_loss = tape.scale(region_loss, REGION_WEIGHT / length as f32);
        tape.add(site_loss, region_loss)
    }
}

impl Objective for SignalObjective<'_> {
    fn epoch(&self, random: &mut Random) -> Vec<usize> {
        let frequencies = self.records.iter().map(|record| self.frequency(record));
        let frequencies = frequencies.chain(self.taught.iter().map(|taught| taught.frequency));
        let copies = frequencies.map(|frequency| (frequency + random.random::<f32>()) as usize);
        let order = Vec::from_iter(copies.enumerate().flat_map(|(i, copies)| std::iter::repeat_n(i, copies)));
        if order.is_empty() { (0..self.records.len()).collect() } else { order }
    }

    fn loss(
        &self,
        tape: &mut Tape<'_>,
        weights: &[Var],
        numbers: &[usize],
        random: &mut Random,
    ) -> Result<Var> {
        let Layout { network, outputs } = self.layout;
        let examples = Vec::from_iter(numbers.iter().map(|&i| self.example(i, random)));
        let tokens = Vec::from_iter(examples.iter().flat_map(|example| outputs.tokens(&example.residues)));
        let contexts = Vec::from_iter(examples.iter().map(|example| outputs.context(example.kingdom)));
        let features = self.states.map(|(standardiser, states)| {
            let (length, width) = (outputs.length, standardiser.0.cols());
            let mut features = Tensor::scratch([examples.len(), length, width + ONE_HOT]);
            for (i, (input, tokens)) in
                features.chunks_mut(length * (width + ONE_HOT)).zip(tokens.chunks(length)).enumerate()
            {
                head::fill(
                    standardiser,
                    states[numbers[i]].to_tensor(width),
                    tokens,
                    examples[i].kingdom,
                    input,
                );
            }
            features
        });
        let input = features
            .as_ref()
            .map_or(Input::Symbols { tokens: &tokens, contexts: &contexts }, Input::Features);
        let nodes = network.record(tape, weights, input, random);

        // A network without types has one class for all peptides, and it comes first.
        let class = |example: &Example| outputs.unit(example.class).or(Some(0));
        let classes: Vec<_> = examples.iter().map(class).collect();
        let class_loss = tape.cross_entropy(nodes(outputs.class_logits), &classes);
        let Some(logits) = outputs.residue_logits else { return Ok(class_loss) };
        let residue_loss = self.residue_loss(tape, nodes(logits), &examples);
        Ok(tape.add(class_loss, residue_loss))
    }
}
