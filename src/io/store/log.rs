//! One append-only file of embeddings of one kind.
//!
//! A record is a key (16 bytes), a count of values (`u32`), the values (`f32` or `f16`), and a CRC-32 of all that, in
//! little-endian order. A record that a kill or a full disk tore fails its check, and is dropped with all
//! that follows it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use half::f16;

use super::Key;
use crate::error::ensure;
use crate::io::InFile;
use crate::io::floats::{self, Float};
use crate::io::input::At;
use crate::tensor::Tensor;
use crate::{Error, Result};

const HEADER: usize = 20;
const CHECK: usize = 4;

pub(super) struct Log {
    path: PathBuf,
    file: File,
    /// `F32` or `F16`.
    float: Float,
    /// Where each record's values start, and how many there are.
    index: HashMap<Key, (u64, u32)>,
    /// The end of the last record in the index.
    end: u64,
}

impl Log {
    pub(super) fn open(path: &Path, float: Float) -> Result<Self> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path).in_file(path)?;
        // A cache drops the logs that were used longest ago. Only a file's owner may say so, and it is no loss.
        let _ = file.set_modified(std::time::SystemTime::now());
        let mut log = Self { path: path.into(), file, float, index: HashMap::new(), end: 0 };
        log.locked(|_| Ok(()))?;
        Ok(log)
    }

    pub(super) fn temporary(float: Float) -> Result<Self> {
        let path = std::env::temp_dir();
        Ok(Self { file: tempfile::tempfile().in_file(&path)?, path, float, index: HashMap::new(), end: 0 })
    }

    /// The number of values under `key`, if it is here.
    pub(super) fn count(&self, key: Key) -> Option<usize> {
        self.index.get(&key).map(|&(_, count)| count as usize)
    }

    pub(super) fn get(&self, key: Key) -> Result<Option<Tensor>> {
        let Some(&(start, count)) = self.index.get(&key) else { return Ok(None) };
        self.float.read(At(&self.file, start), &[count as usize]).map(Some).in_file(&self.path)
    }

    pub(super) fn put(&mut self, key: Key, values: &[f32]) -> Result<()> {
        floats::check_size(&[values.len()])?;
        let count = u32::try_from(values.len()).map_err(Error::invalid)?;
        let is_half = self.float == Float::F16;
        let largest = || values.iter().fold(0.0_f32, |largest, value| largest.max(value.abs()));
        ensure!(
            !is_half || largest() <= f16::MAX.into(),
            "residues are kept in 16 bits, which cannot hold {}; scale the embeddings down",
            largest()
        );
        let encode = if is_half { floats::encode_halves } else { floats::encode };
        self.locked(|log| {
            let (mut out, mut check) = (io::BufWriter::new(log.file.try_clone()?), crc32fast::Hasher::new());
            out.seek(SeekFrom::Start(log.end))?;
            let header = [&key.0[..], &count.to_le_bytes()].concat();
            for part in [header.into()].into_iter().chain(values.chunks(1 << 16).map(encode)) {
                check.update(&part);
                out.write_all(&part)?;
            }
            out.write_all(&check.finalize().to_le_bytes())?;
            out.into_inner()?;
            log.note(key, count);
            Ok(())
        })
    }

    fn note(&mut self, key: Key, count: u32) {
        self.index.insert(key, (self.end + HEADER as u64, count));
        self.end += (HEADER + CHECK) as u64 + self.float.size() as u64 * u64::from(count);
    }

    /// Runs `action` alone among processes, after taking in what the others have added.
    fn locked(&mut self, action: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        // Some cluster file systems cannot lock. One run at a time is still safe there.
        let optional = |result: io::Result<()>| {
            result.or_else(|e| if e.kind() == ErrorKind::Unsupported { Ok(()) } else { Err(e) })
        };
        optional(self.file.lock()).in_file(&self.path)?;
        let result = self.catch_up().and_then(|()| action(self));
        result.and(optional(self.file.unlock())).in_file(&self.path)
    }

    fn catch_up(&mut self) -> io::Result<()> {
        let size = self.file.seek(SeekFrom::End(0))?;
        if size == self.end {
            return Ok(());
        }
        let mut reader = BufReader::with_capacity(1 << 18, self.file.try_clone()?);
        reader.seek(SeekFrom::Start(self.end))?;
        loop {
            match check_record(&mut reader, self.float) {
                Ok(Some((key, count))) => self.note(key, count),
                Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
                _ => return self.file.set_len(self.end),
            }
        }
    }
}

/// Reads one record, and returns its key and count if it is sound.
fn check_record(mut reader: impl Read, float: Float) -> io::Result<Option<(Key, u32)>> {
    let (mut key, mut count, mut stored) = ([0; 16], [0; 4], [0; CHECK]);
    let mut check = crc32fast::Hasher::new();
    for part in [&mut key[..], &mut count] {
        reader.read_exact(part)?;
        check.update(part);
    }
    let (count, mut buffer) = (u32::from_le_bytes(count), [0; 4096]);
    let mut left = float.size() as u64 * u64::from(count);
    while left > 0 {
        let part = &mut buffer[..left.min(4096) as usize];
        reader.read_exact(part)?;
        check.update(part);
        left -= part.len() as u64;
    }
    reader.read_exact(&mut stored)?;
    Ok((check.finalize() == u32::from_le_bytes(stored)).then_some((Key(key), count)))
}
