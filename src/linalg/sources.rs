//! Rows from several sources, side by side, a chunk at a time.

use std::ops::Range;

use protlens_kernels::Isa;
use rayon::prelude::*;

use crate::error::ensure;
use crate::ids::Tally;
use crate::tensor::{self, MatMut, MatRef, Tensor};
use crate::{Progress, Result};

/// Rows in a chunk, and the most bytes that one may take.
const CHUNK_ROWS: usize = 4096;
const CHUNK_BYTES: usize = 64 << 20;

/// One embedding of a set of proteins.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct Source {
    /// What messages and tables call it.
    pub name: String,
    /// Its columns.
    pub width: usize,
    /// What made it, where that is known.
    pub origin: Option<Origin>,
}

/// The model and layer that made a [`Source`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub struct Origin {
    /// What the embedder was called.
    pub embedder: String,
    /// The hash of its weights, where that is known.
    pub weights: Option<String>,
    /// The layer, counted from 1.
    pub layer: usize,
    /// The length at which proteins were cut. It is known where the hash is.
    pub max_length: Option<usize>,
}

impl Source {
    /// Whether `given` are the sources that a model was `fitted` on, in the same order.
    ///
    /// # Errors
    /// Names the first that is not.
    pub(crate) fn check_all(given: &[Self], fitted: &[Self]) -> Result<()> {
        let names = || fitted.iter().map(|source| source.name.as_str()).collect::<Vec<_>>().join(", ");
        ensure!(
            given.len() == fitted.len(),
            "the model was fitted on {} sources ({}), but {} are given",
            fitted.len(),
            names(),
            given.len()
        );
        for (source, own) in given.iter().zip(fitted) {
            let (Self { name, width, .. }, cure) =
                (source, "give the same embedders' files, in the same order");
            ensure!(
                *width == own.width,
                "{name} is {width} wide, but the model has {}, {} wide, in its place; {cure}",
                own.name,
                own.width
            );
            ensure!(
                !source.differs_from(own),
                "{name} comes from another model, layer or --max-length than {} did; {cure}",
                own.name
            );
            let has_moved = *name != own.name && fitted.iter().any(|other| other.name == *name);
            ensure!(!has_moved, "{name} had another place when the model was fitted on {}; {cure}", names());
        }
        Ok(())
    }

    /// Whether the two are known to come from different models or layers, or from proteins cut differently.
    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (&self.origin, &other.origin) else { return false };
        a.layer != b.layer
            || match (&a.weights, &b.weights) {
                (Some(_), Some(_)) => a.weights != b.weights || a.max_length != b.max_length,
                _ => a.embedder != b.embedder,
            }
    }
}

/// The columns of each source, when they stand side by side.
pub(crate) fn columns(sources: &[Source]) -> Vec<Range<usize>> {
    let ends = sources.iter().scan(0, |end, source| Some(std::mem::replace(end, *end + source.width)..*end));
    ends.collect()
}

/// Several embeddings of the same proteins, which need not fit in memory.
pub trait Sources {
    /// The embeddings.
    fn sources(&self) -> &[Source];

    /// The number of proteins.
    fn count(&self) -> usize;

    /// What a message should call protein `index`.
    fn id(&self, index: usize) -> String {
        format!("row {}", index + 1)
    }

    /// Fills `out` with the proteins from `first` on, with the sources side by side.
    ///
    /// # Errors
    /// Whatever keeps them from being read.
    fn read(&mut self, first: usize, out: MatMut<'_, f32>) -> Result<()>;
}

/// Sources that are matrices in memory, with their rows in the same order.
pub struct InMemory<'a> {
    sources: Vec<Source>,
    matrices: Vec<MatRef<'a, f32>>,
}

impl<'a> InMemory<'a> {
    /// They are called `source 1`, `source 2` and so on.
    ///
    /// # Errors
    /// If they differ in their number of rows.
    pub fn new(matrices: impl IntoIterator<Item = MatRef<'a, f32>>) -> Result<Self> {
        let matrices: Vec<_> = matrices.into_iter().collect();
        let rows: Vec<usize> = matrices.iter().map(MatRef::rows).collect();
        ensure!(
            rows.iter().all(|&count| count == rows[0]),
            "the sources have different numbers of rows: {rows:?}"
        );
        let source = |(matrix, number): (&MatRef<'_, f32>, usize)| Source {
            name: format!("source {number}"),
            width: matrix.cols(),
            origin: None,
        };
        Ok(Self { sources: matrices.iter().zip(1..).map(source).collect(), matrices })
    }
}

impl Sources for InMemory<'_> {
    fn sources(&self) -> &[Source] {
        &self.sources
    }

    fn count(&self) -> usize {
        self.matrices.first().map_or(0, MatRef::rows)
    }

    fn read(&mut self, first: usize, mut out: MatMut<'_, f32>) -> Result<()> {
        let rows = first..first + out.rows();
        for (matrix, columns) in self.matrices.iter().zip(columns(&self.sources)) {
            tensor::copy(matrix.block(rows.clone(), ..), out.block(.., columns));
        }
        Ok(())
    }
}

