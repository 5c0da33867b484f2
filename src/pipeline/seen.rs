//! Knowing a training protein again.

use std::collections::{BTreeSet, HashSet};

use crate::ids::accession;
use crate::protein::Protein;

/// Whether a protein is among those with these `ids` and `fingerprints`: by its sequence or, where either side lacks
/// sequences, by its id.
pub(super) fn seen_among<'a>(
    ids: impl Iterator<Item = &'a String>,
    fingerprints: &'a BTreeSet<u64>,
) -> impl Fn(&Protein) -> bool {
    let ids = HashSet::<_>::from_iter(ids.map(|id| accession(id)));
    move |protein| match protein.sequence.fingerprint().filter(|_| !fingerprints.is_empty()) {
        Some(fingerprint) => fingerprints.contains(&fingerprint),
        None => ids.contains(accession(&protein.id)),
    }
}
