//! `protlens signal predict`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use protlens::io::signal::{Destinations, Format, predict_stream};
use protlens::io::{Output, check_outputs, fasta, format_extension};
use protlens::relevance::Rule;
use protlens::signal::{Kingdom, Predictor};
use protlens::{Error, Progress, Result};

use super::ModelArgs;
use crate::console::Console;

/// Find each protein's signal peptide, its type and its cleavage site
#[derive(Args)]
#[command(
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
    /// How relevance is shared out
    #[arg(long, value_enum, default_value_t, requires = "relevance")]
    rule: RuleName,
    /// Also write the proteins that have a peptide, with it cut off
    #[arg(long, value_name = "M.faa")]
    mature: Option<PathBuf>,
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
        let outputs = [&self.output].into_iter().chain(&self.relevance).chain(&self.mature);
        check_outputs(self.inputs.iter().chain(&self.model.model), outputs)?;
        let model = self.model.load()?;
        let format = self.format.or(format_extension(&self.output).parse().ok()).unwrap_or_default();
        if !model.architecture().gives_sites() && (format == Format::Gff3 || self.mature.is_some()) {
            let cause = format!(
                "a {} model gives no cleavage site, which GFF3 and --mature need",
                model.architecture()
            );
            return Err(Error::invalid(cause));
        }
        let rule = match self.rule {
            RuleName::DeepTaylor => Rule::DeepTaylor,
            RuleName::Epsilon => Rule::Epsilon(0.01),
            RuleName::Gamma => Rule::Gamma(0.25),
        };
        let (predictor, proteins) =
            (Predictor::new(&model, self.kingdom)?, fasta::Reader::open(&self.inputs)?);
        let (calls, [relevance, mature]) = Output::create_all(&self.output, [&self.relevance, &self.mature])?;
        let destinations =
            Destinations { calls, format, relevance: relevance.map(|output| (output, rule)), mature };
        // Rows that scroll past on a terminal are progress enough, and a bar would tear them.
        if self.output.as_os_str() != "-" {
            console.start("proteins", 0);
        }
        let summary = predict_stream(&predictor, proteins, destinations, console)?;

        console.warn_about("records that repeat an id, all kept", &summary.repeated);
        let total: usize = summary.counts.values().sum();
        if total == 0 {
            console.warn("there are no proteins in the input");
        }
        let name =
            |class: &Option<protlens::signal::Class>| class.map_or("without a call", |class| class.name());
        let counts: String =
            summary.counts.iter().map(|(class, count)| format!(", {count} {}", name(class))).collect();
        console.done(format_args!("{total} proteins{counts}"));
        Ok(())
    }
}
