//! Fitting a fusion, and applying it.

use protlens_kernels::{Epilogue, Isa};

use super::{average, one_to_n};
use crate::Result;
use crate::error::ensure;
use crate::linalg::{Moments, Products, Rows, Source, Svd, columns};
use crate::names::named_enum;
use crate::random::{DEFAULT_SEED, seeded};
use crate::tensor::{MatMut, MatRef, Tensor, copy};

/// The width of a projection that names none, where the sources are at least that wide.
pub const DEFAULT_DIM: usize = 1000;

named_enum! {
    /// How sources become one. Each is first scaled to unit length.
    pub enum Method as "a fusion method" {
        /// Side by side
        Concat = "concat",
        /// Their mean, with narrower ones padded with zeros
        PadAverage = "pad-average",
        /// Their mean, with narrower ones stretched
        InterpAverage = "interp-average",
        /// The leading singular vectors of their concatenation, whitened
        Svd = "svd",
        /// One vector of which every source is a projection
        OneToN = "one-to-n",
    }
}

impl Method {
    /// Whether it learns a projection, whose width can be chosen.
    pub fn is_learned(self) -> bool {
        matches!(self, Self::Svd | Self::OneToN)
    }
}

/// How to fit a [`Fusion`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// The method.
    pub method: Method,
    /// The width of a learned projection. An SVD's is capped at the rank.
    pub dim: Option<usize>,
    /// The most steps of 1-to-N's descent. Its loss has no minimum, so the result depends on this.
    pub steps: usize,
    /// For the randomized SVD.
    pub seed: u64,
}

impl Recipe {
    /// The paper's settings for `method`.
    pub fn new(method: Method) -> Self {
        Self { method, dim: None, steps: 1000, seed: DEFAULT_SEED }
    }
}

/// Everything about a fusion but its projection.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "models", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Settings {
    method: Method,
    sources: Vec<Source>,
    pub(crate) dim: usize,
    normalised: bool,
    losses: Vec<f64>,
}

/// A fitted meta-embedding.
#[derive(Clone, Debug, PartialEq)]
pub struct Fusion {
    settings: Settings,
    /// For a learned method: a row for each column of the sources, and `dim` columns.
    projection: Option<Tensor>,
}

/// The width that a method which learns nothing gives.
fn fixed_dim(method: Method, sources: &[Source]) -> usize {
    let widths = sources.iter().map(|source| source.width);
    if method == Method::Concat { widths.fold(0, usize::saturating_add) } else { widths.max().unwrap_or(0) }
}

impl Fusion {
    /// Fits on `rows`, leaving out those that are all zeros in a source.
    ///
    /// # Errors
    /// If the rows cannot be read, or the recipe's `dim` does not suit the method or the sources.
    pub fn fit(rows: &mut Rows<'_>, recipe: Recipe) -> Result<Self> {
        let (method, sources, width) = (recipe.method, rows.sources().to_vec(), rows.width());
        ensure!(
            method.is_learned() || recipe.dim.is_none(),
            "{method} has the width of its sources; only svd and one-to-n take a dimension"
        );
        let dim = recipe.dim.unwrap_or(DEFAULT_DIM.min(width));
        ensure!(dim > 0, "a fusion needs at least one dimension");
        let (projection, losses) = match method {
            Method::Svd => {
                let whitening = Svd::new(rows, dim, &mut seeded(recipe.seed))?.gram.whitening();
                ensure!(whitening.rows() > 0, "every row is zero");
                (Some(Tensor::from_matrix(whitening.map(|x| x as f32).matrix().t())), Vec::new())
            }
            Method::OneToN => {
                ensure!(
                    dim <= width,
                    "one-to-n starts from the sources' {width} columns, so it cannot give {dim} dimensions"
                );
                let gram = Moments::gather(rows, Products::F32)?.into_gram();
                let (projection, losses) =
                    one_to_n::fit(gram, &columns(&sources), dim, recipe.steps, rows.progress())?;
                (Some(projection), losses)
            }
            // There is nothing to learn, but bad rows should show now, as they do for the others.
            _ => rows.for_each_chunk(|_| Ok(())).map(|()| (None, Vec::new()))?,
        };
        let dim = projection.as_ref().map_or(fixed_dim(method, &sources), Tensor::cols);
        Ok(Self {
            settings: Settings { method, sources, dim, normalised: rows.is_normalised(), losses },
            projection,
        })
    }

    /// The sources that it was fitted on.
    pub fn sources(&self) -> &[Source] {
        &self.settings.sources
    }

    /// Its method.
    pub fn method(&self) -> Method {
        self.settings.method
    }

    /// The width of its output.
    pub fn dim(&self) -> usize {
        self.settings.dim
    }

    /// 1-to-N's loss at the start and after each step. Other methods have none.
    pub fn losses(&self) -> &[f64] {
        &self.settings.losses
    }

