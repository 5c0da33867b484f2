//! Outputs that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::draft::{Draft, resolve};
use super::{InFile, is_standard};
use crate::error::ensure;
use crate::{Error, Result};

/// A file that takes its name only at [`Output::finish`]. Until then an older file of that name is
/// untouched, and dropping the output leaves nothing behind.
///
/// `-` is standard output. It, pipes and devices are written as the bytes come. A file whose name ends in
/// `.gz` is gzipped.
pub struct Output {
    name: String,
    sink: Sink,
    /// Whether the run goes on for its other outputs if this one is a pipe that closes.
    expendable: bool,
}

enum Sink {
    Stream(BufWriter<Box<dyn Write + Send>>),
    File(BufWriter<File>, Draft),
    Gzip(Box<GzEncoder<File>>, Draft),
}

impl Output {
    /// Starts writing to `path`.
    ///
    /// # Errors
    /// If it is a folder, or its folder is missing or cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        if is_standard(path) {
            let sink = Sink::Stream(BufWriter::new(Box::new(io::stdout())));
            return Ok(Self { name: "standard output".into(), sink, expendable: false });
        }
        Ok(Self {
            name: path.display().to_string(),
            sink: Sink::open(path).in_file(path)?,
            expendable: false,
        })
    }

    /// Starts the outputs of one run, each if its path is given. When there are several, a pipe that closes
    /// does not cost the others: what is left for it is dropped.
    ///
    /// # Errors
    /// As for [`Output::create`].
    pub fn create_all<const N: usize>(
        main: &Path,
        others: [&Option<PathBuf>; N],
    ) -> Result<(Self, [Option<Self>; N])> {
        let expendable = others.iter().any(|path| path.is_some());
        let create = |path: &Path| Self::create(path).map(|output| Self { expendable, ..output });
        let mut outputs = [const { None }; N];
        for (output, path) in outputs.iter_mut().zip(others) {
            *output = path.as_deref().map(create).transpose()?;
        }
        Ok((create(main)?, outputs))
    }

    /// The delimiter of a table here: a comma if it is called `.csv`, and otherwise a tab.
    pub fn delimiter(&self) -> u8 {
        if format_extension(Path::new(&self.name)) == "csv" { b',' } else { b'\t' }
    }

    /// Writes all of `text`.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn with_text(mut self, text: &str) -> Result<Self> {
        self.write_all(text.as_bytes())?;
        Ok(self)
    }

    /// Gives the file its name.
    ///
    /// # Errors
    /// If the last bytes cannot be written.
    pub fn finish(self) -> Result<()> {
        Self::finish_all([self])
    }

    /// Writes out every one of `outputs`, and only then gives them their names.
    ///
    /// # Errors
    /// If the last bytes of any cannot be written.
    pub fn finish_all(outputs: impl IntoIterator<Item = Self>) -> Result<()> {
        let close = |mut output: Self| {
            output.flush()?;
            output.sink.close().map_err(|error| Error::Io(error).at(output.name))
        };
        let drafts = outputs.into_iter().map(close).collect::<Result<Vec<_>>>()?;
        drafts.into_iter().flatten().try_for_each(Draft::publish)
    }

    fn named<T>(&mut self, action: impl Fn(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        let result = match &mut self.sink {
            Sink::Stream(stream) => action(stream),
            Sink::File(file, _) => action(file),
            Sink::Gzip(encoder, _) => action(encoder),
        };
        if self.expendable && result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            self.sink = Sink::Stream(BufWriter::new(Box::new(io::sink())));
            return self.named(action);
        }
        result.map_err(|error| io::Error::new(error.kind(), Error::Io(error).at(&self.name)))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.named(|sink| sink.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.named(|sink| sink.flush())
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        if is_stream(path) {
            return Ok(Self::Stream(BufWriter::new(Box::new(File::options().append(true).open(path)?))));
        }
        let (file, draft) = Draft::create(path)?;
        Ok(if path.extension().is_some_and(|extension| extension == "gz") {
            Self::Gzip(Box::new(GzEncoder::new(file, Compression::fast())), draft)
        } else {
            Self::File(BufWriter::with_capacity(1 << 16, file), draft)
        })
    }

    fn close(self) -> io::Result<Option<Draft>> {
        let (file, draft) = match self {
            Self::Stream(_) => return Ok(None),
            Self::File(file, draft) => (file.into_inner()?, draft),
            Self::Gzip(encoder, draft) => (encoder.finish()?, draft),
        };
        file.sync_data().map(|()| Some(draft))
    }
}

/// Whether `path` takes bytes as they come, and cannot be replaced by a finished file.
pub(super) fn is_stream(path: &Path) -> bool {
    // `/dev/stdout` leads to a plain file when the shell redirects it, and must not replace that file.
    let in_dev = path.parent().is_some_and(|folder| folder == "/dev" || folder == "/dev/fd");
    is_standard(path) || fs::metadata(path).is_ok_and(|old| in_dev || !old.is_file())
}

/// The extension that names a file's format, in lower case: `tsv` for `calls.tsv` and for `calls.TSV.gz`.
pub fn format_extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension).into()
}

/// Refuses a run that would write over one of its `inputs`, or write two `outputs` to one place.
///
/// # Errors
/// Names the path.
pub fn check_outputs<'a, 'b>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'b PathBuf>,
) -> Result<()> {
    // Where there is a `/dev/stdin`, it leads to the file that the shell redirected.
    let inputs =
        inputs.into_iter().map(|path| if is_standard(path) { Path::new("/dev/stdin") } else { path });
    let inputs: Vec<PathBuf> = inputs.filter(|path| path.is_file()).flat_map(resolve).collect();
    let mut seen = Vec::new();
    for output in outputs {
        let place = if is_standard(output) { output.clone() } else { resolve(output).in_file(output)? };
        let name = output.display();
        ensure!(!inputs.contains(&place), "{name} is also an input; choose another name for the output");
        ensure!(
            place == Path::new("/dev/null") || !seen.contains(&place),
            "two outputs are both {name}; give each its own file"
        );
        seen.push(place);
    }
    Ok(())
}
