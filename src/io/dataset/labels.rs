//! Labelled proteins from FASTA or a table, with what is odd about them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::records::{self, LABEL_NAMES, Record};
use crate::error::ensure;
use crate::ids::{Index, RepeatedIds, Tally};
use crate::io::table::BLANKS;
use crate::io::{InFile, fasta};
use crate::pipeline::{Example, Part};
use crate::protein::Sequence;
use crate::{Error, Result};

/// Which fields to read.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    /// The label. Without it, that is `label`, `target` or `class`, or the only field.
    pub label: Option<String>,
    /// The group, if proteins are to be split by one.
    pub groups: Option<String>,
    /// FASTA files that hold the sequences which a table lacks.
    pub sequences: Vec<PathBuf>,
}

/// The labelled proteins of one file.
#[derive(Clone, Debug)]
pub struct Labels {
    /// The name of the field that held the labels.
    pub name: String,
    /// The proteins.
    pub examples: Vec<Example>,
    /// Records that were odd, each kind with what became of it.
    pub warnings: Vec<(&'static str, Tally)>,
}

impl Labels {
    /// Reads `path`. A field called `set` or `split` gives each protein's [`Part`].
    ///
    /// # Errors
    /// If it cannot be read, or it is unclear which field holds the labels.
    pub fn read(path: &Path, columns: &Columns) -> Result<Self> {
        let mut records = records::read(path)?;
        add_sequences(&mut records, &columns.sequences)?;
        Self::new(records, columns).in_file(path)
    }

