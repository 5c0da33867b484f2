//! `NAME.npy`, with its ids in `NAME.ids.txt` and its provenance in `NAME.protlens.json`.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::Provenance;
use super::file::Opened;
use super::flat::{Flat, RowIds, Spool};
use super::writer::{Contents, Sink};
use crate::io::numpy::{self, Header};
use crate::io::{InFile, Output, floats, input};
use crate::tensor::Tensor;
use crate::{Error, Result};

/// The files of ids and of provenance.
pub(super) fn companions(path: &Path) -> [PathBuf; 2] {
    let array = if path.extension().is_some_and(|extension| extension == "gz") {
        path.with_extension("")
    } else {
        path.into()
    };
    ["ids.txt", "protlens.json"].map(|extension| array.with_extension(extension))
}

pub(super) fn matrix_shape(header: &Header) -> Result<[usize; 2]> {
    let shape = &header.shape;
    shape[..].try_into().map_err(|_| {
        Error::invalid(format!("the array's shape is {shape:?}; one row for each protein is needed"))
    })
}

/// Copies a matrix whose rows cannot be sought.
pub(super) fn spool(header: &Header, mut values: impl Read) -> Result<Flat> {
    let ([rows, width], mut spool) = (matrix_shape(header)?, Spool::new()?);
    if !header.is_row_major() {
        header.tensor(&mut values)?.chunks(width.max(1)).try_for_each(|row| spool.push(row))?;
    } else if width > 0 {
        let float = header.float()?;
        (0..rows).try_for_each(|_| spool.push(&float.read(&mut values, &[width])?))?;
    }
    // An archive checks its checksum at the end.
    io::copy(&mut values, &mut io::sink())?;
    spool.finish(width)
}

pub(super) fn open(mut file: File, path: &Path) -> Result<Opened> {
    let header = Header::read(&mut file)?;
    let start = file.stream_position()?;
    let in_place = Flat::new(file.try_clone()?, start, header.float()?, matrix_shape(&header)?)?;
    let flat = if header.is_row_major() { in_place } else { spool(&header, file)? };
    let [ids, provenance] = companions(path);
    let ids = ids.is_file().then(|| read_ids(&ids)).transpose()?;
    flat.opened(ids, fs::read(provenance).ok().and_then(|text| Provenance::from_json(&text)))
}

/// One line for each row: an id, and for per-residue rows a tab and a position.
fn read_ids(path: &Path) -> Result<RowIds> {
    let (mut bytes, mut ids) = (Vec::new(), RowIds::default());
    input::text(path)?.read_to_end(&mut bytes).in_file(path)?;
    for line in String::from_utf8_lossy(&bytes).lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (id, position) = line.split_once('\t').map_or((line, None), |(id, rest)| (id, rest.parse().ok()));
        ids.push(id, position).in_file(path)?;
    }
    Ok(ids)
}

pub(super) struct Writer {
    /// The provenance and the ids come first, so that the array never stands without them.
    outputs: [Output; 3],
    per_residue: bool,
}

impl Writer {
    pub(super) fn create(path: &Path, contents: &Contents) -> Result<Self> {
        let [ids, provenance] = companions(path);
        let mut outputs = [Output::create(&provenance)?, Output::create(&ids)?, Output::create(path)?];
        writeln!(outputs[0], "{}", contents.provenance.as_ref().map_or("{}".into(), Provenance::to_json))?;
        numpy::write_header(&mut outputs[2], &[contents.rows, contents.width])?;
        Ok(Self { outputs, per_residue: contents.per_residue })
    }
}

impl Sink for Writer {
    fn push(&mut self, id: &str, shape: &[usize], values: &[f32]) -> Result<()> {
        let [_, ids, array] = &mut self.outputs;
        match shape {
            [residues, _] if self.per_residue => {
                (1..=*residues).try_for_each(|position| writeln!(ids, "{id}\t{position}"))?
            }
            _ => writeln!(ids, "{id}")?,
        }
        Ok(array.write_all(&floats::encode(values))?)
    }

    fn push_rows(&mut self, ids: &[String], rows: &Tensor) -> Result<()> {
        ids.iter().try_for_each(|id| self.push(id, &[1, rows.cols()], &[]))?;
        Ok(self.outputs[2].write_all(&floats::encode(rows))?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Output::finish_all(self.outputs)
    }
}
