//! How much a file may hold or declare. `docs/formats.md` lists these for users.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The bytes of one FASTA record, one row of a table, or a model's configuration.
pub(super) const RECORD_BYTES: usize = 16 << 20;
/// The values in one vector. Every layer of ESM-2 15B together has 245,760.
pub(super) const WIDEST: usize = 1 << 20;

/// Stops a parser before it has buffered a whole chromosome as one record.
pub(super) struct Limited<R> {
    text: R,
    record: Record,
    most: usize,
    cause: &'static str,
}

/// Counts the bytes that were read since the last record ended.
#[derive(Clone, Default)]
pub(super) struct Record(Arc<AtomicUsize>);

impl Record {
    pub(super) fn end(&self) {
        self.0.store(0, Relaxed);
    }

    /// `text`, which fails with `cause` once more than `most` bytes are counted.
    pub(super) fn limit<R>(&self, text: R, most: usize, cause: &'static str) -> Limited<R> {
        Limited { text, record: self.clone(), most, cause }
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        if self.record.0.fetch_add(count, Relaxed) > self.most {
            Err(io::Error::other(self.cause))
        } else {
            Ok(count)
        }
    }
}
