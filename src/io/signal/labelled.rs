//! SignalP's three-line FASTA: `>ID|KINGDOM|TYPE|PARTITION`, residues, and a label for each residue.

use std::path::Path;

use crate::io::fasta::{RawRecord, Records};
use crate::protein::{Sequence, not_a_residue};
use crate::signal::Labelled;
use crate::{Error, Result};

/// Reads every record of `paths`. The partition may be left out, and both lines may be wrapped alike.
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
    let fields: Vec<&str> = record.header.split_whitespace().next().unwrap_or_default().split('|').collect();
    let (fields, partition) = match fields.split_last().map(|(last, rest)| (last.parse().ok(), rest)) {
        Some((Some(partition), rest)) => (rest, Some(partition)),
        _ => (&fields[..], None),
    };
    let [id @ .., kingdom, class] = fields else {
        return Err(not_labelled("this header has too few fields"));
    };
    if id.is_empty() {
        return Err(not_labelled("this header has too few fields"));
    }
    let kingdom = kingdom
        .parse()
        .map_err(|_| not_labelled(&format!("{kingdom:?} is not EUKARYA, NEGATIVE, POSITIVE or ARCHAEA")))?;
    let class = class.parse()?;
    let lines: Vec<&[u8]> = record
        .body
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
        .collect();
    // Every label is also a residue's letter, so only the lines tell where the labels start.
    let (residues, regions) = lines.split_at(lines.len().div_ceil(2));
    let (residues, regions) = (&residues.concat(), &regions.concat());
    let sequence = Sequence::from_bytes(residues).map_err(|offset| not_a_residue(&residues[offset..]))?;
    let mut labelled = Labelled::new(id.join("|"), kingdom, class, sequence, regions)?;
    labelled.partition = partition;
    Ok(labelled)
}

fn not_labelled(cause: &str) -> Error {
    Error::invalid(format!(
        "{cause}; a labelled record's is >ID|KINGDOM|TYPE|PARTITION, such as >P0A910|NEGATIVE|SP|0"
    ))
}
