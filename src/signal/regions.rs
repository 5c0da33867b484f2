//! The parts of a signal peptide. The data has no labels for them, so they follow by rule from the type and the site.

use std::ops::RangeInclusive;

use super::call::Call;
use super::labels::Class;

/// Kyte and Doolittle's hydropathy (1982), in tenths, for the letters from `A`. Unknown ones have 0.
const HYDROPATHY: [i32; 26] = [
    18, 0, 25, -35, -35, 28, -4, -32, 45, 0, -39, 38, 19, -35, 0, -16, -35, -45, -8, -7, 25, 42, -9, 0, -13,
    0,
];
/// The fewest residues of an n-region.
const SHORTEST_N: usize = 2;

/// Positions, counted from 1. Those that there are cover the peptide, in this order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regions {
    /// The charged start.
    pub n: RangeInclusive<usize>,
    /// The hydrophobic core. A pilin has its own after the site, and so none here.
    pub h: Option<RangeInclusive<usize>>,
    /// The polar end, or the end of a lipobox.
    pub c: Option<RangeInclusive<usize>>,
}

impl Regions {
    /// The n-, h- and c-region in turn.
    pub fn each(self) -> [Option<RangeInclusive<usize>>; 3] {
        [Some(self.n), self.h, self.c]
    }
}

impl Call {
    /// The regions of its peptide, given the `residues` that it was made for. The h-region is the stretch with the
    /// highest total hydropathy that leaves room for the other two, and follows a Tat peptide's twin arginines.
    pub fn regions(&self, residues: &[u8]) -> Option<Regions> {
        let peptide = residues.get(..self.site?.position)?;
        let is_lipo = matches!(self.class, Class::Lipo | Class::TatLipo);
        let last = peptide.len().saturating_sub(if is_lipo { 2 } else { 3 });
        if self.class == Class::Pilin || last <= SHORTEST_N {
            return Some(Regions { n: 1..=peptide.len(), h: None, c: None });
        }
        // Twins within a core's length of the end are not the motif.
        let twins = peptide[..last.saturating_sub(8)].windows(2).rposition(|pair| pair == b"RR");
        let first = twins
            .filter(|_| matches!(self.class, Class::Tat | Class::TatLipo))
            .map_or(SHORTEST_N, |twins| twins + 2);
        let hydropathy = |residue: &u8| HYDROPATHY.get(usize::from(residue.wrapping_sub(b'A'))).unwrap_or(&0);
        // A lipobox follows its core directly.
        let stretches = (first..last)
            .flat_map(|start| (if is_lipo { last } else { start + 1 }..=last).map(move |end| start..end));
        let core =
            stretches.max_by_key(|stretch| peptide[stretch.clone()].iter().map(hydropathy).sum::<i32>())?;
        Some(Regions {
            n: 1..=core.start,
            h: Some(core.start + 1..=core.end),
            c: Some(core.end + 1..=peptide.len()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::call::Site;
    use super::*;

    /// The peptide, with a space after each region.
    fn parts(class: Class, peptide: &str) -> String {
        let call = Call {
            class,
            probability: 1.0,
            peptide_probability: 1.0,
            site: Some(Site { position: peptide.len(), probability: 1.0 }),
        };
        let regions = call.regions(peptide.as_bytes()).unwrap().each();
        Vec::from_iter(
            regions.into_iter().flatten().map(|region| &peptide[region.start() - 1..*region.end()]),
        )
        .join(" ")
    }

    #[test]
    fn well_known_peptides() {
        assert_eq!(parts(Class::Sp, "MKKTAIAIAVALAGFATVAQA"), "MKKT AIAIAVALAGFATV AQA");
        assert_eq!(parts(Class::Lipo, "MKATKLVLGAVILGSTLLAG"), "MKATK LVLGAVILGSTLL AG");
        assert_eq!(
            parts(Class::Tat, "MNNNDLFQASRRRFLAQLGGLTVAGMLGPSLLTPRRATA"),
            "MNNNDLFQASRRR FLAQLGGLTVAGMLGPSLL TPRRATA"
        );
        assert_eq!(parts(Class::Pilin, "MKAQKG"), "MKAQKG");
    }

    #[test]
    fn regions_cover_any_peptide() {
        for (&class, length) in
            Class::PEPTIDES.iter().flat_map(|class| (1..=24).map(move |length| (class, length)))
        {
            for peptide in
                ["MRRRRRRRRRRRRRRRRRRRRRRR", "ML*XLLDDLLRRLLAAKKLLAAZZ"].map(|text| &text[..length])
            {
                assert_eq!(parts(class, peptide).replace(' ', ""), peptide);
            }
        }
    }
}
