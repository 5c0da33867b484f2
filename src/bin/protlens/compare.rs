//! `protlens compare`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::fuse::Method;
use protlens::heads::Head;
use protlens::io::Output;
use protlens::io::table::{TableWriter, rounded};
use protlens::linalg::Source;
use protlens::pipeline::{Cell, Comparison, Grid, Outcome, Part, Score, Subsets, Task};
use protlens::{Result, report};

use crate::console::Console;
use crate::labelled::with_embeddings;
use crate::training::TrainingArgs;

/// A difference is beyond noise if its corrected p-value is lower.
const SIGNIFICANT: f64 = 0.05;

/// Rank combinations of sources, fusions and heads on held-out proteins
#[derive(Args)]
#[command(
    after_help = "Example:\n  protlens compare enzymes.csv -e esm2-8m -e esm2-35m@6,9 --fuse concat,svd --head logistic,mlp"
)]
pub(crate) struct Compare {
    #[command(flatten)]
    training: TrainingArgs,
    /// Labelled proteins to score every combination on. They play no part in the ranking
    #[arg(long, value_name = "DATA")]
    test: Vec<PathBuf>,
    /// The sets of sources to try
    #[arg(long, default_value_t)]
    subsets: Subsets,
    /// The fusions to try
    #[arg(long, value_name = "METHOD", value_delimiter = ',', default_value = "concat")]
    fuse: Vec<Method>,
    /// The widths of svd and one-to-n to try
    #[arg(long, value_name = "D", value_delimiter = ',')]
    dim: Vec<NonZeroUsize>,
    /// The heads to try
    #[arg(long, value_delimiter = ',', default_value = "logistic")]
    head: Vec<Head>,
    /// The widths of neural heads to try [default: each head's own]
    #[arg(long, value_name = "W", value_delimiter = ',')]
    width: Vec<NonZeroUsize>,
    /// Where to write the ranking
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also write a page with pictures
    #[arg(long, value_name = "R.html")]
    report: Option<PathBuf>,
}

impl Compare {
    pub(crate) fn run(self, seed: u64, console: &Console) -> Result<()> {
        let Self { mut training, subsets, fuse: fusions, head: heads, .. } = self;
        let files = training.open(&self.test, self.report.iter().chain([&self.output]), console)?;
        let (output, [page]) = Output::create_all(&self.output, [&self.report])?;
        let (examples, task) = training.examples(console)?;
        let (marked, examples): (Vec<_>, _) =
            examples.into_iter().partition(|example| example.part == Part::Test);
        let mut tests = Vec::from_iter((!marked.is_empty()).then(|| ("test".to_string(), marked)));
        for path in &self.test {
            let stem = path.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
            let is_taken = ["train", "valid"].contains(&&*stem) || tests.iter().any(|test| test.0 == stem);
            let name = if is_taken { format!("{stem}_{}", tests.len() + 1) } else { stem };
            tests.push((name, training.labels.read(path, None, console)?.examples));
        }

        let mut featuriser = training
            .featuriser(files, false, console)?
            .0
            .with_residues(heads.iter().any(|head| head.reads_residues()));
        let [dims, widths] = [self.dim, self.width].map(|sizes| sizes.into_iter().map(usize::from).collect());
        let grid = Grid {
            subsets,
            fusions,
            dims,
            heads,
            widths,
            paper: training.paper,
            epochs: training.epochs.map(usize::from),
            seed,
            task: Some(task),
        };
        let sources = featuriser.sources();
        grid.cells(&sources)?;
        let data = with_embeddings(&mut featuriser, examples, console)?;
        let (mut names, mut sets) = (Vec::new(), Vec::new());
        for (name, examples) in tests {
            console.warn_about(
                &format!("{name}: proteins that are in the training set too, which flatter its figures"),
                &data.seen_in_training(&examples),
            );
            sets.push(with_embeddings(&mut featuriser, examples, console)?);
            names.push(name);
        }
        console.warn_about(
            "validation proteins that are in the training set too, which flatter the ranking",
            &data.seen_in_training(data.examples.iter().filter(|example| example.part == Part::Validation)),
        );

        let comparison = training
            .resumable(console, |progress| Comparison::run(&data, &Vec::from_iter(&sets), &grid, progress))?;
        let page = page
            .map(|page| page.with_text(&report::comparison(&comparison, &sources, &names)))
            .transpose()?;
        Output::finish_all(page.into_iter().chain([write(
            TableWriter::from(output),
            &comparison,
            &sources,
            &names,
        )?]))?;
        if let Some(components) = comparison.components {
            console.warn(format_args!("with so few proteins, corrected_bits is that of each source's first {components} principal components"));
        }
        console.done(summary(&comparison, &sources));
        Ok(())
    }
}