    /// The SVD with only its first `dim` columns.
    ///
    /// # Errors
    /// If it is no SVD, or has fewer.
    pub fn truncated(&self, dim: usize) -> Result<Self> {
        let (method, own) = (self.method(), self.dim());
        ensure!(
            method == Method::Svd || dim == own,
            "this {method} fusion has {own} dimensions, and only an svd can be cut to fewer"
        );
        ensure!(
            (1..=own).contains(&dim),
            "this fusion has {own} dimensions, so it cannot give {dim}; fit it again with more"
        );
        let projection =
            self.projection.as_ref().map(|whole| Tensor::from_matrix(whole.matrix().block(.., ..dim)));
        Ok(Self { settings: Settings { dim, ..self.settings.clone() }, projection })
    }

    /// Whether `sources` are those that it was fitted on, in the same order.
    ///
    /// # Errors
    /// Names the first that is not.
    pub fn check(&self, sources: &[Source]) -> Result<()> {
        Source::check_all(sources, &self.settings.sources)
    }

    /// Hands the fused rows to `deliver` in order, a chunk at a time. A source that is all zeros adds zeros.
    ///
    /// # Errors
    /// Those of [`Fusion::check`], of the rows, and of `deliver`.
    pub fn apply_each(
        &self,
        rows: &mut Rows<'_>,
        mut deliver: impl FnMut(&Tensor) -> Result<()>,
    ) -> Result<()> {
        let fuse = self.function_for(rows)?;
        let mut fused = Tensor::zeros([0, self.dim()]);
        rows.for_all(|chunk| {
            if fused.rows() != chunk.rows() {
                fused = Tensor::scratch([chunk.rows(), self.dim()]);
            }
            fuse(chunk, fused.matrix_mut());
            deliver(&fused)
        })
    }

    fn function_for(&self, rows: &Rows<'_>) -> Result<impl Fn(MatRef<'_, f32>, MatMut<'_, f32>) + use<>> {
        self.check(rows.sources())?;
        ensure!(
            rows.is_normalised() == self.settings.normalised,
            "the rows must be normalised as they were for the fit"
        );
        Ok(self.function())
    }

    /// From rows of the sources side by side to fused ones.
    fn function(&self) -> impl Fn(MatRef<'_, f32>, MatMut<'_, f32>) + use<> {
        let (isa, columns, dim, method) = (Isa::active(), columns(self.sources()), self.dim(), self.method());
        let packed = self.projection.as_ref().map(|projection| isa.pack(projection.matrix()));
        move |chunk, fused| match (&packed, method) {
            (Some(projection), _) => isa.gemm(chunk, projection, fused, Epilogue::store()),
            (None, Method::PadAverage) => copy(average::padded(chunk, &columns, dim).matrix(), fused),
            (None, Method::InterpAverage) => {
                copy(average::interpolated(chunk, &columns, dim).matrix(), fused)
            }
            (None, _) => copy(chunk, fused),
        }
    }

    /// Every fusion is linear. This is its matrix, with a row for each column of the sources; `None` for the identity.
    pub(crate) fn matrix(&self) -> Option<Tensor> {
        let width = fixed_dim(Method::Concat, self.sources());
        let of_identity = || {
            let mut matrix = Tensor::scratch([width, self.dim()]);
            self.function()(Tensor::identity(width, width).matrix(), matrix.matrix_mut());
            matrix
        };
        (self.method() != Method::Concat).then(|| self.projection.clone().unwrap_or_else(of_identity))
    }

    /// All the fused rows, in memory.
    ///
    /// # Errors
    /// As for [`Fusion::apply_each`].
    pub fn apply(&self, rows: &mut Rows<'_>) -> Result<Tensor> {
        let fuse = self.function_for(rows)?;
        let (mut fused, mut done) = (Tensor::scratch([rows.count(), self.dim()]), 0);
        rows.for_all(|chunk| {
            fuse(chunk, fused.matrix_mut().block(done..done + chunk.rows(), ..));
            done += chunk.rows();
            Ok(())
        })?;
        Ok(fused)
    }
}

#[cfg(feature = "models")]
impl crate::tensor::Parts for Fusion {
    const KIND: &str = "fusion";
    type Settings = Settings;

    fn to_parts(&self) -> (Settings, crate::tensor::NamedTensors) {
        (
            self.settings.clone(),
            self.projection.iter().map(|projection| ("projection".into(), projection.clone())).collect(),
        )
    }

    fn from_parts(settings: Settings, mut tensors: crate::tensor::NamedTensors) -> Result<Self> {
        let Settings { method, ref sources, dim, .. } = settings;
        ensure!(
            dim > 0 && (method.is_learned() || dim == fixed_dim(method, sources)),
            "a {method} fusion cannot have {dim} dimensions"
        );
        let shape = [fixed_dim(Method::Concat, sources), dim];
        Ok(Self {
            projection: method.is_learned().then(|| tensors.take("projection", &shape)).transpose()?,
            settings,
        })
    }
}
