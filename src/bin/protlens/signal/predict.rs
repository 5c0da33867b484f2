//! `protlens signal predict`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use protlens::io::signal::{Destinations, Format, Summary, predict_stream};
use protlens::io::{Output, check_outputs, fasta, format_extension};
use protlens::relevance::Rule;
use protlens::report::SignalReport;
use protlens::signal::{Class, Kingdom, Predictor};
use protlens::{Error, Progress, Result, Shard};

use super::ModelArgs;
use crate::console::Console;
use crate::shard::ShardArg;

/// Find each protein's signal peptide, its type and its cleavage site
#[derive(Args)]
#[command(
    group = ArgGroup::new("explained").args(["relevance", "report"]).multiple(true),
    after_help = "Example:\n  protlens signal predict proteome.faa.gz -k gramn -o signals.tsv --mature secreted.faa"
)]
pub(crate) struct Predict {
    /// Protein FASTA, plain or gzipped; - is standard input
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// Where the proteins come from
    #[arg(short, long, default_value_t = Kingdom::Any, ignore_case = true)]
    kingdom: Kingdom,
    #[command(flatten)]
    model: ModelArgs,
    /// Where to write the calls
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The format of the calls [default: the extension of --output, else tsv]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Also write how much each residue counted for the call
    #[arg(long, value_name = "R.tsv")]
    relevance: Option<PathBuf>,
    /// How the fast model's relevance is shared out [default: deep-taylor]
    #[arg(long, value_enum, requires = "explained")]
    rule: Option<RuleName>,
    /// Also write the proteins that have a peptide, with it cut off
    #[arg(long, value_name = "M.faa")]
    mature: Option<PathBuf>,
    /// Also write each file's count of each type
    #[arg(long, value_name = "S.tsv")]
    summary: Option<PathBuf>,
    /// Also write a page with pictures
    #[arg(long, value_name = "R.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    part: ShardArg,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum RuleName {
    /// Evidence for the call only; never negative
    #[default]
    DeepTaylor,
    /// Signed, with ε = 0.01
    Epsilon,
    /// Signed, with γ = 0.25
    Gamma,
}

impl Predict {
    pub(super) fn run(self, console: &Console) -> Result<()> {
        let others = [&self.relevance, &self.mature, &self.summary, &self.report];
        check_outputs(
            self.inputs.iter().chain(&self.model.files()),
            others.into_iter().flatten().chain([&self.output]),
        )?;
        // A slip in a name should show before a download, not after it.
        fasta::Reader::open(&self.inputs)?;
        let (model, language) =
            self.model.load(self.relevance.is_some() || self.report.is_some(), console)?;
        let format = self.format.or(format_extension(&self.output).parse().ok()).unwrap_or_default();
        if !model.architecture().gives_sites()
            && (!matches!(format, Format::Tsv | Format::Json) || self.mature.is_some())
        {
            let cause = format!(
                "a {} model gives no cleavage site, which GFF3 and --mature need",
                model.architecture()
            );
            return Err(Error::invalid(cause));
        }
        if self.rule.is_some() && model.language().is_some() {
            return Err(Error::invalid(
                "an accurate model has its own rules for relevance, so it takes no --rule",
            ));
        }
        let rule = match self.rule.unwrap_or_default() {
            RuleName::DeepTaylor => Rule::DeepTaylor,
            RuleName::Epsilon => Rule::Epsilon(0.01),
            RuleName::Gamma => Rule::Gamma(0.25),
        };
        let predictor = Predictor::with_language(&model, self.kingdom, language.as_ref())?;
        let (calls, [relevance, mature, summary, report]) = Output::create_all(&self.output, others)?;
        let mut page = SignalReport::default();
        let report = report.map(|output| (output, &mut page as _));
        let destinations = Destinations { calls, format, relevance, rule, mature, summary, report };
        // Rows that scroll past on a terminal are progress enough, and a bar would tear them.
        if self.output.as_os_str() != "-" {
            console.start("proteins", 0);
        }
        close(
            &predict_stream(&predictor, &self.inputs, self.part.shard, destinations, console)?,
            self.part.shard,
            console,
        );
        Ok(())
    }
}

/// The warnings and the closing line of a run.
pub(super) fn close(summary: &Summary, shard: Shard, console: &Console) {
    let counts = summary.total();
    let total: usize = counts.values().sum();
    console.warn_about_records(total, shard, &summary.repeated);
    let name = |class: &Option<Class>| class.map_or("without a call", |class| class.name());
    let counts: String = counts.iter().map(|(class, count)| format!(", {count} {}", name(class))).collect();
    console.done(format_args!("{total} proteins{counts}"));
}
