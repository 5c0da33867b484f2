//! `protlens mi`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::dependence::{self, Correlations, Dependence, Shape};
use protlens::io::Output;
use protlens::io::table::{TableWriter, rounded};
use protlens::linalg::{Rows, Source};
use protlens::{Result, report};

use crate::console::Console;
use crate::sources::{SourceArgs, ZERO_ROWS};

type Table = TableWriter<Output>;

/// Measure how much information each pair of embeddings shares
#[derive(Args)]
#[command(after_help = "Example:\n  protlens mi unirep.h5 esm.h5 seqvec.h5 --correlations correlations.tsv")]
pub(crate) struct Mi {
    #[command(flatten)]
    sources: SourceArgs,
    /// Reduce each source to its first D principal components, so that fewer proteins will do
    #[arg(long, value_name = "D")]
    dim: Option<NonZeroUsize>,
    /// Take the rows as they are, without scaling each to unit length
    #[arg(long, alias = "no-normalize")]
    no_normalise: bool,
    /// Where to write the pairs
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also write the angle between each pair of sources
    #[arg(long, value_name = "A.tsv")]
    angles: Option<PathBuf>,
    /// Also write how each feature correlates with the others
    #[arg(long, value_name = "C.tsv")]
    correlations: Option<PathBuf>,
    /// Also write how normal each feature looks, alone and in a pair
    #[arg(long, value_name = "N.tsv")]
    normality: Option<PathBuf>,
    /// Also write a page with pictures
    #[arg(long, value_name = "R.html")]
    report: Option<PathBuf>,
}

impl Mi {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let extras = [&self.angles, &self.correlations, &self.normality, &self.report];
        let mut joined =
            self.sources.open(None, extras.into_iter().flatten().chain([&self.output]), console)?;
        let (pairs, [others @ .., page]) = Output::create_all(&self.output, extras)?;
        let mut pairs = Table::from(pairs);
        let [mut angles, mut correlations, mut normality] = others.map(|output| output.map(Table::from));
        let rows = Rows::new(&mut joined, console);
        let mut rows = if self.no_normalise { rows.unnormalised() } else { rows };

        let (found, sources) =
            (Dependence::measure(&mut rows, self.dim.map(usize::from))?, rows.sources().to_vec());
        console.warn_about(ZERO_ROWS, rows.zero_rows());
        let mut summary = format!("{} sources over {} proteins", sources.len(), found.moments.count);
        if let Some(table) = &mut angles {
            write_angles(table, &mut rows, &sources)?;
        }
        if let Some(table) = &mut correlations {
            let all = Correlations::new(&found.moments)?;
            write_correlations(table, &all, &sources)?;
            summary += &format!("; p < 0.05 means |r| > {:.3}", all.critical_r);
        }
        if let Some(table) = &mut normality {
            write_normality(table, &dependence::normality(&mut rows, &found.moments)?, &sources)?;
        }
        write_pairs(&mut pairs, &found, &sources, console)?;
        let tables = [angles, correlations, normality, Some(pairs)].into_iter().flatten();
        let page = page.map(|page| page.with_text(&report::information(&found, &sources)));
        Output::finish_all(tables.map(TableWriter::finish).chain(page).collect::<Result<Vec<_>>>()?)?;
        console.done(summary);
        Ok(())
    }
}

fn write_pairs(table: &mut Table, found: &Dependence, sources: &[Source], console: &Console) -> Result<()> {
    table.row(["a", "b", "n", "bits", "bias_bits", "corrected_bits", "rank_a", "rank_b"])?;
    found.pairs.iter().try_for_each(|pair| {
        let (a, b) = (&sources[pair.sources.0].name, &sources[pair.sources.1].name);
        if pair.bits.is_infinite() {
            console.warn(format_args!(
                "a direction of {a} follows exactly from {b}, so they share infinitely many bits"
            ));
        }
        for (name, _) in [(a, pair.ranks.0), (b, pair.ranks.1)].into_iter().filter(|source| source.1 == 0) {
            console.warn(format_args!("every row of {name} is the same, so it shares nothing"));
        }
        let bits = [pair.bits, pair.bias_bits, pair.corrected_bits()].map(|bits| rounded(bits, 6));
        table.row((a, b, found.moments.count, bits, pair.ranks))
    })
}

fn write_angles(table: &mut Table, rows: &mut Rows<'_>, sources: &[Source]) -> Result<()> {
    table.row(["a", "b", "mean_radians", "sd_radians"])?;
    dependence::angles(rows)?.into_iter().try_for_each(|angles| {
        let (a, b) = angles.sources;
        table.row((&sources[a].name, &sources[b].name, rounded(angles.mean, 6), rounded(angles.deviation, 6)))
    })
}

/// The source and the number, counted from 1, of each column of the sources side by side.
fn features(sources: &[Source]) -> Vec<(&str, usize)> {
    sources
        .iter()
        .flat_map(|source| (1..=source.width).map(|number| (source.name.as_str(), number)))
        .collect()
}

fn write_correlations(table: &mut Table, all: &Correlations, sources: &[Source]) -> Result<()> {
    let counts = ["source", "feature", "significant", "moderate", "strong", "mean_abs_r"];
    table.row((counts, ["closest_source", "closest_feature", "closest_r", "closest_p"]))?;
    let features = features(sources);
    features.iter().zip(&all.features).try_for_each(|(feature, found)| match found {
        Some(c) => {
            let closest = (features[c.closest], rounded(c.closest_r, 6), c.closest_p);
            table.row((feature, [c.significant, c.moderate, c.strong], rounded(c.mean_size, 6), closest))
        }
        None => table.row((feature, [(); 8])),
    })
}

fn write_normality(table: &mut Table, all: &[dependence::Normality], sources: &[Source]) -> Result<()> {
    let alone = ["source", "feature", "skewness", "excess_kurtosis", "p"];
    table.row((
        alone,
        ["partner_source", "partner_feature", "pair_skewness", "pair_excess_kurtosis", "pair_p"],
    ))?;
    let cells = |shape: Option<Shape>| {
        shape.map_or([None; 3], |s| {
            [rounded(s.skewness, 6), rounded(s.excess_kurtosis, 6), s.p_value].map(Some)
        })
    };
    let features = features(sources);
    features.iter().zip(all).try_for_each(|(feature, found)| {
        table.row((feature, cells(found.alone), features[found.partner], cells(found.together)))
    })
}
