//! The hidden file in which an output is written until it is whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::InFile;
use crate::Result;

/// It lies beside its target, and is deleted when dropped. If its process is killed, the target's next draft deletes it.
pub(super) struct Draft {
    path: TempPath,
    target: PathBuf,
    /// Holds the lock that shows the draft to be alive.
    _lock: File,
}

impl Draft {
    pub(super) fn create(target: &Path) -> io::Result<(File, Self)> {
        let target = resolve(target)?;
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let (folder, prefix) = (
            target.parent().unwrap_or(Path::new(".")),
            format!(".protlens-{}-", &name[name.ceil_char_boundary(name.len().saturating_sub(200))..]),
        );
        remove_abandoned(folder, &prefix);
        let (file, path) = tempfile::Builder::new()
            .prefix(&prefix)
            .rand_bytes(RANDOM_LETTERS)
            .make_in(folder, create_locked)?
            .into_parts();
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
        Ok((file.try_clone()?, Self { path, target, _lock: file }))
    }

    /// Where it is, for a library that opens files by name.
    #[cfg(feature = "files")]
    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Gives it the target's name. Its bytes must be on the disk by now.
    pub(super) fn publish(self) -> Result<()> {
        self.path.persist(&self.target).map_err(|failure| failure.error).in_file(&self.target)
    }
}

/// The letters that end a draft's name.
const RANDOM_LETTERS: usize = 8;

/// Locks the file, except on Windows, where that would keep a library from opening it by name.
fn try_lock(file: &File) -> Result<(), fs::TryLockError> {
    if cfg!(unix) { file.try_lock() } else { Err(fs::TryLockError::Error(ErrorKind::Unsupported.into())) }
}

fn create_locked(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).create_new(true).open(path)?;
    // Until it was locked, another run could take it for abandoned. This error asks for a new name.
    let is_taken = matches!(try_lock(&file), Err(fs::TryLockError::WouldBlock)) || !path.exists();
    if is_taken { Err(ErrorKind::AlreadyExists.into()) } else { Ok(file) }
}

/// Where files cannot be locked, none counts as abandoned.
fn remove_abandoned(folder: &Path, prefix: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .strip_prefix(prefix)
            .is_some_and(|rest| rest.len() == RANDOM_LETTERS)
            && let Ok(file) = File::options().write(true).open(entry.path())
            && try_lock(&file).is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The absolute path of a file that need not exist yet, with links followed.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|error| {
        if path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
            return Err(error);
        }
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Err(error) };
        Ok(fs::canonicalize(folder)?.join(name))
    })
}
