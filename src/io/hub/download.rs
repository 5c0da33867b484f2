//! Downloads into the cache. A file gets its name only once its hash is right.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sha1::Sha1;
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use super::{Repository, is_plain, variable};
use crate::error::ensure;
use crate::io::digest::hex;
use crate::io::{InFile, Output};
use crate::{Error, Progress, Result};

/// What the hub says about one file.
struct Listing {
    url: String,
    commit: String,
    /// SHA-256 for a large file, and git's SHA-1 for a small one.
    hash: String,
}

fn agent() -> Agent {
    #[allow(deprecated)]
    // For lacking post-quantum ciphers. It is the provider that builds with only a C compiler.
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("protlens/", env!("CARGO_PKG_VERSION")));
    config
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_per_read(Some(Duration::from_secs(300)))
        .build()
        .into()
}

fn failed(url: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!(
        "the download failed ({cause}); check the connection and run again, or give the model's folder"
    ))
    .at(url)
}

impl Repository {
    pub(super) fn download_first(&self, names: &[&str], progress: &dyn Progress) -> Result<PathBuf> {
        let agent = agent();
        for name in names {
            if let Some(listing) = self.look_up(&agent, name)? {
                return self.download(&agent, name, &listing, progress);
            }
        }
        Err(Error::invalid(format!(
            "{} is no folder here, and no public Hugging Face model with a {}",
            self.id, names[0]
        )))
    }

    fn look_up(&self, agent: &Agent, name: &str) -> Result<Option<Listing>> {
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let endpoint = endpoint.trim_end_matches('/');
        // Once one file is here, the rest must come from the same commit.
        let snapshot = self.snapshot();
        let revision = snapshot.as_ref().and_then(|folder| folder.file_name()?.to_str()).unwrap_or("main");
        let mut url = format!("{endpoint}/{}/resolve/{revision}/{name}", self.id);
        // The hub redirects within itself for renamed models and small files, and outwards for large ones.
        for _ in 0..5 {
            let response = match agent.head(&url).config().max_redirects(0).build().call() {
                Err(ureq::Error::StatusCode(401 | 403 | 404)) => return Ok(None),
                response => response.map_err(|cause| failed(&url, cause))?,
            };
            let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
            if let Some(path) = header("location").filter(|location| location.starts_with('/')) {
                url = format!("{}{path}", endpoint.splitn(4, '/').take(3).collect::<Vec<_>>().join("/"));
                continue;
            }
            let hash = header("x-linked-etag")
                .or(header("etag"))
                .map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
            let (Some(hash), Some(commit)) =
                (hash.filter(|hash| is_plain(hash)), header("x-repo-commit").filter(|c| is_plain(c)))
            else {
                break;
            };
            return Ok(Some(Listing { url, commit: commit.into(), hash: hash.into() }));
        }
        Err(failed(&url, "the server gave no hash for the file"))
    }

    fn download(
        &self,
        agent: &Agent,
        name: &str,
        listing: &Listing,
        progress: &dyn Progress,
    ) -> Result<PathBuf> {
        let snapshot = self.folder.join("snapshots").join(&listing.commit);
        let (blob, link) = (self.folder.join("blobs").join(&listing.hash), snapshot.join(name));
        for folder in [snapshot, self.folder.join("blobs"), self.folder.join("refs")] {
            fs::create_dir_all(&folder).in_file(&folder)?;
        }
        let response = agent.get(&listing.url).call().map_err(|cause| failed(&listing.url, cause))?;
        progress.start(
            &format!("downloading {name} of {}", self.id),
            response.body().content_length().unwrap_or(0),
        );
        save(response.into_body().into_reader(), listing, &blob, progress)?;
        link_to(&blob, &link).in_file(&link)?;
        let mut main = Output::create(&self.folder.join("refs/main"))?;
        main.write_all(listing.commit.as_bytes())?;
        main.finish().map(|()| link)
    }
}

fn save(mut body: impl Read, listing: &Listing, blob: &Path, progress: &dyn Progress) -> Result<()> {
    let (mut output, mut buffer) = (Output::create(blob)?, vec![0; 1 << 18]);
    let (is_large, mut sha256, mut small) = (listing.hash.len() == 64, Sha256::new(), Vec::new());
    while let count @ 1.. = body.read(&mut buffer).map_err(|cause| failed(&listing.url, cause))? {
        output.write_all(&buffer[..count])?;
        if is_large {
            sha256.update(&buffer[..count])
        } else {
            small.extend(&buffer[..count])
        }
        progress.advance(count as u64)?;
    }
    let git_hash =
        || Sha1::new().chain_update(format!("blob {}\0", small.len())).chain_update(&small).finalize();
    let found = if is_large { hex(&sha256.finalize()) } else { hex(&git_hash()) };
    ensure!(
        found == listing.hash,
        "{}: the download is damaged (its hash is {found}, not {}); run again",
        listing.url,
        listing.hash
    );
    output.finish()
}

/// A relative link, so that the cache can be moved. Where there are no links, the file itself moves.
fn link_to(blob: &Path, link: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    if std::os::unix::fs::symlink(Path::new("../../blobs").join(blob.file_name().unwrap_or_default()), link)
        .is_ok()
        || link.is_file()
    {
        return Ok(());
    }
    fs::rename(blob, link)
}
