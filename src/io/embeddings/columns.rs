//! Which rows of a table of embeddings are its header, and which columns its ids and values.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::error::ensure;
use crate::io::table::{BLANKS, ID_NAMES};
use crate::{Error, Result};

fn number(cell: &[u8]) -> Option<f32> {
    let as_typed = || str::from_utf8(cell).ok()?.replacen(',', ".", 1).replace('−', "-").trim().parse().ok();
    fast_float2::parse(cell).ok().or_else(as_typed)
}

fn is_integer(cell: &[u8]) -> bool {
    !cell.is_empty() && cell.iter().all(u8::is_ascii_digit)
}

/// Whether a row could be a title or name the columns: it is a comment, has under half numbers, or mostly
/// counts the columns, as pandas does.
pub(super) fn is_header(cells: &[&[u8]]) -> bool {
    let values = &cells[usize::from(cells.len() > 1)..];
    let numbers = values.iter().filter(|cell| number(cell).is_some()).count();
    let integers = Vec::from_iter(cells.iter().filter(|cell| is_integer(cell)));
    let counts_from =
        |first: usize| integers.iter().zip(first..).all(|(cell, n)| **cell == n.to_string().as_bytes());
    let is_numbered = integers.len() >= numbers
        && (integers.len() >= 3 || cells[0].is_empty())
        && (counts_from(0) || counts_from(1));
    cells[0] == b"#" || 2 * numbers < values.len() || is_numbered
}

/// The header among the `titles` above the first row of numbers, which has `width` cells. It must be the last
/// of them: a row below it is a protein without values.
pub(super) fn header(titles: &[(u64, Vec<String>)], width: usize) -> Result<Vec<String>> {
    let fits = |cells: &[String]| cells.len() >= width.max(4) - 1 && !cells[0].starts_with('#');
    let is_blank = |cells: &[String]| cells.len() > 1 && cells[1..].iter().all(|cell| cell == "NA");
    let below_header =
        titles.iter().position(|(_, cells)| fits(cells)).and_then(|header| titles.get(header + 1));
    if let Some((line, _)) = below_header.or(titles.last().filter(|(_, cells)| is_blank(cells))) {
        return Err(Error::invalid("it is neither the header nor a row of numbers; remove it")
            .at(format!("line {line}")));
    }
    Ok(
        match titles
            .last()
            .map(|(_, cells)| cells)
            .filter(|cells| !cells[0].starts_with('#') || cells.len() == width)
        {
            // R leaves out the name of its column of row names.
            Some(cells) if cells.len() + 1 == width && width > 2 => [&[String::new()], &cells[..]].concat(),
            Some(cells) if cells.len() >= width => cells.clone(),
            _ => Vec::new(),
        },
    )
}

/// The places of the cells that a row needs.
pub(super) struct Columns {
    pub(super) id: Option<usize>,
    /// Whether the ids are whole numbers that nothing calls ids. They may yet prove to be row numbers or values.
    pub(super) id_is_doubtful: bool,
    position: Option<usize>,
    pub(super) values: Vec<usize>,
    /// Columns that were taken for text on the word of the first row, where a value may only have been missing.
    texts: Vec<usize>,
    total: usize,
}

