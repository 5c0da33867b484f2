//! Ids: matching them, and counting and naming those with a problem.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};
use std::hash::{DefaultHasher, Hash, Hasher};

/// `P12345` for UniProt's `sp|P12345|NAME`, and otherwise the whole id.
pub fn accession(id: &str) -> &str {
    let inside = id.strip_prefix("sp|").or(id.strip_prefix("tr|")).and_then(|rest| rest.split('|').next());
    inside.filter(|accession| !accession.is_empty()).unwrap_or(id)
}

/// Finds ids in a list. Two ids match if they are equal or, failing that, if one is the other's bare [`accession`].
///
/// Two long ids never match by accession alone, since they may name two domains or variants of one protein.
#[derive(Clone, Debug, Default)]
pub struct Index {
    by_id: HashMap<String, Vec<usize>>,
    by_accession: HashMap<String, Vec<usize>>,
}

impl Index {
    /// Numbers `ids` from 0.
    pub fn new(ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut index = Self::default();
        for (place, id) in ids.into_iter().map(Into::into).enumerate() {
            if accession(&id) != id {
                index.by_accession.entry(accession(&id).into()).or_default().push(place);
            }
            index.by_id.entry(id).or_default().push(place);
        }
        index
    }

    /// The places of the ids that match `id`, in order.
    pub fn find(&self, id: &str) -> &[usize] {
        let found = self.by_id.get(id).or_else(|| self.by_accession.get(id));
        found.or_else(|| self.by_id.get(accession(id))).map_or(&[], Vec::as_slice)
    }
}

/// Tells repeated ids apart as `ID (2)` and so on, which no header's first word is.
#[derive(Clone, Debug, Default)]
pub struct UniqueNames(HashMap<String, usize>);

impl UniqueNames {
    /// `wanted`, with a number if it is taken.
    pub fn claim(&mut self, wanted: &str) -> String {
        let count = self.0.entry(wanted.into()).or_default();
        *count += 1;
        match *count {
            1 => wanted.into(),
            count => self.claim(&format!("{wanted} ({count})")),
        }
    }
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
