//! `protlens eval`.

use std::path::PathBuf;

use clap::Args;
use protlens::io::Output;
use protlens::io::table::{TableWriter, rounded};
use protlens::metrics::share;
use protlens::pipeline::{Evaluation, Figures, Part};
use protlens::tensor::Precision;
use protlens::{Result, report};

use crate::console::Console;
use crate::labelled::{LabelArgs, ModelArgs, with_embeddings};

type Table = TableWriter<Output>;

/// Score a trained model on labelled proteins
#[derive(Args)]
#[command(
    after_help = "Example:\n  protlens eval enzymes.safetensors new_enzymes.csv --per-class classes.tsv"
)]
pub(crate) struct Eval {
    #[command(flatten)]
    model: ModelArgs,
    /// FASTA with key=value in its headers, or a table. Each gets a row, or one for each set that it marks
    #[arg(value_name = "DATA", required = true)]
    data: Vec<PathBuf>,
    #[command(flatten)]
    labels: LabelArgs,
    /// Where to write the figures
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Also write each class's precision, recall and F1
    #[arg(long, value_name = "C.tsv")]
    per_class: Option<PathBuf>,
    /// Also write how often each class was taken for each
    #[arg(long, value_name = "M.tsv")]
    confusions: Option<PathBuf>,
    /// Also write a page with pictures
    #[arg(long, value_name = "R.html")]
    report: Option<PathBuf>,
}

impl Eval {
    pub(crate) fn run(mut self, console: &Console) -> Result<()> {
        let (inputs, others) = (
            self.data.iter().chain(&self.labels.sequences),
            [&self.per_class, &self.confusions, &self.report],
        );
        let (model, mut featuriser) = self.model.open(
            inputs,
            others.into_iter().flatten().chain([&self.output]),
            Precision::Fast,
            self.labels.cache()?,
            console,
        )?;
        let (output, [per_class, confusions, page]) = Output::create_all(&self.output, others)?;
        self.labels.label.get_or_insert_with(|| model.label_name().into());

        let mut sets = Vec::new();
        for path in &self.data {
            let examples = self.labels.read(path, None, console)?.examples;
            let is_split = examples.iter().any(|example| example.part != examples[0].part);
            for &part in Part::ALL.iter().filter(|&&part| examples.iter().any(|example| example.part == part))
            {
                let name =
                    if is_split { format!("{}:{part}", path.display()) } else { path.display().to_string() };
                let data = with_embeddings(
                    &mut featuriser,
                    examples.iter().filter(|example| example.part == part).cloned().collect(),
                    console,
                )?;
                let mut evaluation = Evaluation::default();
                evaluation.add(&model, &data.examples, &data.features)?;
                console.warn_about(
                    &format!("{name}: proteins that were in the training set, which flatter the figures"),
                    &evaluation.seen_in_training,
                );
                console.warn_about(
                    &format!("{name}: proteins of a class that the model lacks, counted as wrong"),
                    &evaluation.unknown_class,
                );
                sets.push((name, evaluation));
            }
        }
        type Writer = fn(&mut Table, &[(String, Evaluation)]) -> Result<()>;
        let writers: [(_, Writer); 3] =
            [(Some(output), write_figures), (per_class, write_classes), (confusions, write_confusions)];
        let mut written =
            Vec::from_iter(page.map(|page| page.with_text(&report::evaluation(&sets))).transpose()?);
        for (mut table, write) in
            writers.into_iter().filter_map(|(output, write)| Some((Table::from(output?), write)))
        {
            write(&mut table, &sets)?;
            written.push(table.finish()?);
        }
        Output::finish_all(written)?;
        console.done(Vec::from_iter(sets.iter().map(|(_, set)| set.figures().to_string())).join("; "));
        Ok(())
    }
}

fn write_figures(table: &mut Table, sets: &[(String, Evaluation)]) -> Result<()> {
    table.row([
        "set",
        "n",
        "accuracy",
        "accuracy_low",
        "accuracy_high",
        "top5",
        "macro_f1",
        "mcc",
        "spearman",
        "rmse",
        "in_training",
    ])?;
    sets.iter().try_for_each(|(name, set)| {
        let seen = set.seen_in_training.count();
        match set.figures() {
            Figures::Classes { count, accuracy, interval: (low, high), top5, macro_f1, mcc } => table.row((
                name,
                count,
                [accuracy, low, high, top5, macro_f1, mcc].map(|figure| rounded(figure, 4)),
                [(); 2],
                seen,
            )),
            Figures::Numbers { count, spearman, rmse } => {
                table.row((name, count, [(); 6], rounded(spearman, 4), rmse as f32, seen))
            }
        }
    })
}

fn write_classes(table: &mut Table, sets: &[(String, Evaluation)]) -> Result<()> {
    table.row(["set", "class", "n", "predicted", "precision", "recall", "f1"])?;
    for (name, set) in sets {
        for (class, counts) in set.confusions().classes() {
            let shares = [counts.predicted, counts.actual]
                .map(|whole| (whole > 0).then(|| rounded(share(counts.correct, whole), 4)));
            table.row((name, class, counts.actual, counts.predicted, shares, rounded(counts.f1(), 4)))?;
        }
    }
    Ok(())
}

fn write_confusions(table: &mut Table, sets: &[(String, Evaluation)]) -> Result<()> {
    table.row(["set", "label", "prediction", "n"])?;
    sets.iter()
        .try_for_each(|(name, set)| set.confusions().iter().try_for_each(|cells| table.row((name, cells))))
}
