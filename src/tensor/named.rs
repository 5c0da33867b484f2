//! Tensors by name.

use std::collections::BTreeMap;

use super::Tensor;
use crate::error::ensure;
use crate::{Error, Result};

/// Tensors by name, which is all that a model saves and loads. They iterate in the order of their names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamedTensors(BTreeMap<String, Tensor>);

impl NamedTensors {
    /// Adds a tensor, or replaces the one of that name.
    pub fn insert(&mut self, name: impl Into<String>, tensor: Tensor) {
        self.0.insert(name.into(), tensor);
    }

    /// The tensor called `name`, if there is one.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.0.get(name)
    }

    /// Moves a tensor out, to build a model from it.
    ///
    /// # Errors
    /// If it is missing, has another shape, or holds NaN or infinity.
    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor =
            self.0.remove(name).ok_or_else(|| Error::invalid(format!("tensor {name} is missing")))?;
        ensure!(tensor.shape() == shape, "tensor {name} has shape {:?}, not {shape:?}", tensor.shape());
        ensure!(super::is_finite(&tensor), "tensor {name} holds NaN or infinity");
        Ok(tensor)
    }

    /// Each name and its tensor.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.0.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }
}

impl FromIterator<(String, Tensor)> for NamedTensors {
    fn from_iter<I: IntoIterator<Item = (String, Tensor)>>(tensors: I) -> Self {
        Self(tensors.into_iter().collect())
    }
}

/// A model that is settings and named tensors, and so can be saved as a model file.
#[cfg(feature = "models")]
pub(crate) trait Parts: Sized {
    /// The name of this kind of model in its file.
    const KIND: &str;
    type Settings: serde::Serialize + serde::de::DeserializeOwned;

    fn to_parts(&self) -> (Self::Settings, NamedTensors);

    /// Checks everything, since the parts come from a file.
    fn from_parts(settings: Self::Settings, tensors: NamedTensors) -> Result<Self>;
}
