//! Ids: matching them, and counting and naming those with a problem.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The part of an id by which it is matched: `P12345` for UniProt's `sp|P12345|NAME`, and otherwise all of it.
pub fn accession(id: &str) -> &str {
    let inside = id.strip_prefix("sp|").or(id.strip_prefix("tr|")).and_then(|rest| rest.split('|').next());
    inside.filter(|accession| !accession.is_empty()).unwrap_or(id)
}

/// A count of ids that share some trouble, and the first few of them, for a warning.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    count: usize,
    examples: Vec<String>,
}

impl Tally {
    /// Counts `id`.
    pub fn add(&mut self, id: &str) {
        self.count += 1;
        if self.examples.len() < 3 && !self.examples.iter().any(|example| example == id) {
            self.examples.push(id.into());
        }
    }

    /// How many were counted.
    pub fn count(&self) -> usize {
        self.count
    }
}

/// Such as `12 (P1, P2, P3, …)`.
impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = if self.count > self.examples.len() { ", …" } else { "" };
        write!(f, "{} ({}{more})", self.count, self.examples.join(", "))
    }
}

/// Notices repeated ids in a stream. It keeps a 64-bit hash of each, not the id.
#[derive(Clone, Debug, Default)]
pub struct RepeatedIds {
    seen: HashSet<u64>,
    /// The records whose id had come before.
    pub repeats: Tally,
}

impl RepeatedIds {
    /// Whether `id` has come before.
    pub fn is_repeat(&mut self, id: &str) -> bool {
        let mut hasher = DefaultHasher::new();
        id.hash(&mut hasher);
        let repeat = !self.seen.insert(hasher.finish());
        if repeat {
            self.repeats.add(id);
        }
        repeat
    }
}
