//! FASTA.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use needletail::FastxReader;
use needletail::parser::FastaReader;

use super::limits::{self, RECORD_BYTES};
use super::{InFile, input, input_name};
use crate::protein::{Protein, Sequence, not_a_residue};
use crate::{Error, Result};

const TOO_LONG: &str = "a record is over 16 MB, which no protein is; protein FASTA is needed";
/// The kind of a file is judged by this many opening records.
const SAMPLED_RECORDS: usize = 20;

/// One record, as it stands in the file.
pub(super) struct RawRecord<'a> {
    pub(super) header: &'a str,
    pub(super) body: &'a [u8],
    /// The line of its header, counted from 1.
    pub(super) line: u64,
}

/// The records of one file, whatever their bodies hold.
pub(super) struct Records {
    path: PathBuf,
    parser: Box<dyn FastxReader>,
    pending: limits::Record,
}

impl Records {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::new(path, input::text(path)?)
    }

    fn new(path: &Path, text: impl Read + Send + 'static) -> Result<Self> {
        let pending = limits::Record::default();
        // The parser wants a `>` first and a line after every header. A made-up first record gathers whatever
        // stands before the real one, and two closing line ends complete a last header.
        let text = b">\n".chain(text).chain(&b"\n\n"[..]);
        // It doubles its buffer and fills it, so it may read as much again past a record's end.
        let parser = Box::new(FastaReader::new(pending.limit(text, 2 * RECORD_BYTES, TOO_LONG)));
        let mut records = Self { path: path.into(), parser, pending };
        let preamble = records.next(|record| Ok(record.body.trim_ascii().first().copied()));
        let problem = match preamble.transpose()?.flatten() {
            None => return Ok(records),
            Some(b'@') => "this is FASTQ; protein FASTA is needed",
            Some(_) => "not FASTA: the first line that is not blank must start with '>'",
        };
        Err(Error::invalid(problem)).in_file(path)
    }

    /// Hands the next record to `read`, whose errors gain the file's name.
    pub(super) fn next<T>(&mut self, read: impl FnOnce(RawRecord<'_>) -> Result<T>) -> Option<Result<T>> {
        let result = self.parser.next()?.map_err(|error| Error::invalid(error.msg)).and_then(|record| {
            let (header, line) = (String::from_utf8_lossy(record.id()), record.start_line_number() - 1);
            if header.trim().contains('\r') {
                let cause =
                    "lines end in a bare carriage return; save the file with Unix or Windows line ends";
                return Err(Error::invalid(cause).at(format!("line {line}")));
            }
            read(RawRecord { header: header.trim(), body: record.raw_seq(), line })
        });
        self.pending.end();
        Some(result.in_file(&self.path))
    }
}

/// Reads the proteins of one or more files, one at a time. It ends after its first error.
///
/// A record with an empty header gets the id `unnamed_N`, where `N` counts records from 1.
pub struct Reader {
    paths: VecDeque<PathBuf>,
    current: Option<Records>,
    ahead: VecDeque<Protein>,
    count: usize,
    /// The number of files that it was given.
    files: usize,
}

impl Reader {
    /// Reads `paths` in order.
    ///
    /// # Errors
    /// If one does not exist, so that a slip in the last name does not cost the whole run.
    pub fn open(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Self> {
        let paths: VecDeque<PathBuf> = paths.into_iter().map(Into::into).collect();
        for path in paths.iter().filter(|path| !super::is_standard(path)) {
            path.metadata().in_file(path)?;
        }
        Ok(Self { files: paths.len(), paths, current: None, ahead: VecDeque::new(), count: 0 })
    }

    /// The place among its paths of the file that the last protein came from.
    pub fn file(&self) -> usize {
        self.files.saturating_sub(self.paths.len() + 1)
    }

    fn read(&mut self) -> Result<Option<Protein>> {
        loop {
            if let Some(protein) = self.ahead.pop_front() {
                return Ok(Some(protein));
            }
            if let Some(protein) = self.read_current()? {
                return Ok(Some(protein));
            }
            let Some(path) = self.paths.pop_front() else { return Ok(None) };
            self.start(Records::open(&path)?)?;
        }
    }

    /// Reads one file, whose text is already open.
    pub(super) fn from_text(path: &Path, text: impl Read + Send + 'static) -> Result<Self> {
        let mut reader = Self::open(std::iter::empty::<&Path>())?;
        reader.start(Records::new(path, text)?).map(|()| reader)
    }

    fn start(&mut self, records: Records) -> Result<()> {
        let name = input_name(&self.current.insert(records).path);
        self.ahead =
            (0..SAMPLED_RECORDS).map_while(|_| self.read_current().transpose()).collect::<Result<_>>()?;
        wrong_kind(&self.ahead).map_or(Ok(()), |cause| Err(Error::invalid(cause).at(name)))
    }

    fn read_current(&mut self) -> Result<Option<Protein>> {
        let Some(records) = &mut self.current else { return Ok(None) };
        let parse = |record: RawRecord<'_>| {
            self.count += 1;
            protein(&record, self.count)
        };
        records.next(parse).transpose()
    }
}

impl Iterator for Reader {
    type Item = Result<Protein>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| (self.paths, self.current, self.ahead) = Default::default()).transpose()
    }
}

/// Why a file that opens with `sample` holds no plain proteins, although it parses.
fn wrong_kind(sample: &VecDeque<Protein>) -> Option<&'static str> {
    let mostly =
        |test: fn(&Protein) -> bool| 2 * sample.iter().filter(|protein| test(protein)).count() > sample.len();
    let is_labelled = |Protein { id, sequence, .. }: &Protein| {
        let labels = &sequence.residues()[sequence.len() / 2..];
        id.matches('|').count() >= 2
            && labels.len() >= 10
            && labels.iter().all(|label| b"SLTPIMO".contains(label))
    };
    if mostly(|protein| protein.sequence.looks_like_nucleotides()) {
        Some("this is DNA or RNA; translate it first, with a gene finder such as Prodigal")
    } else {
        mostly(is_labelled).then_some(
            "these records have a line of residue labels; remove those lines, or use `signal eval`",
        )
    }
}

fn protein(record: &RawRecord<'_>, number: usize) -> Result<Protein> {
    let RawRecord { header, body, line } = *record;
    let (id, description) = header.split_once(char::is_whitespace).unwrap_or((header, ""));
    let id = if id.is_empty() { format!("unnamed_{number}") } else { id.into() };
    if body.len() > RECORD_BYTES {
        return Err(Error::invalid(TOO_LONG).at(format!("line {line}")));
    }
    let sequence = Sequence::from_bytes(body).map_err(|offset| {
        let line = line + 1 + body[..offset].iter().filter(|&&byte| byte == b'\n').count() as u64;
        not_a_residue(&body[offset..]).at(format!("line {line} (record {id})"))
    })?;
    Ok(Protein { id, description: description.trim_start().into(), sequence })
}

/// Writes `residues` under a header, sixty to a line.
///
/// # Errors
/// Those of `out`.
pub fn write(out: &mut impl Write, id: &str, description: &str, residues: &[u8]) -> io::Result<()> {
    let space = if description.is_empty() { "" } else { " " };
    writeln!(out, ">{id}{space}{description}")?;
    residues.chunks(60).try_for_each(|line| out.write_all(line).and_then(|()| out.write_all(b"\n")))
}
