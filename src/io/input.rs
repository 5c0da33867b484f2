//! Opening a file that may be gzipped, or a pipe.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::is_standard;
use crate::Error;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The text of a file or of standard input, unzipped and without a byte-order mark.
#[cfg(feature = "files")]
pub(super) fn text(path: &Path) -> crate::Result<impl Read + Send + use<>> {
    use super::InFile;
    Ok(decode(unzipped(path).in_file(path)?.0))
}

#[cfg(feature = "files")]
pub(super) fn decode<R: Read>(bytes: R) -> impl Read + use<R> {
    encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes)
}

/// The bytes of a file or of standard input, and whether they were gzipped.
pub(super) fn unzipped(path: &Path) -> io::Result<(Box<dyn Read + Send>, bool)> {
    let source: Box<dyn Read + Send> =
        if is_standard(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let (start, source) = peek(source, GZIP_MAGIC.len())?;
    let gzipped = start == GZIP_MAGIC;
    Ok((if gzipped { Box::new(Gunzip(MultiGzDecoder::new(source))) } else { Box::new(source) }, gzipped))
}

/// The first `count` bytes, and a reader that still starts with them.
pub(super) fn peek<R: Read>(mut source: R, count: usize) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    source.by_ref().take(count as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(source)))
}

/// Reads a file from an offset of its own, so that threads can share the file.
#[cfg(feature = "files")]
pub(super) struct At<'a>(pub(super) &'a File, pub(super) u64);

#[cfg(feature = "files")]
impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.0, buffer, self.1)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.0, buffer, self.1)?;
        self.1 += count as u64;
        Ok(count)
    }
}

/// Says what a failure means, and keeps a parser from taking a cut-off stream for the end of its file.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(Error::invalid(format!(
                "the gzip stream is cut off or damaged ({error}); copy or download the file again"
            ))),
        })
    }
}