impl Columns {
    /// `header` is empty, or at least as long as the first `row`.
    pub(super) fn new(header: &[String], row: &[&[u8]]) -> Result<Self> {
        let (total, names) =
            (header.len().max(row.len()), Vec::from_iter(header.iter().map(|name| name.to_lowercase())));
        let named =
            |wanted: &[&str]| wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted));
        let is_unnamed =
            |i: usize| names.get(i).is_none_or(|name| name.is_empty() || name.starts_with("unnamed: "));
        let is_text = |i: usize| row.get(i).is_some_and(|cell| number(cell).is_none());
        let is_whole = |i: usize| row.get(i).is_some_and(|cell| is_integer(cell));
        let position = named(&["position"]);

        // Where the names form a series, such as `e0, e1, …`, those columns are the values and no others are.
        let stem = |i: usize| {
            let stem = names.get(i)?.trim_end_matches(|c: char| c.is_ascii_digit());
            (stem.len() < names[i].len() && !is_unnamed(i)).then_some(stem)
        };
        let mut uses: HashMap<&str, usize> = HashMap::new();
        (0..total).filter_map(stem).for_each(|stem| *uses.entry(stem).or_default() += 1);
        let mut values = Vec::from_iter((0..total).filter(|&i| stem(i).is_some_and(|stem| uses[stem] > 1)));
        let is_series = !values.is_empty();
        if is_series {
            // A pivot sorts the columns by name, which puts `e10` before `e2`.
            let (mut firsts, mut sorted) = (HashMap::new(), BTreeMap::new());
            for &i in &values {
                let number = stem(i).and_then(|stem| names[i][stem.len()..].parse::<usize>().ok());
                sorted.insert((*firsts.entry(stem(i)).or_insert(i), number), i);
            }
            if sorted.len() == values.len() {
                values = sorted.into_values().collect();
            }
        } else {
            let leads = |i: usize| {
                is_text(i)
                    || Some(i) == position
                    || Some(i) == named(&ID_NAMES)
                    || (i == 0 && is_whole(0) && !is_whole(1))
            };
            values = (0..total).filter(|&i| !(i < 3 && (0..=i).all(leads))).collect();
        }
        ensure!(!values.is_empty(), "there is no column of numbers");

        let (are_values, first_value) = (HashSet::<_>::from_iter(&values), values.iter().min().copied());
        let others = || (0..total).filter(|&i| Some(i) != position && !are_values.contains(&i));
        let leading = || others().take_while(|&i| Some(i) < first_value);
        let id = named(&ID_NAMES).filter(|id| others().any(|i| i == *id));
        let id = id
            .or_else(|| leading().find(|&i| is_text(i)))
            .or_else(|| leading().find(|&i| !is_unnamed(i)))
            .or_else(|| leading().next());
        let id_is_doubtful = id.is_some_and(|id| is_unnamed(id) && is_whole(id));
        let could_be_values = |&i: &usize| {
            !is_series
                && is_text(i)
                && (Some(i) != id || is_unnamed(i) && BLANKS.iter().any(|blank| blank.as_bytes() == row[i]))
        };
        let texts = leading().filter(could_be_values).collect();
        Ok(Self { id, id_is_doubtful, position: position.filter(|_| id.is_some()), values, texts, total })
    }

    /// Reads one row.
    pub(super) fn read(&self, cells: &[&[u8]]) -> Result<Entry> {
        ensure!(
            cells.len() <= self.total,
            "it has {} cells, but the first row has {}",
            cells.len(),
            self.total
        );
        let cell = |i: usize| cells.get(i).copied().unwrap_or_default();
        let value = |i: usize| {
            number(cell(i)).ok_or_else(|| match String::from_utf8_lossy(cell(i)) {
                text if text.is_empty() => {
                    Error::invalid(format!("column {} has no value; remove the row, or fill it in", i + 1))
                }
                text => Error::invalid(format!("{text:?} in column {} is not a number", i + 1)),
            })
        };
        if let Some(i) = self.texts.iter().find(|&&i| number(cell(i)).is_some() && !is_integer(cell(i))) {
            return Err(Error::invalid(format!(
                "column {} has a number here but none in the first row; mend that row, or remove the column",
                i + 1
            )));
        }
        ensure!(
            !self.id_is_doubtful || self.id.map(cell).is_some_and(is_integer),
            "cannot tell whether the first column holds ids or values; add a header, and call any column of ids id"
        );
        let mut values = Vec::with_capacity(self.values.len());
        self.values.iter().try_for_each(|&i| value(i).map(|value| values.push(value)))?;
        Ok(Entry {
            id: self.id.map(|id| String::from_utf8_lossy(cell(id)).into()),
            position: self.position.map(value).transpose()?.map(|position| position as usize),
            values,
        })
    }
}

/// What one row holds.
pub(super) struct Entry {
    pub(super) id: Option<String>,
    pub(super) position: Option<usize>,
    pub(super) values: Vec<f32>,
}
