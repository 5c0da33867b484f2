//! `protlens predict`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use protlens::ids::Tally;
use protlens::io::table::{TableWriter, rounded};
use protlens::io::{Output, fasta};
use protlens::pipeline::{Answer, Prediction};
use protlens::protein::Protein;
use protlens::tensor::Precision;
use protlens::{Progress, Result, Selection, Silent};

use crate::console::Console;
use crate::labelled::{ModelArgs, proteins};
use crate::shard::ShardArg;

/// Proteins that are embedded and predicted at once.
const CHUNK: usize = 1024;

/// Predict the label of each protein with a trained model
#[derive(Args)]
#[command(
    after_help = "Example:\n  protlens predict enzymes.safetensors proteome.faa --top 3 -o predictions.tsv"
)]
pub(crate) struct Predict {
    #[command(flatten)]
    model: ModelArgs,
    /// Protein FASTA, plain or gzipped; - is standard input [default: every protein in the files of -x]
    #[arg(value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// Give the K likeliest classes
    #[arg(long, value_name = "K", default_value = "1")]
    top: NonZeroUsize,
    /// Where to write the predictions
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    part: ShardArg,
}

impl Predict {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        // A slip in a name should show before a download, not after it.
        fasta::Reader::open(&self.inputs)?;
        let (model, mut featuriser) =
            self.model.open(&self.inputs, [&self.output], Precision::Fast, None, console)?;
        let (mut proteins, mut selection) =
            (proteins(&self.inputs, &mut featuriser)?, Selection::new(self.part.shard));
        let (mut table, top) = (
            TableWriter::from(Output::create(&self.output)?),
            self.top.get().min(model.classes().len()).max(1),
        );
        let more = Vec::from_iter(
            (2..=top).map(|rank| [format!("prediction_{rank}"), format!("confidence_{rank}")]),
        );
        table.row((["id", "prediction", "confidence", "nearest", "similarity", "note"], more))?;

        let (mut count, mut unusual, mut missing) = (0, 0, Tally::default());
        console.start("proteins", 0);
        loop {
            let mut chunk = Vec::new();
            while chunk.len() < CHUNK
                && let Some(protein) = proteins.next().transpose()?
            {
                match selection.pick(&protein.id) {
                    Some(is_repeat) => chunk.push((protein, is_repeat)),
                    None => featuriser.pass_over(&protein)?,
                }
            }
            if chunk.is_empty() {
                break;
            }
            let features =
                featuriser.features(&Vec::from_iter(chunk.iter().map(|(protein, _)| protein)), &Silent)?;
            for ((protein, is_repeat), prediction) in chunk.iter().zip(model.predict(&features, top)?) {
                unusual += usize::from(prediction.as_ref().is_some_and(|prediction| prediction.is_unusual));
                if prediction.is_none() {
                    missing.add(&protein.id);
                }
                write(&mut table, protein, prediction, *is_repeat, top)?;
            }
            count += chunk.len();
            console.advance(chunk.len() as u64)?;
        }
        table.finish()?.finish()?;
        console.warn_about_records(count, self.part.shard, &selection.repeats);
        console.warn_about("proteins without a sequence or an embedding, given an empty row", &missing);
        console.done(format_args!("{count} proteins, of which {unusual} are unlike the training set"));
        Ok(())
    }
}

fn write(
    table: &mut TableWriter<Output>,
    protein: &Protein,
    prediction: Option<Prediction<'_>>,
    repeated: bool,
    top: usize,
) -> Result<()> {
    let notes = [
        (prediction.is_none(), "no sequence or no embedding"),
        (prediction.as_ref().is_some_and(|prediction| prediction.is_unusual), "unlike the training set"),
        (protein.sequence.looks_like_nucleotides(), "DNA or RNA"),
        (repeated, "repeated id"),
    ];
    let note =
        Vec::from_iter(notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))).join("; ");
    let mut answers = match prediction.as_ref().map(|prediction| &prediction.answer) {
        Some(Answer::Classes(ranked)) => {
            ranked.iter().map(|&(class, p)| (class.to_string(), Some(rounded(p, 4)))).collect()
        }
        Some(Answer::Number(number)) => vec![(number.to_string(), None)],
        None => Vec::new(),
    };
    answers.resize(top, (String::new(), None));
    let (nearest, similarity) =
        prediction.map(|prediction| (prediction.nearest, rounded(prediction.similarity, 4))).unzip();
    table.row((&protein.id, &answers[0], nearest, similarity, note, &answers[1..]))
}
