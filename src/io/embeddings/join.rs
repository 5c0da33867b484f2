//! Joining embedding files by id.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Format;
use super::shards::{self, Shards};
use crate::Result;
use crate::error::ensure;
use crate::ids::{RepeatedIds, Tally, accession};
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

    /// Every file that opening `sources` reads.
    ///
    /// # Errors
    /// If a folder cannot be listed, or holds no embeddings.
    pub fn files(sources: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let with_companions =
            |path: &Path| Format::named_by(path).map_or(vec![path.into()], |format| format.files(path));
        let paths = sources
            .iter()
            .map(|source| shards::paths(source, &mut Tally::default()))
            .collect::<Result<Vec<_>>>()?;
        Ok(paths.concat().iter().flat_map(|path| with_companions(path)).collect())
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
    let mut repeats = Vec::new();
    let mut index = |(i, input): (usize, &'_ Shards)| {
        let mut places = HashMap::with_capacity(input.len());
        for (place, id) in input.ids().enumerate() {
            match places.entry(accession(id).to_string()) {
                Entry::Occupied(first) => repeats.push((i, *first.get(), place)),
                Entry::Vacant(entry) => _ = entry.insert(place),
            }
        }
        places
    };
    let indices: Vec<HashMap<String, usize>> = inputs.iter().enumerate().map(&mut index).collect();
    let in_all = |id: &str| indices.iter().all(|index| index.contains_key(accession(id)));

    let mut places = vec![Vec::new(); inputs.len()];
    for (_, id) in
        inputs[0].ids().enumerate().filter(|&(place, id)| in_all(id) && indices[0][accession(id)] == place)
    {
        places.iter_mut().zip(&indices).for_each(|(places, index)| places.push(index[accession(id)]));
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
    for (i, input) in inputs.iter().enumerate() {
        let (mut unmatched, mut repeated) = (Tally::default(), Tally::default());
        input.ids().filter(|id| !in_all(id)).for_each(|id| unmatched.add(id));
        for &(_, first, again) in repeats.iter().filter(|repeat| repeat.0 == i) {
            let id = input.id(again).unwrap_or_default().to_string();
            if in_all(&id) {
                ensure!(
                    input.read(first)? == input.read(again)?,
                    "{} has two different embeddings of {id}; give each protein its own id",
                    input.name
                );
                repeated.add(&id);
            }
        }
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
