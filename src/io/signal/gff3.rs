//! Calls as GFF3: a `polypeptide` line for each protein, and lines for its peptide and that peptide's regions.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::calls::CallRow;
use crate::signal::Regions;

pub(super) const HEADER: &str = "##gff-version 3\n";

/// The Sequence Ontology's names of the n-, h- and c-region.
const REGIONS: [&str; 3] =
    ["n_terminal_region", "central_hydrophobic_region_of_signal_peptide", "c_terminal_region"];

pub(super) fn write(
    out: &mut impl Write,
    row: &CallRow<'_>,
    length: usize,
    regions: Option<Regions>,
) -> io::Result<()> {
    let id = Escaped(row.id, |byte| byte.is_ascii_alphanumeric() || b".:^*$@!+_?-|".contains(&byte));
    let value = |text| Escaped(text, |byte| (b' '..=b'~').contains(&byte) && !b";=&,%".contains(&byte));
    let (note, file) = (row.note.as_deref().map(value), row.file.map(|file| format!("file={}", value(file))));
    if length == 0 {
        // A feature needs at least one position.
        return writeln!(out, "# {id}: empty sequence");
    }
    let score = row.probability.map_or(".".into(), |probability| probability.to_string());
    let attributes = [
        row.prediction.map(|class| format!("prediction={class}")),
        note.map(|note| format!("Note={note}")),
        file.clone(),
    ];
    let attributes: Vec<String> = attributes.into_iter().flatten().collect();
    writeln!(out, "{id}\tprotlens\tpolypeptide\t1\t{length}\t{score}\t.\t.\t{}", attributes.join(";"))?;
    if let (Some(class), Some(site), Some(probability)) =
        (row.prediction, row.cleavage_site, row.site_probability)
    {
        let file = file.map_or(String::new(), |file| format!(";{file}"));
        let attributes = format!("prediction={class};site_probability={probability}{file}");
        writeln!(out, "{id}\tprotlens\tsignal_peptide\t1\t{site}\t{score}\t.\t.\t{attributes}")?;
        let regions = regions.map(Regions::each).unwrap_or_default();
        for (name, region) in
            REGIONS.into_iter().zip(regions).filter_map(|(name, region)| Some((name, region?)))
        {
            writeln!(
                out,
                "{id}\tprotlens\t{name}\t{}\t{}\t.\t.\t.\tprediction={class}{file}",
                region.start(),
                region.end()
            )?;
        }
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
