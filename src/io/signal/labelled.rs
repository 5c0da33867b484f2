//! SignalP's three-line FASTA: `>ID|KINGDOM|TYPE|PARTITION`, residues, and a label for each residue.

use std::path::Path;

use crate::io::fasta::{RawRecord, Records};
use crate::protein::{Sequence, not_a_residue};
use crate::signal::Labelled;
use crate::{Error, Result};

/// Reads every record of `paths`. The partition may be left out, and lines may be wrapped.
///
/// # Errors
/// Names the file, the line and what is wrong there.
pub fn read_labelled(paths: &[impl AsRef<Path>]) -> Result<Vec<Labelled>> {
    let mut all = Vec::new();
    for path in paths {
        let mut records = Records::open(path.as_ref())?;
        let read = |record: RawRecord<'_>| parse(&record).map_err(|e| e.at(format!("line {}", record.line)));
        while let Some(record) = records.next(read) {
            all.push(record?);
        }
    }
    Ok(all)
}

fn parse(record: &RawRecord<'_>) -> Result<Labelled> {
    let fields: Vec<&str> = record.header.split('|').map(str::trim).collect();
    let (fields, partition) = match fields.split_last().map(|(last, rest)| (last.parse().ok(), rest)) {
        Some((Some(partition), rest)) => (rest, Some(partition)),
        _ => (&fields[..], None),
    };
    let [id @ .., kingdom, class] = fields else { return Err(not_labelled()) };
    if id.is_empty() {
        return Err(not_labelled());
    }
    let (kingdom, class) = (kingdom.parse()?, class.parse()?);
    let letters: Vec<u8> = record.body.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let (residues, regions) = letters.split_at(letters.len().div_ceil(2));
    let sequence = Sequence::from_bytes(residues).map_err(|offset| not_a_residue(&residues[offset..]))?;
    let mut labelled = Labelled::new(id.join("|"), kingdom, class, sequence, regions)?;
    labelled.partition = partition;
    Ok(labelled)
}

fn not_labelled() -> Error {
    Error::invalid("a labelled record's header is >ID|KINGDOM|TYPE|PARTITION, such as >P0A910|NEGATIVE|SP|0")
}
