//! The report of `explain`.

use super::markup::number;
use super::page::Page;
use super::plots::{self, Value};
use super::sequences::{Gallery, Marks};
use crate::linalg::Source;
use crate::pipeline::Attribution;
use crate::protein::Protein;

/// Proteins whose sources' shares are listed, and sources that are.
const LISTED: (usize, usize) = (200, 40);

/// Gathers explanations, in memory that does not grow with their number.
pub struct ExplanationReport {
    /// The sources, and then the biases.
    names: Vec<String>,
    sums: Vec<f64>,
    count: usize,
    rows: Vec<Vec<String>>,
    gallery: Gallery,
}

impl ExplanationReport {
    /// For a model with these `sources`.
    pub fn new(sources: &[Source]) -> Self {
        let names = Vec::from_iter(
            sources.iter().map(|source| source.name.clone()).chain(["the head's biases".into()]),
        );
        Self { sums: vec![0.0; names.len()], names, count: 0, rows: Vec::new(), gallery: Gallery::default() }
    }

    /// Adds one protein.
    pub fn add(&mut self, protein: &Protein, found: &Attribution<'_>) {
        let Attribution { class, score, residues, sources: (shares, leak), .. } = found;
        let shares = Vec::from_iter(shares.iter().map(|&share| f64::from(share)).chain([leak.bias]));
        self.sums.iter_mut().zip(&shares).for_each(|(sum, share)| *sum += share);
        self.count += 1;
        let score = number((*score).into());
        if self.rows.len() < LISTED.0 {
            let start = [protein.id.clone(), class.unwrap_or_default().into(), score.clone()];
            self.rows.push(start.into_iter().chain(shares.into_iter().take(LISTED.1).map(number)).collect());
        }
        if !residues.is_empty() {
            let caption = || {
                format!(
                    "{}: {}, {score}.",
                    protein.id,
                    class.map_or("score".into(), |class| format!("score of {class}"))
                )
            };
            self.gallery.add(caption, protein.sequence.residues(), residues, Marks::default());
        }
    }

    /// The page.
    pub fn html(&self) -> String {
        let (mut page, count) = (Page::default(), self.count);
        let means = self
            .names
            .iter()
            .zip(&self.sums)
            .map(|(name, sum)| (name.clone(), Value(sum / count.max(1) as f64, None)));
        page.figure(
            &format!("Each source's share of the score, over {count} proteins."),
            &plots::rows(&Vec::from_iter(means), "Mean share"),
        );
        self.gallery.show(&mut page, "proteins");
        page.heading("Each protein's sources");
        page.left_out(self.rows.len(), count, "proteins", "the first of the input");
        page.left_out(LISTED.1, self.names.len(), "shares", "the first");
        let header =
            ["id", "class", "score"].into_iter().chain(self.names.iter().take(LISTED.1).map(String::as_str));
        page.table(&Vec::from_iter(header), self.rows.clone());
        page.finish("What drove the predictions")
    }
}
