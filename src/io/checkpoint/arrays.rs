//! Named arrays, whatever kind of file holds them.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use pytorch_reader::{DType, PytorchReader};

use crate::embed::Weights;
use crate::error::ensure;
use crate::io::floats::{self, Float};
use crate::io::{InFile, hdf5, numpy, safetensors};
use crate::tensor::{self, Tensor};
use crate::{Error, Result};

enum Container {
    Safetensors(safetensors::Index),
    PyTorch(PytorchReader),
    Hdf5(hdf5::Reader),
    Npz,
    Npy,
}

/// The arrays of one or more files, under the names that the `embed` module uses.
#[derive(Default)]
pub(super) struct Arrays {
    files: Vec<(PathBuf, Container)>,
    /// For each of our names, a file and the array's name there.
    places: BTreeMap<String, (usize, String)>,
}

impl Arrays {
    /// Adds a file, whose kind its extension gives. An `.npy` array is called by its file's name.
    pub(super) fn add(&mut self, path: &Path, rename: impl Fn(&str) -> String) -> Result<()> {
        let (container, names) = Container::open(path).in_file(path)?;
        self.places.extend(names.into_iter().map(|name| (rename(&name), (self.files.len(), name))));
        self.files.push((path.into(), container));
        Ok(())
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(path, _)| path)
    }

    pub(super) fn read(&self, name: &str) -> Result<Tensor> {
        let (file, own_name) =
            self.places.get(name).ok_or_else(|| Error::invalid(format!("the weights lack {name}")))?;
        let (path, container) = &self.files[*file];
        container.read(path, own_name).in_file(path)
    }
}

impl Weights for Arrays {
    fn has(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor = self.read(name)?;
        ensure!(
            tensor.shape() == shape,
            "{name} has shape {:?}, but the configuration implies {shape:?}",
            tensor.shape()
        );
        ensure!(tensor::is_finite(&tensor), "{name} holds NaN or infinity");
        Ok(tensor)
    }
}

impl Container {
    fn open(path: &Path) -> Result<(Self, Vec<String>)> {
        let file = File::open(path)?;
        Ok(match path.extension().and_then(|extension| extension.to_str()) {
            Some("safetensors") => {
                let index = safetensors::Index::of_file(&file)?;
                let names = index.metadata.offset_keys();
                (Self::Safetensors(index), names)
            }
            Some("hdf5") => {
                let reader = hdf5::Reader::open(path)?;
                let names = reader.names()?;
                (Self::Hdf5(reader), names)
            }
            Some("npz") => (Self::Npz, numpy::Archive::new(file)?.names()),
            Some("npy") => {
                (Self::Npy, Vec::from_iter(path.file_stem().map(|stem| stem.to_string_lossy().into())))
            }
            _ => {
                let reader = PytorchReader::new(path).map_err(|e| {
                    Error::invalid(format!("not a PyTorch checkpoint, or a damaged one ({e})"))
                })?;
                let names = reader.tensors().keys().cloned().collect();
                (Self::PyTorch(reader), names)
            }
        })
    }

    /// Opens the file anew, so that threads can read side by side.
    fn read(&self, path: &Path, name: &str) -> Result<Tensor> {
        match self {
            Self::Safetensors(index) => index.tensor(File::open(path)?, name),
            Self::Hdf5(reader) => Ok(reader.tensor(name)?.0),
            Self::Npz => numpy::Archive::new(File::open(path)?)?.tensor(name),
            Self::Npy => numpy::read_tensor(File::open(path)?),
            Self::PyTorch(reader) => {
                let tensor = &reader.tensors()[name];
                let float = match tensor.dtype() {
                    DType::F16 => Float::F16,
                    DType::BF16 => Float::Bf16,
                    DType::F32 => Float::F32,
                    DType::F64 => Float::F64,
                    other => {
                        return Err(Error::invalid(format!(
                            "{name} holds {other:?}, not floating-point numbers"
                        )));
                    }
                };
                floats::check_size(tensor.shape())?;
                float.read(&*tensor.read()?, tensor.shape())
            }
        }
    }
}
