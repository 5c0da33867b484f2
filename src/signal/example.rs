//! A training record as one step sees it, and the ways in which it is altered.

use rand::RngExt;

use super::labels::{Class, Kingdom, Labelled, class_without_peptide};
use super::predict::MIN_RESIDUES;
use crate::random::Random;

/// A letter that every network reads as blank.
const UNKNOWN: u8 = b'X';

pub(super) struct Example {
    pub(super) residues: Vec<u8>,
    pub(super) kingdom: Kingdom,
    pub(super) class: Class,
    pub(super) site: Option<usize>,
    /// A label for each residue, or none at all.
    pub(super) regions: Vec<u8>,
}

impl Example {
    pub(super) fn new(record: &Labelled) -> Self {
        Self {
            residues: record.sequence().residues().into(),
            kingdom: record.kingdom,
            class: record.class(),
            site: record.site(),
            regions: record.regions().into(),
        }
    }

    /// Goes on as `other` from one distance to their sites, which is well before or just after them. Two peptides of
    /// one type make a third, whose site is known.
    pub(super) fn cross(&mut self, other: &Labelled, random: &mut Random) {
        let Some((own_site, other_site)) = self.site.zip(other.site()) else { return };
        let (length, is_before) = (self.residues.len(), random.random_bool(0.5));
        let offset = if is_before { -random.random_range(7..=12) } else { random.random_range(1..=6) };
        let cut = |site: usize, length: usize| {
            site.checked_add_signed(offset as isize).filter(|cut| (4..length).contains(cut))
        };
        let Some((own_cut, other_cut)) = cut(own_site, length).zip(cut(other_site, other.sequence().len()))
        else {
            return;
        };
        for (own, other) in
            [(&mut self.residues, other.sequence().residues()), (&mut self.regions, other.regions())]
        {
            // It keeps its length, which would otherwise give it away.
            own[own_cut..].iter_mut().zip(&other[other_cut..]).for_each(|(own, other)| *own = *other);
        }
    }

    /// The fewest residues that still show what it is.
    pub(super) fn shortest(&self) -> usize {
        MIN_RESIDUES.max(self.site.unwrap_or(0) + 1)
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.residues.truncate(length);
        self.regions.truncate(length);
        self.site = self.site.filter(|&site| site < length);
        if !self.class.is_peptide() && !self.regions.is_empty() {
            self.class = class_without_peptide(&self.regions);
        }
    }

    pub(super) fn blank(&mut self, rate: f32, random: &mut Random) {
        self.residues
            .iter_mut()
            .filter(|_| random.random::<f32>() < rate)
            .for_each(|residue| *residue = UNKNOWN);
    }
}

/// Replaces this share of the residues after the first, each by one from close by, so that a stretch keeps its kind.
pub(super) fn mutate(residues: &[u8], rate: f32, random: &mut Random) -> Vec<u8> {
    const REACH: usize = 4;
    let residue = |i: usize| match i > 0 && random.random::<f32>() < rate {
        true => {
            residues[random.random_range(i.saturating_sub(REACH).max(1)..residues.len().min(i + REACH + 1))]
        }
        false => residues[i],
    };
    (0..residues.len()).map(residue).collect()
}
