//! What is known, or predicted, about an N-terminus.

use crate::Result;
use crate::error::ensure;
use crate::names::named_enum;
use crate::protein::Sequence;

named_enum! {
    /// The group of organisms that a protein comes from.
    pub enum Kingdom as "a kingdom" {
        /// Eukaryotes, which have only Sec/SPI peptides
        Eukarya = "euk" | "eukarya",
        /// Gram-negative bacteria
        GramNegative = "gramn" | "gram-" | "negative",
        /// Gram-positive bacteria
        GramPositive = "gramp" | "gram+" | "positive",
        /// Archaea
        Archaea = "archaea",
        /// Unknown or mixed
        Any = "any",
    }
}

named_enum! {
    /// What an N-terminus is.
    pub enum Class as "a class" {
        /// A Sec/SPI signal peptide.
        Sp = "SP",
        /// A Sec/SPII lipoprotein signal peptide.
        Lipo = "LIPO",
        /// A Tat/SPI signal peptide.
        Tat = "TAT",
        /// A Tat/SPII lipoprotein signal peptide.
        TatLipo = "TATLIPO",
        /// A Sec/SPIII pilin signal peptide.
        Pilin = "PILIN",
        /// No peptide, but a transmembrane segment.
        Membrane = "TM",
        /// Neither.
        Other = "OTHER" | "NO_SP",
    }
}

impl Kingdom {
    /// Whether its proteins can be of `class`.
    pub(super) fn allows(self, class: Class) -> bool {
        self != Self::Eukarya || class == Class::Sp || !class.is_peptide()
    }
}

impl Class {
    /// The types of signal peptide, which come first in [`Class::ALL`].
    pub const PEPTIDES: &[Self] = Self::ALL.split_at(5).0;

    /// Whether this is a type of signal peptide.
    pub fn is_peptide(self) -> bool {
        Self::PEPTIDES.contains(&self)
    }

    /// Whether a peptide of this class can end after `site` residues. Signal peptidase II needs a cysteine next.
    pub(super) fn can_cut(self, residues: &[u8], site: usize) -> bool {
        !matches!(self, Self::Lipo | Self::TatLipo) || matches!(residues[site], b'C' | b'U')
    }
}

/// The residue labels: four kinds of peptide, then inside, membrane and outside.
pub(super) const REGIONS: &[u8] = b"SLTPIMO";
const PEPTIDE_REGIONS: &[u8] = REGIONS.split_at(4).0;

/// An N-terminus with its true class and a label for each residue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labelled {
    /// Its name.
    pub id: String,
    /// Where it comes from.
    pub kingdom: Kingdom,
    /// Its group for cross-validation, if it has one.
    pub partition: Option<u32>,
    sequence: Sequence,
    class: Class,
    regions: Vec<u8>,
}

impl Labelled {
    /// `regions` has one of `S`, `L`, `T`, `P` (peptide), `I`, `M` or `O` for each residue. Without a peptide,
    /// an `M` makes the class [`Class::Membrane`].
    ///
    /// # Errors
    /// If the labels do not fit the sequence or the class.
    pub fn new(
        id: String,
        kingdom: Kingdom,
        class: Class,
        sequence: Sequence,
        regions: &[u8],
    ) -> Result<Self> {
        let (residues, regions) = (sequence.len(), regions.to_ascii_uppercase());
        ensure!(residues > 0, "the record has no residues");
        ensure!(
            regions.len() == residues,
            "there are {residues} residues and {} labels; one is needed for each",
            regions.len()
        );
        ensure!(
            regions.iter().all(|region| REGIONS.contains(region)),
            "a residue's label is one of S, L, T, P, I, M and O"
        );
        let site = peptide_length(&regions);
        let (peptide, rest) = regions.split_at(site);
        let agrees = match class {
            Class::Membrane => site == 0 && rest.contains(&b'M'),
            Class::Other => site == 0,
            // A type's label is its first letter.
            _ => site > 0 && peptide.iter().all(|&label| label == class.name().as_bytes()[0]),
        };
        ensure!(
            agrees && !rest.iter().any(|label| PEPTIDE_REGIONS.contains(label)),
            "the type {class} disagrees with the residue labels"
        );
        ensure!(
            kingdom.allows(class),
            "the only type of peptide that is predicted for eukaryotes is SP, not {class}"
        );
        ensure!(site < residues, "the peptide fills the record; it needs a residue after its cleavage site");
        let class = if class.is_peptide() { class } else { class_without_peptide(&regions) };
        Ok(Self { id, kingdom, partition: None, sequence, class, regions })
    }

    /// Its residues.
    pub fn sequence(&self) -> &Sequence {
        &self.sequence
    }

    /// Its true class.
    pub fn class(&self) -> Class {
        self.class
    }

    /// The position of the peptide's last residue, counted from 1.
    pub fn site(&self) -> Option<usize> {
        self.class.is_peptide().then(|| peptide_length(&self.regions))
    }

    pub(super) fn regions(&self) -> &[u8] {
        &self.regions
    }
}

fn peptide_length(regions: &[u8]) -> usize {
    regions.iter().take_while(|region| PEPTIDE_REGIONS.contains(region)).count()
}

pub(super) fn class_without_peptide(regions: &[u8]) -> Class {
    if regions.contains(&b'M') { Class::Membrane } else { Class::Other }
}
