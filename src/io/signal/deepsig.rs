//! Calls in the GFF3 and the JSON of DeepSig 1.2.5, which know one kind of peptide.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::io::table::rounded;
use crate::protein::Protein;
use crate::signal::Call;

/// Its code for a statement that a program made.
const EVIDENCE: &str = "ECO:0000256";

/// The site and the score of a peptide.
fn peptide(call: Option<Call>) -> Option<(usize, f64)> {
    call.and_then(|call| Some((call.site?.position, rounded(call.peptide_probability, 2))))
}

/// No header and nine fields on every line, with the id as it is: Bakta splits each line and looks the id up.
pub(super) fn write_gff3(
    out: &mut impl Write,
    Protein { id, sequence, .. }: &Protein,
    call: Option<Call>,
) -> io::Result<()> {
    if let Some((site, score)) = peptide(call) {
        writeln!(out, "{id}\tprotlens\tSignal peptide\t1\t{site}\t{score:?}\t.\t.\tevidence={EVIDENCE}")?;
    }
    if sequence.is_empty() {
        // A feature needs a position, and Bakta takes no comments.
        return Ok(());
    }
    let start = peptide(call).map_or(1, |(site, _)| site + 1);
    writeln!(out, "{id}\tprotlens\tChain\t{start}\t{}\t.\t.\t.\tevidence={EVIDENCE}", sequence.len())
}

pub(super) fn json(Protein { id, sequence, .. }: &Protein, call: Option<Call>) -> Value {
    let feature = |kind: &str, description: &str, begin: usize, end: usize| {
        let evidence = json!({"code": EVIDENCE, "source": {"name": "SAM", "id": "protlens", "url": ""}});
        json!({"type": kind, "category": "MOLECULE_PROCESSING", "description": description, "begin": begin, "end": end, "evidences": [evidence]})
    };
    let features = peptide(call).map_or(Vec::new(), |(site, score)| {
        let mut signal = feature("SIGNAL", "", 1, site);
        signal["score"] = score.into();
        vec![signal, feature("CHAIN", "Mature protein", site + 1, sequence.len())]
    });
    let residues = String::from_utf8_lossy(sequence.residues());
    json!({"accession": id, "features": features, "sequence": {"length": sequence.len(), "sequence": residues}})
}
