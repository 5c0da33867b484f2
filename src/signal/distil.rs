//! What an accurate model teaches a fast one: its beliefs about unlabelled and mutated N-termini.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;

use super::example::{Example, mutate};
use super::labels::{Class, Kingdom, Labelled};
use super::language::Language;
use super::model::Model;
use super::predict::{Predictor, is_callable};
use crate::protein::Sequence;
use crate::random::{Random, seeded};
use crate::{Progress, Result};

/// The share of residues that differ in a mutant.
const MUTATED: f32 = 0.2;
/// N-termini that the teacher reads at once.
const CHUNK: usize = 1024;

/// The teacher's probabilities for one N-terminus, given one kingdom.
struct Lesson {
    kingdom: Kingdom,
    classes: Vec<(Class, f32)>,
    /// The likeliest type, and for it each site that has a chance.
    sites: (Class, Vec<(usize, f32)>),
}

pub(super) struct Taught {
    residues: Vec<u8>,
    lessons: Vec<Lesson>,
    /// How often it appears in an epoch, on average.
    pub(super) frequency: f32,
}

/// How often an N-terminus of `class` appears in an epoch. Those without a peptide are many, and teach little.
fn frequency(class: Class) -> f32 {
    match class {
        Class::Other => 0.02,
        Class::Membrane => 0.15,
        Class::Sp | Class::Lipo => 0.7,
        Class::Tat | Class::TatLipo | Class::Pilin => 2.0,
    }
}

fn draw<T: Copy>(choices: &[(T, f32)], random: &mut Random) -> Option<T> {
    choices.choose_weighted(random, |choice| choice.1).ok().map(|choice| choice.0)
}

impl Taught {
    /// Labels drawn from the teacher's probabilities, so that their loss is on average the loss against those.
    pub(super) fn draw(&self, random: &mut Random) -> Example {
        let Lesson { kingdom, classes, sites } =
            self.lessons.choose(random).expect("every model knows `any`");
        let class = draw(classes, random).unwrap_or(Class::Other);
        let site = draw(&sites.1, random).filter(|_| class == sites.0);
        Example { residues: self.residues.clone(), kingdom: *kingdom, class, site, regions: Vec::new() }
    }
}

/// Has `teacher` label `unlabelled`, and a mutant of each prokaryotic peptide among its own `records`.
pub(super) fn teach(
    teacher: &Model,
    language: &Language,
    records: &[&Labelled],
    unlabelled: &[&Sequence],
    progress: &dyn Progress,
) -> Result<Vec<Taught>> {
    let window = teacher.window();
    let mutant = |sequence: &Sequence| {
        // Folds that share a record share its mutant, and so its states.
        mutate(sequence.start(window), MUTATED, &mut seeded(sequence.fingerprint().unwrap_or_default()))
    };
    let mutants = records
        .iter()
        .filter(|record| record.class().is_peptide() && record.kingdom != Kingdom::Eukarya)
        .map(|record| record.sequence());
    let mutants = mutants.filter(|sequence| is_callable(sequence)).map(mutant);
    let natural = unlabelled
        .iter()
        .filter(|sequence| is_callable(sequence))
        .map(|sequence| sequence.start(window).into());
    let termini = BTreeSet::from_iter(mutants.chain(natural));
    let mut taught = Vec::from_iter(termini.into_iter().map(|residues| Taught {
        residues,
        lessons: Vec::new(),
        frequency: 0.0,
    }));

    let kingdoms = Vec::from_iter(Kingdom::ALL.iter().copied().filter(|&kingdom| teacher.knows(kingdom)));
    let predictors = kingdoms
        .iter()
        .map(|&kingdom| Predictor::with_language(teacher, kingdom, Some(language)))
        .collect::<Result<Vec<_>>>()?;
    progress.start("labelling N-termini", taught.len() as u64);
    for chunk in taught.chunks_mut(CHUNK) {
        for predictor in &predictors {
            let all = predictor.beliefs(&Vec::from_iter(chunk.iter().map(|taught| &taught.residues[..])))?;
            for (taught, beliefs) in chunk.iter_mut().zip(all) {
                let (kind, residues) = (beliefs.likeliest(true).0, &taught.residues);
                let sites = if beliefs.peptide() > 0.01 { beliefs.sites(kind, residues) } else { Vec::new() };
                let sites = (kind, (1..).zip(sites).filter(|site| site.1 > 1e-3).collect());
                let classes = Vec::from_iter(beliefs.classes());
                taught.frequency +=
                    classes.iter().map(|&(class, probability)| probability * frequency(class)).sum::<f32>()
                        / predictors.len() as f32;
                taught.lessons.push(Lesson { kingdom: predictor.kingdom, classes, sites });
            }
        }
        progress.advance(chunk.len() as u64)?;
    }
    Ok(taught)
}
