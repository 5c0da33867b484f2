//! Sequences coloured by relevance.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use super::colours::{GREY, INK, signed};
use super::markup::{Anchor, Svg, Text, number};
use super::page::Page;

/// Residues on a line, the size of each one's box, and the room for its line's number.
const LINE: usize = 70;
const BOX: (usize, usize) = (12, 18);
const MARGIN: usize = 50;
/// Shades on either side of white.
const SHADES: f32 = 8.0;
/// A gallery closes at this many proteins or bytes, and draws this much of one protein.
const MOST_PROTEINS: usize = 500;
const MOST_BYTES: usize = 6_000_000;
const MOST_RESIDUES: usize = 5000;

/// What is drawn on a sequence beside its colours. Positions count from 1.
#[derive(Default)]
pub(super) struct Marks {
    /// A cut after this residue.
    pub(super) site: Option<usize>,
    pub(super) regions: Vec<(&'static str, RangeInclusive<usize>)>,
}

/// The first proteins of a run, for as long as there is room.
#[derive(Default)]
pub(super) struct Gallery {
    figures: Page,
    shown: usize,
    offered: usize,
}

impl Gallery {
    /// Draws as many of `residues` as have a `relevance`.
    pub(super) fn add(
        &mut self,
        caption: impl FnOnce() -> String,
        residues: &[u8],
        relevance: &[f32],
        marks: Marks,
    ) {
        self.offered += 1;
        if self.shown < MOST_PROTEINS && self.figures.bytes() < MOST_BYTES {
            let drawn = relevance.len().min(MOST_RESIDUES);
            let cut = if drawn < relevance.len() {
                format!(" The residues after {drawn} are left out.")
            } else {
                String::new()
            };
            self.figures.figure(&(caption() + &cut), &strip(&residues[..drawn], &relevance[..drawn], &marks));
            self.shown += 1;
        }
    }

    /// `things` says what the proteins are.
    pub(super) fn show(&self, page: &mut Page, things: &str) {
        if self.offered > 0 {
            page.heading("Residues");
            page.paragraph("Orange residues raise the score, and blue ones lower it. Each protein has a scale of its own.");
            page.left_out(self.shown, self.offered, things, "the first of the input");
            page.append(&self.figures);
        }
    }
}

fn strip(residues: &[u8], relevance: &[f32], marks: &Marks) -> Svg {
    let pitch = BOX.1 + if marks.regions.is_empty() { 4 } else { 20 };
    let corner = |i: usize| (MARGIN + i % LINE * BOX.0, 4 + i / LINE * pitch);
    let bottom = 4 + residues.len().div_ceil(LINE) * pitch;
    let mut svg = Svg::new((MARGIN + LINE * BOX.0 + 4) as f64, bottom as f64 + 18.0);
    let largest = relevance.iter().fold(0.0_f32, |largest, share| largest.max(share.abs()));

    let mut shades = BTreeMap::<i32, String>::new();
    for (i, share) in relevance.iter().enumerate() {
        let ((x, y), shade) = (corner(i), (share / largest * SHADES).round() as i32);
        write!(shades.entry(shade).or_default(), "M{x} {y}h{0}v{1}h-{0}z", BOX.0, BOX.1)
            .expect("a string takes any text");
    }
    for (shade, boxes) in shades.iter().filter(|(shade, _)| **shade != 0) {
        svg.markup(format_args!(
            r#"<path d="{boxes}" fill="{}"/>"#,
            signed(f64::from(*shade) / f64::from(SHADES))
        ));
    }
    for (first, line) in (0..).step_by(LINE).zip(residues.chunks(LINE)) {
        let (y, letters) = (corner(first).1, String::from_utf8_lossy(line));
        let places: String = (0..line.len()).map(|i| format!("{} ", corner(i).0 + 2)).collect();
        svg.markup(format_args!(
            r#"<text x="{places}" y="{}" font-family="monospace" font-size="13">{}</text>"#,
            y + 13,
            Text(&letters)
        ));
        svg.styled_text(
            (MARGIN as f64 - 8.0, (y + BOX.1 / 2) as f64),
            Anchor::End,
            0,
            GREY,
            &(first + 1).to_string(),
        );
    }

    // The lower corners of a residue's box.
    let below = |position: usize, side: usize| {
        let (x, y) = corner(position - 1);
        ((x + side * BOX.0) as f64, (y + BOX.1) as f64)
    };
    for (name, region) in &marks.regions {
        for run in Vec::from_iter(region.clone()).chunk_by(|_, next| (next - 1) % LINE > 0) {
            let ((left, y), (right, _)) = (below(run[0], 0), below(run[run.len() - 1], 1));
            svg.line(
                [
                    (left + 1.5, y + 1.0),
                    (left + 1.5, y + 4.0),
                    (right - 1.5, y + 4.0),
                    (right - 1.5, y + 1.0),
                ],
                INK,
                1.0,
            );
            svg.text((left.midpoint(right), y + 11.0), Anchor::Middle, name);
        }
    }
    if let Some((x, y)) = marks.site.map(|site| below(site, 1)) {
        svg.line([(x, y - BOX.1 as f64 - 4.0), (x, y + 8.0)], INK, 2.5);
    }

    let (left, y) = ((MARGIN + LINE * BOX.0 - 150) as f64, bottom as f64 + 8.0);
    (-8..=8).for_each(|i| {
        svg.rectangle((left + f64::from(i + 8) * 5.0, y - 4.0), (5.5, 8.0), &signed(f64::from(i) / 8.0))
    });
    svg.styled_text((left - 4.0, y), Anchor::End, 0, GREY, &number(-f64::from(largest)));
    svg.styled_text((left + 90.0, y), Anchor::Start, 0, GREY, &number(largest.into()));
    svg
}