    fn new(records: Vec<Record>, columns: &Columns) -> Result<Self> {
        ensure!(!records.is_empty(), "the table has a header and no rows");
        let names = BTreeSet::from_iter(
            records.iter().flat_map(|record| &record.fields).map(|(name, _)| name.as_str()),
        );
        let find = |wanted: &str| names.iter().copied().find(|name| name.eq_ignore_ascii_case(wanted));
        let listed = Vec::from_iter(names.iter().copied().take(20)).join(", ");
        ensure!(
            !names.is_empty(),
            "there are no labels: FASTA headers need key=value, and a table a column of them"
        );
        let need = |wanted: &str| {
            find(wanted).ok_or_else(|| Error::invalid(format!("there is no field {wanted:?}, only {listed}")))
        };
        let (groups, set) = (columns.groups.as_deref().map(need).transpose()?, find("set").or(find("split")));
        let others =
            Vec::from_iter(names.iter().copied().filter(|&name| ![groups, set].contains(&Some(name))));
        let usual = LABEL_NAMES.iter().find_map(|name| find(name));
        let name = match (columns.label.as_deref(), usual, &others[..]) {
            (Some(given), ..) => need(given)?,
            (None, Some(name), _) | (None, None, &[name]) => name,
            _ => return Err(Error::invalid(format!("say with --label which of {listed} holds the labels"))),
        };

        let set = set.filter(|&set| set != name);
        let nucleotides =
            records.iter().filter(|record| record.protein.sequence.looks_like_nucleotides()).count();
        ensure!(2 * nucleotides <= records.len(), "these sequences are DNA or RNA; translate them first");
        let labels = spelled_alike(
            records
                .iter()
                .map(|record| record.field(name).unwrap_or_default().trim_matches('"').trim())
                .collect(),
        )?;

        let ([mut blank, mut several, mut conflicting], mut ids) =
            (<[Tally; 3]>::default(), RepeatedIds::default());
        let (mut examples, mut first_labels) = (Vec::new(), HashMap::<&Sequence, &str>::new());
        for (record, label) in records.iter().zip(&labels) {
            let field = |name: Option<&str>| {
                name.and_then(|name| record.field(name)).filter(|value| !BLANKS.contains(value))
            };
            let protein = &record.protein;
            ensure!(
                !label.contains(char::REPLACEMENT_CHARACTER),
                "the label of {} is not UTF-8; save the file as UTF-8",
                protein.id
            );
            if BLANKS.contains(&label.as_str()) || set.is_some() && field(set).is_none() {
                blank.add(&protein.id);
                continue;
            }
            if label.contains([';', '|', ',']) {
                several.add(&protein.id);
            }
            if !protein.sequence.is_empty()
                && *first_labels.entry(&protein.sequence).or_insert(label) != label
            {
                conflicting.add(&protein.id);
            }
            ids.is_repeat(&protein.id);
            let part = field(set)
                .map_or(Ok(Part::Train), str::parse)
                .map_err(|error| error.at(format!("record {}", protein.id)))?;
            // Older biotrainer files mark their validation proteins apart from the set.
            let is_marked = field(Some("validation")).is_some_and(|value| value.eq_ignore_ascii_case("true"));
            let part = if is_marked && part == Part::Train { Part::Validation } else { part };
            examples.push(Example {
                protein: protein.clone(),
                label: label.into(),
                part,
                group: field(groups).map(String::from),
            });
        }
        ensure!(!examples.is_empty(), "every {name} is blank");
        let warnings = vec![
            ("proteins with a blank label or set, left out", blank),
            ("labels that seem to hold several, each taken as one class", several),
            ("sequences that came before with another label, all kept", conflicting),
            ("labels that differ only in case, spacing or a full stop, kept apart", lookalikes(&examples)),
            ("records that repeat an id, all kept", ids.repeats),
        ];
        Ok(Self { name: name.into(), examples, warnings })
    }
}

/// Writes accents in one form. Where the labels are numbers, gives them a decimal point for a comma, and drops the `.0`
/// that pandas adds.
fn spelled_alike(labels: Vec<&str>) -> Result<Vec<String>> {
    let number = |label: &str| Some(label.replacen(',', ".", 1)).filter(|text| text.parse::<f64>().is_ok());
    let (numbers, others): (Vec<&str>, Vec<&str>) =
        labels.iter().filter(|label| !BLANKS.contains(label)).partition(|label| number(label).is_some());
    let are_numbers = numbers.len() > others.len();
    let mut commas =
        numbers.iter().filter_map(|label| label.trim_start_matches('-').split_once(',')).peekable();
    if let Some(&(whole, rest)) = commas.peek().filter(|_| are_numbers) {
        let is_decimal =
            commas.any(|(whole, rest)| rest.len() != 3 || whole.len() > 3 || whole.starts_with('0'));
        ensure!(
            is_decimal,
            "in {whole},{rest} the comma may mark thousands or decimals; save the labels with a decimal point and no commas"
        );
    }
    let spelled = |label: &str| {
        number(label)
            .filter(|_| are_numbers)
            .map_or_else(|| label.nfc().collect(), |text| text.strip_suffix(".0").unwrap_or(&text).into())
    };
    Ok(labels.into_iter().map(spelled).collect())
}

fn lookalikes(examples: &[Example]) -> Tally {
    let (mut spellings, mut pairs) = (HashMap::new(), Tally::default());
    for label in BTreeSet::from_iter(examples.iter().map(|example| &example.label)) {
        let bare = String::from_iter(
            label
                .trim_end_matches('.')
                .nfkc()
                .filter(|&c| !(c.is_whitespace() || c.is_control() || c == '_')),
        )
        .to_lowercase();
        if let Some(other) = spellings.insert(bare, label) {
            pairs.add(&format!("{other:?} and {label:?}"));
        }
    }
    pairs
}

fn add_sequences(records: &mut [Record], paths: &[PathBuf]) -> Result<()> {
    let known = fasta::Reader::open(paths)?.collect::<Result<Vec<_>>>()?;
    let index = Index::new(known.iter().map(|protein| &protein.id));
    for protein in
        records.iter_mut().map(|record| &mut record.protein).filter(|protein| protein.sequence.is_empty())
    {
        let mut found = index.find(&protein.id).iter().map(|&place| &known[place].sequence);
        protein.sequence = found.next().cloned().unwrap_or_default();
        ensure!(
            found.all(|other| *other == protein.sequence),
            "--sequences has two different sequences of {}",
            protein.id
        );
    }
    Ok(())
}
