//! Joining embedding files by id.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Format;
use super::shards::{self, Shards};
use crate::Result;
use crate::error::ensure;
use crate::ids::{Index, RepeatedIds, Tally};
use crate::io::check_outputs;
use crate::linalg::{Source, Sources};
use crate::tensor::{MatMut, Tensor, rows_per_task};

/// The proteins that several sources have in common, in the order of the first. Per-residue embeddings are
/// averaged as they are read.
pub struct Joined {
    inputs: Vec<Shards>,
    sources: Vec<Source>,
    /// For each input, where it has each protein.
    places: Vec<Vec<usize>>,
    warnings: Vec<(String, Tally)>,
}

impl Joined {
    /// Each of `sources` is a file, a folder of shards, or shards joined by commas.
    ///
    /// # Errors
    /// If one cannot be read, only some have ids, an id stands for two embeddings, or no protein is in all.
    pub fn open(sources: &[PathBuf]) -> Result<Self> {
        ensure!(!sources.is_empty(), "no source is given");
        let opened: Vec<Result<Shards>> = sources.par_iter().map(|source| Shards::open(source)).collect();
        let inputs = opened.into_iter().collect::<Result<Vec<_>>>()?;
        let (first, mut warnings) = (&inputs[0], Vec::new());
        for input in &inputs {
            warnings.push(("files of no known kind, left out".into(), input.skipped.clone()));
            let (with, without) = if first.has_ids() { (first, input) } else { (input, first) };
            ensure!(
                input.has_ids() == first.has_ids(),
                "{} has ids and {} has none, so their rows cannot be matched; an array's ids go in NAME.ids.txt beside it",
                with.name,
                without.name
            );
            let (a, b) = (first.len(), input.len());
            ensure!(
                first.has_ids() || a == b,
                "{} has {a} rows and {} has {b}, and there are no ids to match them by",
                first.name,
                input.name
            );
        }
        // With the same ids in the same order, even a repeated one is unambiguous.
        let places = if inputs.iter().all(|input| input.ids().eq(first.ids())) {
            let mut ids = RepeatedIds::default();
            first.ids().for_each(|id| _ = ids.is_repeat(id));
            warnings.push(("rows that repeat an id, all kept".into(), ids.repeats));
            vec![(0..first.len()).collect(); inputs.len()]
        } else {
            join(&inputs, &mut warnings)?
        };
        Ok(Self { sources: inputs.iter().flat_map(Shards::sources).collect(), inputs, places, warnings })
    }