/// Makes passes over [`Sources`], and gives each source's rows unit length on the way.
pub struct Rows<'a> {
    sources: &'a mut dyn Sources,
    progress: &'a dyn Progress,
    normalise: bool,
    zero_rows: Tally,
}

impl<'a> Rows<'a> {
    /// `progress` advances by rows in each pass.
    pub fn new(sources: &'a mut dyn Sources, progress: &'a dyn Progress) -> Self {
        Self { sources, progress, normalise: true, zero_rows: Tally::default() }
    }

    /// Leaves the rows as they are.
    pub fn unnormalised(self) -> Self {
        Self { normalise: false, ..self }
    }

    /// The embeddings.
    pub fn sources(&self) -> &[Source] {
        self.sources.sources()
    }

    /// The number of proteins.
    pub fn count(&self) -> usize {
        self.sources.count()
    }

    /// Their columns together.
    pub fn width(&self) -> usize {
        self.sources().iter().map(|source| source.width).sum()
    }

    /// The proteins of the last pass that were all zeros in some source, and so could not be normalised.
    pub fn zero_rows(&self) -> &Tally {
        &self.zero_rows
    }

    pub(crate) fn is_normalised(&self) -> bool {
        self.normalise
    }

    pub(crate) fn progress(&self) -> &'a dyn Progress {
        self.progress
    }

    /// Hands `visit` every protein that is not among the [`Rows::zero_rows`]. It may change the rows.
    pub(crate) fn for_each_chunk(&mut self, mut visit: impl FnMut(&mut [f32]) -> Result<()>) -> Result<()> {
        let (columns, mut blank_source) = (columns(self.sources()), None);
        self.pass(CHUNK_ROWS, |chunk, width, is_zero| {
            blank_source =
                columns.iter().position(|columns| chunk[columns.clone()].iter().all(|&x| x == 0.0));
            let mut kept = 0;
            for row in (0..is_zero.len()).filter(|&row| !is_zero[row]) {
                if kept < row {
                    chunk.copy_within(row * width..(row + 1) * width, kept * width);
                }
                kept += 1;
            }
            if kept > 0 { visit(&mut chunk[..kept * width]) } else { Ok(()) }
        })?;
        let cause = blank_source.map_or(String::new(), |i| {
            format!(": each is all zeros in a source, such as {}", self.sources()[i].name)
        });
        ensure!(self.zero_rows.count() < self.sources.count(), "there is no protein to use{cause}");
        Ok(())
    }

    /// Hands `visit` every protein, in order. Nothing is summed, so its chunks can be small enough for the cache.
    pub(crate) fn for_all(&mut self, mut visit: impl FnMut(MatRef<'_, f32>) -> Result<()>) -> Result<()> {
        self.pass(CHUNK_ROWS / 4, |chunk, width, is_zero| visit(MatRef::new(chunk, is_zero.len(), width)))
    }

    fn pass(
        &mut self,
        most_rows: usize,
        mut visit: impl FnMut(&mut [f32], usize, &[bool]) -> Result<()>,
    ) -> Result<()> {
        let (count, width, columns) = (self.sources.count(), self.width(), columns(self.sources()));
        ensure!(
            !columns.is_empty() && columns.iter().all(|columns| !columns.is_empty()),
            "a source is needed, and each needs columns"
        );
        for Source { name, width, .. } in self.sources() {
            ensure!(
                *width > 1 || !self.normalise,
                "{name} has one column, so it is no embedding: at unit length only its sign would be left"
            );
        }
        let step = (CHUNK_BYTES / (width * size_of::<f32>())).clamp(1, most_rows);
        let (mut buffer, normalise) = (Tensor::scratch([step.min(count), width]), self.normalise);
        self.zero_rows = Tally::default();
        self.progress.start("reading rows", count as u64);
        for first in (0..count).step_by(step) {
            let rows = step.min(count - first);
            let chunk = &mut buffer[..rows * width];
            self.sources.read(first, MatMut::new(chunk, rows, width))?;
            let least_norms: Vec<f64> =
                chunk.par_chunks_mut(width).map(|row| prepare(row, &columns, normalise)).collect();
            for (index, &norm) in (first..).zip(&least_norms) {
                ensure!(!norm.is_nan(), "{} holds NaN or infinity", self.sources.id(index));
                if normalise && norm == 0.0 {
                    self.zero_rows.add(&self.sources.id(index));
                }
            }
            visit(chunk, width, &Vec::from_iter(least_norms.iter().map(|&norm| normalise && norm == 0.0)))?;
            self.progress.advance(rows as u64)?;
        }
        Ok(())
    }
}

/// Normalises each source of one row if asked to. Returns the least of their norms, or NaN if one is not finite.
fn prepare(row: &mut [f32], columns: &[Range<usize>], normalise: bool) -> f64 {
    columns.iter().fold(f64::INFINITY, |least, columns| {
        let values = &mut row[columns.clone()];
        let norm = tensor::dot(values, values).sqrt();
        if normalise && norm > 0.0 {
            let inverse = 1.0 / norm;
            Isa::active().zip::<_, f32, 0>(values, [], |x, []| *x = (f64::from(*x) * inverse) as f32);
        }
        if !norm.is_finite() {
            f64::NAN
        } else if norm < least {
            norm
        } else {
            least
        }
    })
}
