//! HDF5 with one dataset for each protein, as UniProt and bio_embeddings write it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::Provenance;
use super::file::{Opened, Storage};
use super::writer::{Contents, Sink};
use crate::Result;
use crate::ids::UniqueNames;
use crate::io::draft::Draft;
use crate::io::hdf5;
use crate::tensor::Tensor;

/// The attribute that holds a dataset's id, where its name does not.
const ORIGINAL_ID: &str = "original_id";
const PROVENANCE: &str = "protlens";

pub(super) fn open(path: &Path) -> Result<Opened> {
    let file = hdf5::Reader::open(path)?;
    let names = file.names()?;
    let id = |name: &String| Ok(file.attribute(Some(name), ORIGINAL_ID)?.unwrap_or_else(|| name.clone()));
    let first = names.first().map(|name| file.shape(name)).transpose()?;
    Ok(Opened {
        ids: Some(names.iter().map(id).collect::<Result<_>>()?),
        len: names.len(),
        width: first.and_then(|shape| shape.last().copied()).unwrap_or(0),
        provenance: file.attribute(None, PROVENANCE)?.and_then(|text| Provenance::from_json(text.as_bytes())),
        storage: Box::new(Datasets { path: path.into(), names, open: (file.into(), 0).into() }),
    })
}

struct Datasets {
    path: PathBuf,
    names: Vec<String>,
    /// The file, and about how many bytes the library has cached since it was opened.
    open: Mutex<(Arc<hdf5::Reader>, usize)>,
}

impl Storage for Datasets {
    fn read(&self, index: usize) -> Result<Tensor> {
        let lock = || self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let file = Arc::clone(&lock().0);
        let (tensor, is_chunked) = file.tensor(&self.names[index])?;
        // The library keeps the chunks of every dataset that it has read, and some 45 KB beside each, until the
        // file is closed. Opening it again takes time for each dataset, so a large file may keep more.
        if is_chunked {
            let mut open = lock();
            open.1 += 45_000 + size_of_val::<[f32]>(&tensor);
            if open.1 > (48 << 20) + 2048 * self.names.len() {
                *open = (hdf5::Reader::open(&self.path)?.into(), 0);
            }
        }
        Ok(tensor)
    }
}

pub(super) struct Writer {
    file: hdf5::Writer,
    names: UniqueNames,
    draft: Draft,
}

impl Writer {
    pub(super) fn create(path: &Path, contents: &Contents) -> Result<Self> {
        let (_, draft) = Draft::create(path)?;
        let attributes =
            Vec::from_iter(contents.provenance.as_ref().map(|provenance| (PROVENANCE, provenance.to_json())));
        Ok(Self {
            file: hdf5::Writer::create(draft.path(), &attributes)?,
            names: UniqueNames::default(),
            draft,
        })
    }
}

impl Sink for Writer {
    fn push(&mut self, id: &str, shape: &[usize], values: &[f32]) -> Result<()> {
        // A slash would make a group, and a lone dot is the group itself.
        let name = self.names.claim(&if id == "." {
            "%2E".into()
        } else {
            id.replace('/', "%2F").replace('\0', "%00")
        });
        self.file.add(&name, shape, values, (name != id).then_some((ORIGINAL_ID, id)))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.close()?;
        self.draft.publish()
    }
}
