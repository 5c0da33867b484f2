//! Hashes of files and of sequences.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// A file's SHA-256. In a Hugging Face cache that is its name, which was checked when it was downloaded.
pub(super) fn sha256_of_file(path: &Path) -> io::Result<String> {
    let real = path.canonicalize()?;
    let name = real.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if name.len() == 64 && real.parent().is_some_and(|folder| folder.ends_with("blobs")) {
        return Ok(name.into());
    }
    let (mut file, mut hasher) = (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let count = bytes.len();
        file.consume(count);
    }
    Ok(hex(&hasher.finalize()))
}
