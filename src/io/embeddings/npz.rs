//! `.npz`: the arrays `ids` and `embeddings`, or one array for each id. Provenance is the archive's comment.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::file::{Opened, Storage};
use super::flat::{Flat, RowIds};
use super::writer::{Contents, Sink};
use super::{Provenance, npy};
use crate::error::ensure;
use crate::ids::UniqueNames;
use crate::io::draft::Draft;
use crate::io::floats;
use crate::io::numpy::{self, Archive};
use crate::tensor::Tensor;
use crate::{Error, Result};

/// What NumPy and we call an array of rows. Any other lone array is one protein's.
const MATRIX_NAMES: [&str; 2] = ["embeddings", "arr_0"];
/// An archive with more arrays than this has one for each protein.
const FEW: usize = 8;

pub(super) fn open(file: File) -> Result<Opened> {
    let mut archive = Archive::new(file.try_clone()?)?;
    let (names, provenance) = (archive.names(), Provenance::from_json(archive.comment()));
    let (mut texts, mut matrices) = (Vec::new(), Vec::new());
    for name in names.iter().filter(|_| names.len() <= FEW) {
        match archive.open(name)?.0 {
            header if header.is_text() => texts.push(name),
            header if header.shape.len() == 2 => matrices.push(name),
            _ => ensure!(name != "ids", "the array ids does not hold strings; save it with ids.astype(str)"),
        }
    }
    let ids = texts.iter().find(|name| texts.len() == 1 || name.as_str() == "ids");
    let matrix = match matrices[..] {
        [matrix] if ids.is_some() || MATRIX_NAMES.contains(&matrix.as_str()) => matrix,
        _ if !texts.is_empty() => {
            return Err(Error::invalid(
                "cannot tell which arrays hold the ids and the rows; save them as ids and embeddings",
            ));
        }
        _ => {
            let first =
                names.first().map(|name| archive.open(name).map(|(header, _)| header.shape)).transpose()?;
            let width = first.and_then(|shape| shape.last().copied()).unwrap_or(0);
            return Ok(Opened {
                len: names.len(),
                ids: Some(names.clone()),
                width,
                provenance,
                storage: Box::new(Keyed { archive: archive.into(), names }),
            });
        }
    };
    let read_ids = |name: &&String| {
        let ((header, values), mut ids) = (archive.open(name)?, RowIds::default());
        header.strings(values)?.iter().try_for_each(|id| ids.push(id, None)).map(|()| ids)
    };
    let ids = ids.map(read_ids).transpose()?;
    let (offset, (header, values)) = (archive.offset(matrix)?, archive.open(matrix)?);
    match offset {
        Some(start) => Flat::new(file, start, header.float()?, npy::matrix_shape(&header)?)?,
        None => npy::spool(&header, values)?,
    }
    .opened(ids, provenance)
}

struct Keyed {
    archive: Mutex<Archive>,
    names: Vec<String>,
}

impl Storage for Keyed {
    fn read(&self, index: usize) -> Result<Tensor> {
        self.archive.lock().unwrap_or_else(PoisonError::into_inner).tensor(&self.names[index])
    }
}

enum Layout {
    /// The ids so far.
    Matrix(Vec<String>),
    Keyed(UniqueNames),
}

pub(super) struct Writer {
    archive: ZipWriter<BufWriter<File>>,
    layout: Layout,
    draft: Draft,
}

fn start(archive: &mut ZipWriter<BufWriter<File>>, name: &str) -> Result<()> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    archive.start_file(format!("{name}.npy"), options).map_err(Error::invalid)
}

impl Writer {
    pub(super) fn create(path: &Path, contents: &Contents) -> Result<Self> {
        let (file, draft) = Draft::create(path)?;
        let mut archive = ZipWriter::new(BufWriter::with_capacity(1 << 16, file));
        archive
            .set_comment(contents.provenance.as_ref().map_or(String::new(), Provenance::to_json))
            .map_err(Error::invalid)?;
        if contents.per_residue {
            return Ok(Self { archive, layout: Layout::Keyed(UniqueNames::default()), draft });
        }
        start(&mut archive, MATRIX_NAMES[0])?;
        numpy::write_header(&mut archive, &[contents.rows, contents.width])?;
        Ok(Self { archive, layout: Layout::Matrix(Vec::new()), draft })
    }
}

impl Sink for Writer {
    fn push(&mut self, id: &str, shape: &[usize], values: &[f32]) -> Result<()> {
        match &mut self.layout {
            Layout::Matrix(ids) => ids.push(id.into()),
            Layout::Keyed(names) => {
                start(&mut self.archive, &names.claim(id))?;
                numpy::write_header(&mut self.archive, shape)?;
            }
        }
        Ok(self.archive.write_all(&floats::encode(values))?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if let Layout::Matrix(ids) = &self.layout {
            start(&mut self.archive, "ids")?;
            numpy::write_strings(&mut self.archive, ids)?;
        }
        self.archive
            .finish()
            .map_err(Error::invalid)?
            .into_inner()
            .map_err(std::io::Error::from)?
            .sync_data()?;
        self.draft.publish()
    }
}