fn source_names(cell: &Cell, sources: &[Source]) -> String {
    Vec::from_iter(cell.sources.iter().map(|&source| sources[source].name.as_str())).join(" + ")
}

fn is_worse(outcome: &Outcome) -> bool {
    outcome.validation.p_value.is_some_and(|p| p < SIGNIFICANT)
}

fn write(
    mut table: TableWriter<Output>,
    comparison: &Comparison,
    sources: &[Source],
    tests: &[String],
) -> Result<Output> {
    let measures: &[&str] =
        if comparison.task == Task::Numbers { &["rmse", "spearman", "p"] } else { &["accuracy", "p"] };
    let sets = ["valid"].into_iter().chain(tests.iter().map(String::as_str));
    let columns =
        Vec::from_iter(sets.flat_map(|set| measures.iter().map(move |measure| format!("{set}_{measure}"))));
    table.row((
        ["rank", "sources", "fusion", "dim", "head", "width"],
        format!("train_{}", measures[0]),
        columns,
        ["corrected_bits", "gain", "note"],
    ))?;

    // An RMSE is in the labels' units, which may be small.
    let figure =
        |value: f64| if comparison.task == Task::Numbers { value as f32 } else { rounded(value, 4) as f32 };
    let cells = |score: &Score| {
        [Some(figure(score.value))]
            .into_iter()
            .chain(score.spearman.map(|r| Some(rounded(r, 4) as f32)))
            .chain([score.p_value.map(|p| rounded(p, 4) as f32)])
    };
    for (outcome, rank) in comparison.outcomes.iter().zip(1..) {
        let Outcome { cell, dim, train, validation, tests, bits, gain } = outcome;
        let (design, widths) = (cell.design, cell.sources.iter().map(|&source| sources[source].width));
        let width = design.head.is_neural().then(|| design.shape(widths.collect(), 1).width);
        let note = match is_worse(outcome) {
            _ if rank == 1 => "the best",
            true => "worse than the best",
            false => "within noise of the best",
        };
        let scores = Vec::from_iter([validation].into_iter().chain(tests).flat_map(cells));
        table.row((
            (rank, source_names(cell, sources), cell.fusion, dim, design.head, width),
            figure(train.value),
            scores,
            bits.map(|bits| rounded(bits, 2)),
            gain.map(figure),
            note,
        ))?;
    }
    table.finish()
}

fn summary(comparison: &Comparison, sources: &[Source]) -> String {
    let Comparison { task, holdout, outcomes, .. } = comparison;
    let (Outcome { cell, validation, .. }, count) = (&outcomes[0], outcomes.len());
    let fusion = cell.fusion.map_or(String::new(), |fusion| format!(", {fusion}"));
    let measure = if *task == Task::Numbers { "RMSE" } else { "accuracy" };
    let close = outcomes[1..].iter().filter(|outcome| !is_worse(outcome)).count();
    let hypothesis = comparison.information_and_gain().map_or(String::new(), |(r, pairs)| {
        format!("; over {pairs} pairs, shared bits and gain have a rank correlation of {r:.2}")
    });
    format!(
        "the best of {count} is {}{fusion}, {}: {measure} {:.3} on {}; others within noise of it: {close}{hypothesis}",
        source_names(cell, sources),
        cell.design.head,
        validation.value,
        holdout.meaning()
    )
}