    /// Checks that none of `outputs` would replace a file of `sources` or one of `others`, or become a shard.
    ///
    /// # Errors
    /// If one would, or if a folder cannot be listed or holds no embeddings.
    pub fn check_outputs<'a>(
        sources: &[PathBuf],
        others: impl IntoIterator<Item = &'a PathBuf>,
        outputs: &[&PathBuf],
    ) -> Result<()> {
        let with_companions =
            |path: &Path| Format::named_by(path).map_or(vec![path.into()], |format| format.files(path));
        let mut inputs = Vec::from_iter(others.into_iter().cloned());
        for source in sources {
            inputs.extend(
                shards::paths(source, &mut Tally::default())?.iter().flat_map(|path| with_companions(path)),
            );
        }
        check_outputs(&inputs, outputs.iter().copied())?;
        let mut pairs = sources.iter().flat_map(|source| outputs.iter().map(move |output| (source, output)));
        pairs.try_for_each(|(source, output)| {
            ensure!(
                !shards::would_join(output, source),
                "{} would be read as a shard of {}; write it to another folder",
                output.display(),
                source.display()
            );
            Ok(())
        })
    }

    /// Ids that were unmatched or repeated, each kind with what became of it.
    pub fn warnings(&self) -> &[(String, Tally)] {
        &self.warnings
    }

    /// Whether its sources have ids.
    pub(crate) fn has_ids(&self) -> bool {
        self.inputs[0].has_ids()
    }

    /// The id of protein `index` in the first source, or its row number if there are no ids.
    pub fn label(&self, index: usize) -> String {
        self.inputs[0].id(self.places[0][index]).map_or_else(|| (index + 1).to_string(), String::from)
    }

    /// Checks that these `proteins`, which all match `id`, have one embedding.
    pub(in crate::io) fn check_alike(&self, id: &str, proteins: &[usize]) -> Result<()> {
        self.inputs.iter().zip(&self.places).try_for_each(|(input, places)| {
            input.check_alike(id, &Vec::from_iter(proteins.iter().map(|&protein| places[protein])))
        })
    }

    /// Fills a row of `out` for each of `proteins`, with the sources side by side.
    pub(in crate::io) fn read_rows(&self, proteins: &[usize], mut out: MatMut<'_, f32>) -> Result<()> {
        let mut tasks = Vec::new();
        for (input, places) in self.inputs.iter().zip(&self.places) {
            let mut columns;
            (columns, out) = out.split_cols(input.width());
            for proteins in proteins.chunks(rows_per_task(input.width())) {
                let rows;
                (rows, columns) = columns.split_rows(proteins.len());
                tasks.push((input, proteins.iter().map(|&protein| places[protein]), rows));
            }
        }
        // Collected whole, so that the error is the first, whichever thread meets one first.
        let results: Vec<_> =
            tasks.into_par_iter().map(|(input, places, rows)| input.read_rows(places, rows)).collect();
        results.into_iter().collect()
    }

    /// The residues of protein `index` in each source.
    pub(in crate::io) fn read_residues(&self, index: usize) -> Result<Vec<Tensor>> {
        let inputs = self.inputs.iter().zip(&self.places);
        Ok(inputs
            .map(|(input, places)| input.read_residues(places[index]))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}

fn join(inputs: &[Shards], warnings: &mut Vec<(String, Tally)>) -> Result<Vec<Vec<usize>>> {
    let indices = Vec::from_iter(inputs.iter().map(|input| Index::new(input.ids())));
    let mut are_used = Vec::from_iter(inputs.iter().map(|input| vec![false; input.len()]));
    let (mut places, mut repeats) = (vec![Vec::new(); inputs.len()], vec![Tally::default(); inputs.len()]);
    for (place, id) in inputs[0].ids().enumerate() {
        let found = Vec::from_iter(indices.iter().map(|index| index.find(id)));
        if found[0][0] != place || found.iter().any(|own| own.is_empty()) {
            continue;
        }
        for (i, own) in found.into_iter().enumerate() {
            ensure!(
                !are_used[i][own[0]],
                "{id} and another id of {} both match one of {}; give each protein the same id in both",
                inputs[0].name,
                inputs[i].name
            );
            inputs[i].check_alike(id, own)?;
            own.iter().for_each(|&place| are_used[i][place] = true);
            own[1..].iter().for_each(|&place| repeats[i].add(inputs[i].id(place).unwrap_or(id)));
            places[i].push(own[0]);
        }
    }
    let samples = || {
        Vec::from_iter(
            inputs
                .iter()
                .map(|input| format!("{} starts with {}", input.name, input.id(0).unwrap_or_default())),
        )
    };
    ensure!(
        !places[0].is_empty(),
        "no id is in every source: {}. Shards of one source go in a folder, or are joined by commas",
        samples().join(", ")
    );
    for ((input, are_used), repeated) in inputs.iter().zip(are_used).zip(repeats) {
        let mut unmatched = Tally::default();
        input.ids().zip(are_used).filter(|(_, is_used)| !is_used).for_each(|(id, _)| unmatched.add(id));
        warnings.push((format!("ids of {} that another source lacks, left out", input.name), unmatched));
        warnings.push((format!("ids that {} repeats, used once", input.name), repeated));
    }
    Ok(places)
}

impl Sources for Joined {
    fn sources(&self) -> &[Source] {
        &self.sources
    }

    fn count(&self) -> usize {
        self.places[0].len()
    }

    fn id(&self, index: usize) -> String {
        if self.has_ids() { self.label(index) } else { format!("row {}", index + 1) }
    }

    fn read(&mut self, first: usize, out: MatMut<'_, f32>) -> Result<()> {
        self.read_rows(&Vec::from_iter(first..first + out.rows()), out)
    }
}
