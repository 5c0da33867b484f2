//! What a signal peptide network is trained to do, and on which altered copies of its records.

use rand::RngExt;

use super::architecture::{BLANK, Layout};
use super::labels::{Class, Kingdom, Labelled, REGIONS, class_without_peptide};
use super::predict::MIN_RESIDUES;
use crate::Result;
use crate::autodiff::{Tape, Var};
use crate::nn::{Input, Objective};
use crate::random::Random;

/// The share of examples shown without their kingdom, so that one network also serves [`Kingdom::Any`].
const HIDDEN_KINGDOMS: f32 = 0.3;
/// The share cut short at random, so that the network has seen short proteins.
const SHORTENED: f32 = 0.05;
/// The share of residues blanked, which keeps it from learning families by heart.
const BLANKED: f32 = 0.1;
/// The weight of the residue labels' mean loss, beside 1 each for the class and the site.
const REGION_WEIGHT: f32 = 3.0;

pub(super) struct SignalObjective<'a> {
    pub(super) layout: &'a Layout,
    pub(super) records: Vec<&'a Labelled>,
    pub(super) window: usize,
}

/// A record as one step sees it.
struct Example<'a> {
    tokens: Vec<u8>,
    kingdom: Kingdom,
    class: Class,
    site: Option<usize>,
    regions: &'a [u8],
}

/// How often a record appears in an epoch, on average. Soluble eukaryotic proteins are most of the data and
/// teach little; membrane N-termini are the hard negatives; Tat and pilin peptides are rare.
fn frequency(record: &Labelled) -> f32 {
    match (record.class(), record.kingdom) {
        (Class::Other, Kingdom::Eukarya) => 0.35,
        (Class::Other, _) => 1.5,
        (Class::Membrane, _) => 2.0,
        (Class::Tat | Class::TatLipo | Class::Pilin, _) => 4.0,
        (Class::Sp | Class::Lipo, _) => 1.0,
    }
}

impl<'a> SignalObjective<'a> {
    fn alter(&self, record: &'a Labelled, random: &mut Random) -> Example<'a> {
        let mut chance = |rate: f32| random.random::<f32>() < rate;
        let kingdom = if chance(HIDDEN_KINGDOMS) { Kingdom::Any } else { record.kingdom };
        let mut length = record.sequence().len().min(self.window);
        let shortest = MIN_RESIDUES.max(record.site().unwrap_or(0) + 1);
        if chance(SHORTENED) && shortest < length {
            length = random.random_range(shortest..length);
        }
        let mut tokens: Vec<u8> =
            self.layout.outputs.tokens(&record.sequence().residues()[..length]).collect();
        for token in &mut tokens[..length] {
            if random.random::<f32>() < BLANKED {
                *token = BLANK;
            }
        }
        let regions = &record.regions()[..length];
        let class = if record.class().is_peptide() { record.class() } else { class_without_peptide(regions) };
        Example { tokens, kingdom, class, site: record.site().filter(|&site| site < length), regions }
    }

    /// The losses of the cleavage site, given the true type, and of the residue labels.
    fn residue_loss(&self, tape: &mut Tape<'_>, logits: Var, examples: &[Example<'_>]) -> Var {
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
        let copies = |record| (frequency(record) + random.random::<f32>()) as usize;
        let copies = self.records.iter().copied().map(copies);
        let order: Vec<usize> =
            copies.enumerate().flat_map(|(i, copies)| std::iter::repeat_n(i, copies)).collect();
        if order.is_empty() { (0..self.records.len()).collect() } else { order }
    }

    fn loss(
        &self,
        tape: &mut Tape<'_>,
        weights: &[Var],
        examples: &[usize],
        random: &mut Random,
    ) -> Result<Var> {
        let Layout { network, outputs } = self.layout;
        let examples: Vec<_> = examples.iter().map(|&i| self.alter(self.records[i], random)).collect();
        let tokens: Vec<u8> = examples.iter().flat_map(|example| &example.tokens).copied().collect();
        let contexts: Vec<usize> = examples.iter().map(|example| outputs.context(example.kingdom)).collect();
        let nodes =
            network.record(tape, weights, Input::Symbols { tokens: &tokens, contexts: &contexts }, random);

        // A network without types has one class for all peptides, and it comes first.
        let class =
            |example: &Example<'_>| outputs.classes.iter().position(|&c| c == example.class).or(Some(0));
        let classes: Vec<_> = examples.iter().map(class).collect();
        let class_loss = tape.cross_entropy(nodes(outputs.class_logits), &classes);
        let Some(logits) = outputs.residue_logits else { return Ok(class_loss) };
        let residue_loss = self.residue_loss(tape, nodes(logits), &examples);
        Ok(tape.add(class_loss, residue_loss))
    }
}
