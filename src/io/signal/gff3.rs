//! Calls as GFF3: a `polypeptide` line for each protein, and a `signal_peptide` line where it has one.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::calls::CallRow;

pub(super) const HEADER: &str = "##gff-version 3\n";

pub(super) fn write(out: &mut impl Write, row: &CallRow<'_>, length: usize) -> io::Result<()> {
    let id = Escaped(row.id, |byte| byte.is_ascii_alphanumeric() || b".:^*$@!+_?-|".contains(&byte));
    let note = row.note.as_deref().map(|note| Escaped(note, |byte| !b";=&,%".contains(&byte)));
    if length == 0 {
        // A feature needs at least one position.
        return writeln!(out, "# {id}: empty sequence");
    }
    let score = row.probability.map_or(".".into(), |probability| probability.to_string());
    let attributes =
        [row.prediction.map(|class| format!("prediction={class}")), note.map(|note| format!("Note={note}"))];
    let attributes: Vec<String> = attributes.into_iter().flatten().collect();
    writeln!(out, "{id}\tprotlens\tpolypeptide\t1\t{length}\t{score}\t.\t.\t{}", attributes.join(";"))?;
    if let (Some(class), Some(site), Some(probability)) =
        (row.prediction, row.cleavage_site, row.site_probability)
    {
        let attributes = format!("prediction={class};site_probability={probability}");
        writeln!(out, "{id}\tprotlens\tsignal_peptide\t1\t{site}\t{score}\t.\t.\t{attributes}")?;
    }
    Ok(())
}

/// Text with every byte that the function does not allow percent-encoded.
struct Escaped<'a>(&'a str, fn(u8) -> bool);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.bytes().try_for_each(|byte| {
            if self.1(byte) { char::from(byte).fmt(f) } else { write!(f, "%{byte:02X}") }
        })
    }
}
