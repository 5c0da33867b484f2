//! `protlens predict`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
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
        let mut selection = Selection::new(self.part.shard);
        let mut pick = |protein: Protein| selection.pick(&protein.id).map(|is_repeat| (protein, is_repeat));
        let mut proteins =
            proteins(&self.inputs, &featuriser)?.filter_map(|protein| protein.map(&mut pick).transpose());
        let (mut table, top) = (
            TableWriter::from(Output::create(&self.output)?),
            self.top.get().min(model.classes().len()).max(1),
        );
        let more = Vec::from_iter(
            (2..=top).map(|rank| [format!("prediction_{rank}"), format!("confidence_{rank}")]),
        );
        table.row((["id", "prediction", "confidence", "nearest", "similarity", "note"], more))?;

        let (mut count, mut unusual) = (0, 0);
        console.start("proteins", 0);
        while let chunk @ [_, ..] = &proteins.by_ref().take(CHUNK).collect::<Result<Vec<_>>>()?[..] {
            let features =
                featuriser.features(&Vec::from_iter(chunk.iter().map(|(protein, _)| protein)), &Silent)?;
            for ((protein, is_repeat), prediction) in chunk.iter().zip(model.predict(&features, top)?) {
                unusual += usize::from(prediction.as_ref().is_some_and(|prediction| prediction.is_unusual));
                write(&mut table, protein, prediction, *is_repeat, top)?;
            }
            count += chunk.len();
            console.advance(chunk.len() as u64)?;
        }
        table.finish()?.finish()?;
        console.warn_about("records that repeat an id, all kept", &selection.repeats);
        if count == 0 {
            console.warn("there are no proteins in the input");
        }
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
