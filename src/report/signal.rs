//! The report of `signal predict`.

use std::collections::BTreeMap;

use super::page::Page;
use super::plots::{self, Guide, Series, Value};
use super::sequences::{Gallery, Marks};
use crate::nn::Explanation;
use crate::protein::Protein;
use crate::signal::{Call, Class, Regions};

/// The positions around a site that are averaged. The peptide's last residue is -1, and the next is 1.
const AROUND: std::ops::RangeInclusive<isize> = -30..=10;

/// Gathers calls, in memory that does not grow with their number.
#[derive(Default)]
pub struct SignalReport {
    counts: BTreeMap<Option<Class>, usize>,
    /// For each type and position, the sum of the residues' parts of their protein's relevance, and their number.
    profiles: BTreeMap<Class, BTreeMap<isize, (f64, usize)>>,
    gallery: Gallery,
}

impl SignalReport {
    /// Counts one protein, whose `file` is named if there are several. One with a peptide and an `explanation` may also be drawn.
    pub fn add(
        &mut self,
        protein: &Protein,
        file: Option<&str>,
        call: Option<Call>,
        explanation: Option<&Explanation>,
    ) {
        *self.counts.entry(call.map(|call| call.class)).or_default() += 1;
        let Some((call, Explanation { relevance, .. })) =
            call.filter(|call| call.class.is_peptide()).zip(explanation)
        else {
            return;
        };
        let (site, residues) = (call.site.map(|site| site.position), protein.sequence.residues());
        let total = relevance.iter().map(|share| f64::from(share.abs())).sum::<f64>().max(1e-30);
        for (share, distance) in site.into_iter().flat_map(|site| relevance.iter().zip(-(site as isize)..)) {
            let position = distance + isize::from(distance >= 0);
            if AROUND.contains(&position) {
                let (sum, count) = self.profiles.entry(call.class).or_default().entry(position).or_default();
                (*sum, *count) = (*sum + f64::from(*share) / total, *count + 1);
            }
        }
        let regions =
            ["n", "h", "c"].into_iter().zip(call.regions(residues).map(Regions::each).unwrap_or_default());
        let regions = regions.filter_map(|(name, region)| Some((name, region?))).collect();
        let caption = || {
            let cut = call.site.map_or(String::new(), |site| {
                format!(", cut after residue {} ({:.2})", site.position, site.probability)
            });
            let file = file.map_or(String::new(), |file| format!(" in {file}"));
            format!("{}{file}: {} ({:.2}){cut}.", protein.id, call.class, call.probability)
        };
        self.gallery.add(caption, residues, relevance, Marks { site, regions });
    }

    /// The page.
    pub fn html(&self) -> String {
        let (mut page, proteins) = (Page::default(), self.counts.values().sum::<usize>());
        let name = |class: Option<Class>| class.map_or("no call", Class::name).to_string();
        let counts = Vec::from_iter(
            self.counts.iter().map(|(&class, &count)| (name(class), Value(count as f64, None))),
        );
        page.figure(&format!("The calls for {proteins} proteins."), &plots::rows(&counts, "Proteins"));
        if !self.profiles.is_empty() {
            let series = |(&class, profile): (&Class, &BTreeMap<isize, (f64, usize)>)| Series {
                name: format!("{class} ({})", self.counts[&Some(class)]),
                points: profile
                    .iter()
                    .map(|(&position, &(sum, count))| {
                        (position as f64, Value(100.0 * sum / count as f64, None))
                    })
                    .collect(),
            };
            let titles = ["Position from the cleavage site", "Mean part of a protein's relevance, %"];
            page.heading("Around the cleavage site");
            page.figure(
                "The peptide ends at -1, and the mature protein starts at 1.",
                &plots::points(
                    &Vec::from_iter(self.profiles.iter().map(series)),
                    titles,
                    true,
                    Guide::Vertical(0.0),
                ),
            );
        }
        self.gallery.show(&mut page, "proteins with a peptide");
        page.paragraph("Proteins without a peptide are counted, but not drawn.");
        page.finish("Signal peptides")
    }
}

#[cfg(feature = "files")]
impl crate::io::signal::Observer for SignalReport {
    fn add(
        &mut self,
        protein: &Protein,
        file: Option<&str>,
        call: Option<Call>,
        explanation: Option<&Explanation>,
    ) {
        self.add(protein, file, call, explanation);
    }

    fn text(&self) -> String {
        self.html()
    }
}
