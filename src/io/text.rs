//! Opening a text file.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{InFile, is_standard};
use crate::{Error, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The text of a file or of standard input, unzipped and without a byte-order mark.
pub(super) fn open(path: &Path) -> Result<impl Read + Send + use<>> {
    let mut source: Box<dyn Read + Send> =
        if is_standard(path) { Box::new(io::stdin()) } else { Box::new(File::open(path).in_file(path)?) };
    let mut start = Vec::new();
    source.by_ref().take(2).read_to_end(&mut start).in_file(path)?;
    let gzipped = start == GZIP_MAGIC;
    source = Box::new(Cursor::new(start).chain(source));
    if gzipped {
        source = Box::new(Gunzip(MultiGzDecoder::new(source)));
    }
    Ok(DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(source))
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
