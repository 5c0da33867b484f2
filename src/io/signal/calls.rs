//! A call as a row of a table, or as a JSON object.

use serde::Serialize;

use crate::io::table::rounded;
use crate::protein::Sequence;
use crate::signal::{Call, Class, MIN_RESIDUES};

/// The names of a [`CallRow`]'s cells.
pub const CALL_COLUMNS: [&str; 6] =
    ["id", "prediction", "probability", "cleavage_site", "site_probability", "note"];

/// No training record is shorter.
const SHORT: usize = 30;

/// What is written for one protein.
#[derive(Clone, Debug, Serialize)]
pub struct CallRow<'a> {
    pub(super) id: &'a str,
    pub(super) prediction: Option<Class>,
    pub(super) probability: Option<f64>,
    pub(super) cleavage_site: Option<usize>,
    pub(super) site_probability: Option<f64>,
    pub(super) note: Option<String>,
    /// Only where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) file: Option<&'a str>,
}

impl<'a> CallRow<'a> {
    /// The row for `call`, with a note on anything odd about the sequence.
    pub fn new(id: &'a str, sequence: &Sequence, call: Option<Call>) -> Self {
        let length = sequence.len();
        let notes = [
            (length == 0, "empty sequence"),
            ((1..MIN_RESIDUES).contains(&length), "too short for a call"),
            ((MIN_RESIDUES..SHORT).contains(&length) && call.is_some(), "short sequence"),
            (call.is_none() && sequence.looks_like_nucleotides(), "DNA or RNA"),
            (sequence.has_stop(), "internal stop"),
            (sequence.had_gaps(), "gaps removed"),
        ];
        let notes: Vec<&str> =
            notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        let site = call.and_then(|call| call.site);
        Self {
            id,
            prediction: call.map(|call| call.class),
            probability: call.map(|call| rounded(call.probability, 4)),
            cleavage_site: site.map(|site| site.position),
            site_probability: site.map(|site| rounded(site.probability, 4)),
            note: (!notes.is_empty()).then(|| notes.join("; ")),
            file: None,
        }
    }

    pub(super) fn noting(mut self, applies: bool, note: &str) -> Self {
        if applies {
            self.note = Some(self.note.map_or(note.into(), |others| format!("{others}; {note}")));
        }
        self
    }
}
