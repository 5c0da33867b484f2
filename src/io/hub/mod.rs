//! The Hugging Face cache, in the layout that its own tools use and share with us.

#[cfg(feature = "cli")]
mod download;

use std::path::PathBuf;

use super::{user_cache, variable};
use crate::error::ensure;
use crate::{Error, Progress, Result};

/// One model's folder in the cache: `blobs/HASH`, links to them in `snapshots/COMMIT/`, and `refs/main`.
pub(super) struct Repository {
    id: String,
    folder: PathBuf,
}

/// Whether `name` can stand as one part of a path or a URL.
pub(super) fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Whether `id` has the form `owner/name`.
pub(super) fn is_id(id: &str) -> bool {
    id.split_once('/').is_some_and(|(owner, name)| is_plain(owner) && is_plain(name))
}

impl Repository {
    pub(super) fn new(id: &str) -> Result<Self> {
        let path = |name| variable(name).map(PathBuf::from);
        let home = || path("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
        let cache = path("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")));
        let cache =
            cache.ok_or_else(|| Error::invalid("there is no home folder to keep models in; set HF_HOME"))?;
        Ok(Self { id: id.into(), folder: cache.join(format!("models--{}", id.replace('/', "--"))) })
    }

    /// The folder of the main branch's files, if any have been downloaded.
    pub(super) fn snapshot(&self) -> Option<PathBuf> {
        let commit = std::fs::read_to_string(self.folder.join("refs/main")).ok()?;
        Some(self.folder.join("snapshots").join(commit.trim()))
    }

    /// The path of the first of `names` that is cached or, failing that, that the model has.
    pub(super) fn file(&self, names: &[&str], progress: &dyn Progress) -> Result<PathBuf> {
        let snapshot = self.snapshot();
        if let Some(path) =
            names.iter().filter_map(|name| Some(snapshot.as_ref()?.join(name))).find(|path| path.is_file())
        {
            return Ok(path);
        }
        let offline = variable("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        let (id, name, folder) = (&self.id, names[0], self.folder.display());
        ensure!(
            !offline,
            "{name} of {id} is not in {folder}, and HF_HUB_OFFLINE is set; run once online, or give the model's folder"
        );
        self.download_first(names, progress)
    }

    #[cfg(not(feature = "cli"))]
    fn download_first(&self, names: &[&str], _: &dyn Progress) -> Result<PathBuf> {
        Err(Error::invalid(format!(
            "{} of {} is not in the cache, and downloads need the cli feature",
            names[0], self.id
        )))
    }
}
