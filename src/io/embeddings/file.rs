//! Reading an embedding file of any format.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use protlens_kernels::{Isa, Pooling};
use tempfile::NamedTempFile;

use super::{Provenance, hdf5, npy, npz, table};
use crate::error::ensure;
use crate::io::hdf5::MAGIC as HDF5_MAGIC;
use crate::io::limits::WIDEST;
use crate::io::numpy::{NPY_MAGIC, NPZ_MAGIC};
use crate::io::{InFile, input, input_name};
use crate::tensor::{self, MatMut, Tensor};
use crate::{Error, Result};

/// Reads embeddings by their number in a file.
pub(super) trait Storage: Send + Sync {
    /// `[width]`, or `[residues, width]`.
    fn read(&self, index: usize) -> Result<Tensor>;

    /// The `count` embeddings from `first` on as one matrix, if that is how they lie.
    fn read_matrix(&self, _first: usize, _count: usize) -> Option<Result<Tensor>> {
        None
    }
}

/// What each format's reader finds.
pub(super) struct Opened {
    pub(super) ids: Option<Vec<String>>,
    pub(super) len: usize,
    pub(super) width: usize,
    pub(super) provenance: Option<Provenance>,
    pub(super) storage: Box<dyn Storage>,
}

/// An open file of embeddings. Only its ids are in memory; each embedding is read when it is asked for.
pub struct EmbeddingFile {
    path: PathBuf,
    opened: Opened,
    /// An unzipped copy of a binary file that came gzipped or through a pipe.
    _copy: Option<NamedTempFile>,
}

impl EmbeddingFile {
    /// Opens `path`, whose format is known from its contents.
    ///
    /// # Errors
    /// If it is not a file of embeddings, or holds none.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let file = Self::open_shard(path.as_ref())?;
        ensure!(file.len() > 0, "{}: there are no embeddings in this file", input_name(path.as_ref()));
        Ok(file)
    }

    /// Opens a file that may hold none, as the last shards of a short input do.
    pub(super) fn open_shard(path: &Path) -> Result<Self> {
        Self::open_path(path).in_file(path)
    }

    fn open_path(path: &Path) -> Result<Self> {
        let (bytes, gzipped) = input::unzipped(path)?;
        let (start, mut bytes) = input::peek(bytes, HDF5_MAGIC.len())?;
        let is_npz = start.starts_with(NPZ_MAGIC) && start.get(2).is_some_and(u8::is_ascii_control);
        let mut copy = None;
        let opened = if start == HDF5_MAGIC || start.starts_with(NPY_MAGIC) || is_npz {
            if gzipped || !path.is_file() {
                let file = copy.insert(NamedTempFile::new()?);
                io::copy(&mut bytes, file).and_then(|_| file.rewind())?;
            }
            let seekable = copy.as_ref().map_or(path, NamedTempFile::path);
            match start == HDF5_MAGIC {
                true => hdf5::open(seekable)?,
                false if is_npz => npz::open(File::open(seekable)?)?,
                false => npy::open(File::open(seekable)?, path)?,
            }
        } else {
            ensure!(
                !start.starts_with(b">"),
                "this is FASTA, not embeddings; run `protlens embed` on it first"
            );
            table::open(bytes)?
        };
        ensure!(
            opened.len == 0 || (1..=WIDEST).contains(&opened.width),
            "embeddings of {} values cannot be read; the limit is {WIDEST}",
            opened.width
        );
        Ok(Self { path: path.into(), opened, _copy: copy })
    }

    /// Where it was opened from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The id of each embedding, unless the file has none.
    pub fn ids(&self) -> Option<&[String]> {
        self.opened.ids.as_deref()
    }

    /// The number of embeddings.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.opened.len
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.opened.width
    }

    /// What made it, if we did.
    pub fn provenance(&self) -> Option<&Provenance> {
        self.opened.provenance.as_ref()
    }

    /// Embedding `index` as it is stored: `[width]`, or `[residues, width]`.
    ///
    /// # Errors
    /// If it cannot be read, is of another width than the first, or holds NaN or infinity.
    pub fn read(&self, index: usize) -> Result<Tensor> {
        assert!(index < self.len(), "embedding {index} of {}", self.len());
        let width = self.width();
        let checked = self.opened.storage.read(index).and_then(|tensor| {
            let shape = tensor.shape();
            ensure!(
                shape.len() <= 2,
                "its shape is {shape:?}; one vector, or one for each residue, is needed"
            );
            ensure!(
                tensor.cols() == width,
                "it has {} columns, but the file's first has {width}",
                tensor.cols()
            );
            ensure!(tensor::is_finite(&tensor), "it holds NaN or infinity; remove it, or embed it again");
            Ok(tensor)
        });
        let name =
            || self.ids().map_or(format!("row {}", index + 1), |ids| format!("embedding {}", ids[index]));
        checked.map_err(|error: Error| error.at(name())).in_file(&self.path)
    }

    /// Embedding `index` as one vector: the mean over its residues if it has several, and zeros if none.
    ///
    /// # Errors
    /// As for [`EmbeddingFile::read`].
    pub fn read_pooled(&self, index: usize) -> Result<Tensor> {
        let stored = self.read(index)?;
        if stored.rows() == 1 {
            return Ok(stored.reshape([self.width()]));
        }
        let mut mean = Tensor::zeros([self.width()]);
        if stored.rows() > 0 {
            Isa::active().pool(Pooling::Average, stored.matrix(), MatMut::new(&mut mean, 1, self.width()));
        }
        Ok(mean)
    }

    /// Fills `out` with [`EmbeddingFile::read_pooled`] of the embeddings from `first` on.
    pub(super) fn read_rows(&self, first: usize, mut out: MatMut<'_, f32>) -> Result<()> {
        // If anything is wrong, reading them one by one says where.
        match self.opened.storage.read_matrix(first, out.rows()) {
            Some(Ok(rows)) if tensor::is_finite(&rows) => out.copy_from(rows.matrix()),
            _ => (0..out.rows()).try_for_each(|i| {
                self.read_pooled(first + i).map(|row| out.row_mut(i).copy_from_slice(&row))
            })?,
        }
        Ok(())
    }
}
