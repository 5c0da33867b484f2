//! HDF5: the little of it that weights and embeddings need.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rust_hdf5::types::VarLenUnicode;
use rust_hdf5::{H5File, Hdf5Error};

use super::floats;
use crate::error::ensure;
use crate::tensor::Tensor;
use crate::{Error, Result};

pub(super) const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

fn error(cause: Hdf5Error) -> Error {
    match cause {
        Hdf5Error::Io(cause) => Error::Io(cause),
        other => Error::invalid(format!("HDF5: {other}")),
    }
}

/// Deflate shrinks nothing to less than a 1,032nd.
const MOST_VALUES_PER_BYTE: u64 = 1032 / 2;

/// An open file, and its size.
pub(super) struct Reader(H5File, u64);

/// The library indexes with some of the numbers that it reads, and so panics on some damaged files.
fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(Error::invalid("the HDF5 file is damaged; copy it again")))
}

impl Reader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let size = path.metadata()?.len();
        // Cluster file systems often cannot lock.
        let refuse = |cause| {
            Error::invalid(format!(
                "not an HDF5 file, or one that is cut off or still being written ({cause})"
            ))
        };
        guarded(|| {
            H5File::options().best_effort_locking().open(path).map(|file| Self(file, size)).map_err(refuse)
        })
    }

    /// The path of every dataset.
    pub(super) fn names(&self) -> Result<Vec<String>> {
        guarded(|| self.0.dataset_names().map_err(error))
    }

    /// A text attribute of a dataset, or of the file.
    pub(super) fn attribute(&self, dataset: Option<&str>, name: &str) -> Result<Option<String>> {
        guarded(|| {
            let Some(dataset) = dataset else { return Ok(self.0.attr_string(name).ok()) };
            let dataset = self.0.dataset(dataset).map_err(error)?;
            let present = dataset.attr_names().map_err(error)?.iter().any(|attribute| attribute == name);
            present.then(|| dataset.attr(name)?.read_string()).transpose().map_err(error)
        })
    }

    pub(super) fn shape(&self, name: &str) -> Result<Vec<usize>> {
        guarded(|| self.plausible(self.0.dataset(name).and_then(|dataset| dataset.shape()).map_err(error)?))
    }

    /// A dataset, and whether it is stored in chunks, as every compressed one is.
    pub(super) fn tensor(&self, name: &str) -> Result<(Tensor, bool)> {
        guarded(|| {
            let dataset = self.0.dataset(name).map_err(error)?;
            let shape = self.plausible(dataset.shape().map_err(error)?)?;
            let chunks = dataset.chunk_dims().map(|chunk| self.plausible(chunk)).transpose()?;
            ensure!(dataset.element_size() <= size_of::<f64>(), "it does not hold floating-point numbers");
            let tensor = if dataset.element_size() > size_of::<f32>() {
                Tensor::from_slice(shape, &dataset.read_numeric_as::<f64>().map_err(error)?).map(|x| x as f32)
            } else {
                Tensor::from_slice(shape, &dataset.read_numeric_as::<f32>().map_err(error)?)
            };
            Ok((tensor, chunks.is_some()))
        })
    }

    fn plausible(&self, shape: Vec<u64>) -> Result<Vec<usize>> {
        let shape = Vec::from_iter(shape.into_iter().map(|size| size as usize));
        floats::check_size(&shape)?;
        ensure!(
            shape.iter().product::<usize>() as u64 / MOST_VALUES_PER_BYTE <= self.1,
            "it declares the shape {shape:?}, but the file is too small to hold that; was it ever written?"
        );
        Ok(shape)
    }
}

/// Holds its file until it is closed.
pub(super) struct Writer(Option<H5File>);

/// Left to itself, the library would print a warning about a draft that is about to be deleted.
impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.0.take().map(H5File::close_no_sync);
    }
}

impl Writer {
    pub(super) fn create(path: &Path, attributes: &[(&str, String)]) -> Result<Self> {
        let file = H5File::options().no_locking().track_times(false).create(path).map_err(error)?;
        attributes.iter().try_for_each(|(name, value)| file.set_attr_string(name, value)).map_err(error)?;
        Ok(Self(Some(file)))
    }

    pub(super) fn add(
        &self,
        name: &str,
        shape: &[usize],
        values: &[f32],
        attribute: Option<(&str, &str)>,
    ) -> Result<()> {
        let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
        let file = self.0.as_ref().expect("it is open until it is consumed");
        let dataset = file.new_dataset::<f32>().shape(shape).create(name).map_err(error)?;
        if !values.is_empty() {
            dataset.write_raw(values).map_err(error)?;
        }
        let Some((name, value)) = attribute else { return Ok(()) };
        dataset
            .new_attr::<VarLenUnicode>()
            .shape(())
            .create(name)
            .and_then(|attribute| attribute.write_string(value))
            .map_err(error)
    }

    /// Writes the rest, through to the disk.
    pub(super) fn close(mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), H5File::close).map_err(error)
    }
}
