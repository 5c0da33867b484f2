//! Residues and sequences.

mod relatives;

use std::str::FromStr;

pub use relatives::relatives;

use crate::{Error, Result};

/// The twenty standard amino acids.
pub const AMINO_ACIDS: &[u8; 20] = b"ACDEFGHIKLMNPQRSTVWY";

/// A protein sequence in upper case, without white space, alignment gaps or a closing `*`.
///
/// Its residues are the letters `A` to `Z`, and `*` for a stop inside it. It may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sequence {
    residues: Vec<u8>,
    had_gaps: bool,
}

impl Sequence {
    /// Cleans up a sequence as it stands in a file.
    ///
    /// # Errors
    /// The offset of the first byte that is not a letter, `*`, a gap (`-` or `.`) or white space.
    pub fn from_bytes(text: &[u8]) -> Result<Self, usize> {
        let (mut residues, mut had_gaps, mut offset) = (Vec::with_capacity(text.len()), false, 0);
        loop {
            let clean = upper_case_prefix(&text[offset..]);
            residues.extend_from_slice(clean);
            offset += clean.len();
            match text.get(offset) {
                None => break,
                Some(byte @ (b'a'..=b'z' | b'*')) => residues.push(byte.to_ascii_uppercase()),
                Some(b'-' | b'.') => had_gaps = true,
                Some(byte) if byte.is_ascii_whitespace() => {}
                Some(_) => return Err(offset),
            }
            offset += 1;
        }
        while residues.pop_if(|last| *last == b'*').is_some() {}
        Ok(Self { residues, had_gaps })
    }

    /// For residues that come from another sequence.
    pub(crate) fn from_residues(residues: &[u8]) -> Self {
        Self { residues: residues.into(), had_gaps: false }
    }

    /// The residues, as ASCII.
    pub fn residues(&self) -> &[u8] {
        &self.residues
    }

    /// Its first `count` residues, or all if it has fewer.
    pub fn start(&self, count: usize) -> &[u8] {
        &self.residues[..count.min(self.len())]
    }

    /// The number of residues.
    pub fn len(&self) -> usize {
        self.residues.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.residues.is_empty()
    }

    /// Whether alignment gaps were taken out.
    pub fn had_gaps(&self) -> bool {
        self.had_gaps
    }

    /// Whether a `*` stands inside the sequence.
    pub fn has_stop(&self) -> bool {
        self.residues.contains(&b'*')
    }

    /// Whether this is almost surely DNA or RNA: at least 20 letters, 95% of them bases or `N`, and all four
    /// bases present. Repeats of glycine and alanine, as in silk, do not count.
    pub fn looks_like_nucleotides(&self) -> bool {
        let mut others = self.residues.iter().filter(|letter| !b"ACGTUN".contains(letter));
        let has = |bases: &[u8]| self.residues.iter().any(|letter| bases.contains(letter));
        self.len() >= 20
            && others.nth(self.len() / 20).is_none()
            && [&b"A"[..], b"C", b"G", b"TU"].into_iter().all(has)
    }

    /// A hash (FNV-1a) that is the same in every release; `None` if it is empty.
    pub(crate) fn fingerprint(&self) -> Option<u64> {
        let hash = |hash: u64, &residue: &u8| (hash ^ u64::from(residue)).wrapping_mul(0x100_0000_01b3);
        (!self.is_empty()).then(|| self.residues.iter().fold(0xcbf2_9ce4_8422_2325, hash))
    }
}

/// The upper-case letters that `text` starts with. They are nearly all of a file, so it tests eight at a time.
fn upper_case_prefix(text: &[u8]) -> &[u8] {
    const EACH: u64 = u64::MAX / 255;
    let (words, rest) = text.as_chunks::<8>();
    for (i, &word) in words.iter().enumerate() {
        // A byte's top bit ends up set if it is below `A`, above `Z`, or not ASCII. A carry spoils only later bytes.
        let word = u64::from_le_bytes(word);
        let odd = (!word.wrapping_add(EACH * (0x80 - 0x41)) | word.wrapping_add(EACH * (0x7f - 0x5a)) | word)
            & (EACH * 0x80);
        if odd != 0 {
            return &text[..8 * i + odd.trailing_zeros() as usize / 8];
        }
    }
    &text[..8 * words.len() + rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count()]
}

impl FromStr for Sequence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_bytes(text.as_bytes()).map_err(|offset| not_a_residue(&text.as_bytes()[offset..]))
    }
}

/// The error for text that [`Sequence::from_bytes`] refused, from the offending byte on.
pub(crate) fn not_a_residue(rest: &[u8]) -> Error {
    let character = String::from_utf8_lossy(&rest[..rest.len().min(4)]).chars().next().unwrap_or_default();
    Error::invalid(format!("{character:?} is not a residue; a sequence may hold only letters, '*' and gaps"))
}

/// A named protein.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Protein {
    /// The first word of its header.
    pub id: String,
    /// The rest of its header.
    pub description: String,
    /// Its residues.
    pub sequence: Sequence,
}

impl Protein {
    /// Whether Prodigal found it running off a contig's edge, so that its first residue is not its first.
    pub fn lacks_start(&self) -> bool {
        self.description.split([';', ' ']).any(|field| field == "start_type=Edge")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sequence(text: &str) -> Sequence {
        text.parse().unwrap()
    }

    #[test]
    fn cleans_up() {
        assert_eq!(sequence("mk T\r\n\nAY**\n").residues(), b"MKTAY");
        assert!(sequence("*").is_empty());
        assert!(sequence("MK*T*").has_stop() && !sequence("MKT*").has_stop());
        let aligned = sequence("--MK.T-*-");
        assert!(aligned.residues() == b"MKT" && aligned.had_gaps());
    }

    #[test]
    fn a_clean_run_ends_at_any_other_byte() {
        for (byte, place) in (0..=255_u8).flat_map(|byte| (0..11).map(move |place| (byte, place))) {
            let mut text = *b"AZAZMKTAYIZ";
            text[place] = byte;
            assert_eq!(upper_case_prefix(&text).len(), if byte.is_ascii_uppercase() { 11 } else { place });
        }
    }

    #[test]
    fn names_a_foreign_character() {
        assert_eq!(Sequence::from_bytes(b"MK\nT7"), Err(4));
        assert!("MKé".parse::<Sequence>().unwrap_err().to_string().starts_with("'é'"));
    }

    #[test]
    fn tells_nucleotides_from_simple_proteins() {
        assert!(sequence("atgaaaaagacagctatcgcgattgca").looks_like_nucleotides());
        assert!(sequence("AUGAAAAAGACAGCUAUCGCGNNNGCA").looks_like_nucleotides());
        assert!(!sequence("GAGAGAGAGAGAGAGAGAGAGAGAGAG").looks_like_nucleotides());
        assert!(!sequence("MKKTAIAIAVALAGFATVAQAAPKDNC").looks_like_nucleotides());
    }
}
