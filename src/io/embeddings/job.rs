//! From FASTA files to a file of embeddings, by way of a store that lets a killed run resume.

use std::path::{Path, PathBuf};

use super::{Contents, EmbeddingWriter, Format, Provenance};
use crate::embed::{Embedder, Settings};
use crate::ids::Tally;
use crate::io::checkpoint::Checkpoint;
use crate::io::output::is_stream;
use crate::io::store::{Key, Store};
use crate::io::{check_outputs, fasta};
use crate::protein::Protein;
use crate::tensor::Tensor;
use crate::{Error, Progress, Result, Selection, Shard};

/// Residues that are read ahead, so that a recurrent model can keep its rows full.
const CHUNK_RESIDUES: usize = 4 << 20;

/// What [`embed_files`] saw.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Records in the shard.
    pub proteins: usize,
    /// Distinct sequences that this run computed. The rest were repeats, or left by an earlier run.
    pub computed: usize,
    /// Records whose id had come before.
    pub repeated_ids: Tally,
    /// Records without residues. They get zeros, or no rows.
    pub empty: Tally,
    /// Records cut at the length limit.
    pub cut: Tally,
    /// Records that look like DNA or RNA, and were embedded as proteins.
    pub nucleotides: Tally,
}

/// Embeds one `shard` of the proteins of `inputs` into `output`, in their order. `progress` advances by residues.
///
/// Work is kept in the folder `OUTPUT.store` until the output is complete, so that the same call goes on
/// where a killed one stopped.
///
/// # Errors
/// Those of the input, the model and the disk. No output appears then.
pub fn embed_files(
    inputs: &[PathBuf],
    shard: Shard,
    checkpoint: &Checkpoint,
    settings: Settings,
    output: &Path,
    progress: &dyn Progress,
) -> Result<Summary> {
    check_outputs(inputs.iter().chain(checkpoint.files()), &Format::of(output)?.files(output))?;
    let (proteins, embedder, weights) =
        (fasta::Reader::open(inputs)?, checkpoint.load(settings)?, checkpoint.hash()?);
    let folder = (!is_stream(output)).then(|| output.with_added_extension("store"));
    let mut store = folder
        .as_ref()
        .map_or_else(|| Store::temporary(&embedder), |folder| Store::open(folder, &embedder, &weights))?;
    let written = work_left(inputs, shard, &embedder, &store).and_then(|residues| {
        progress.start("embedding residues", residues);
        let (records, summary) = fill(proteins, shard, &embedder, &mut store, progress)?;
        write(&records, &embedder, &store, (checkpoint.name(), weights), shard, output).map(|()| summary)
    });
    match (written, folder) {
        (Err(Error::Cancelled), _) => Err(Error::Cancelled),
        (Err(error), Some(folder)) if !store.is_empty() => Err(error
            .at(format!("stopped, with finished proteins kept in {} for the next run", folder.display()))),
        (written, _) => {
            store.remove();
            written
        }
    }
}

fn write(
    records: &[(String, Key)],
    embedder: &Embedder,
    store: &Store<'_>,
    (name, weights): (&str, String),
    shard: Shard,
    output: &Path,
) -> Result<()> {
    let Settings { precision, per_residue, max_length, .. } = *embedder.settings();
    let (name, layers) = (name.into(), embedder.layers().to_vec());
    let contents = Contents {
        rows: records.iter().filter_map(|&(_, key)| store.rows(key)).sum(),
        width: layers.len() * embedder.width(),
        per_residue,
        provenance: Some(Provenance {
            embedder: name,
            layers,
            precision,
            weights: Some(weights),
            max_length: max_length.map(usize::from),
            shard,
        }),
    };
    let mut writer = EmbeddingWriter::create(output, &contents)?;
    records.iter().try_for_each(|(id, key)| writer.push(id, &Tensor::side_by_side(store.get(*key)?)))?;
    writer.finish()
}

/// The residues still to embed; 0 if an input can be read only once. Reading the input through first also
/// finds a fault in it before hours are spent.
fn work_left(inputs: &[PathBuf], shard: Shard, embedder: &Embedder, store: &Store<'_>) -> Result<u64> {
    if !inputs.iter().all(|input| input.is_file()) {
        return Ok(0);
    }
    let own =
        fasta::Reader::open(inputs)?.enumerate().filter(|(i, protein)| protein.is_err() || shard.has(*i));
    store.residues_left(
        own.map(|(_, protein)| {
            protein.and_then(|protein| embedder.check(&protein).map(|()| protein.sequence))
        }),
    )
}

/// Stores every protein's embedding, and returns each record's id and key.
fn fill(
    proteins: fasta::Reader,
    shard: Shard,
    embedder: &Embedder,
    store: &mut Store<'_>,
    progress: &dyn Progress,
) -> Result<(Vec<(String, Key)>, Summary)> {
    let (mut records, mut summary, mut selection) = (Vec::new(), Summary::default(), Selection::new(shard));
    let (mut chunk, mut residues) = (Vec::new(), 0);
    for protein in proteins {
        let protein = protein?;
        if selection.pick(&protein.id).is_none() {
            continue;
        }
        embedder.check(&protein)?;
        let Protein { id, sequence, .. } = protein;
        let remarks = [
            (sequence.is_empty(), &mut summary.empty),
            (embedder.residues(&sequence).len() < sequence.len(), &mut summary.cut),
            (sequence.looks_like_nucleotides(), &mut summary.nucleotides),
        ];
        remarks.into_iter().filter(|remark| remark.0).for_each(|remark| remark.1.add(&id));
        records.push((id, store.key(&sequence)));
        residues += sequence.len() + 1;
        chunk.push(sequence);
        if residues >= CHUNK_RESIDUES {
            summary.computed += store.fill(&std::mem::take(&mut chunk), progress)?;
            residues = 0;
        }
    }
    summary.computed += store.fill(&chunk, progress)?;
    let proteins = records.len();
    Ok((records, Summary { proteins, repeated_ids: selection.repeats, ..summary }))
}
