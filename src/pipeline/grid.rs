//! The combinations that a comparison tries.

use super::data::Task;
use super::search::Recipe;
use crate::Result;
use crate::error::ensure;
use crate::fuse::{DEFAULT_DIM, Method};
use crate::heads::{Design, Head};
use crate::linalg::Source;
use crate::names::named_enum;
use crate::random::DEFAULT_SEED;

/// Every subset is tried of no more sources than this, and no grid has more cells than that.
const MOST_SOURCES: usize = 8;
const MOST_CELLS: usize = 10_000;

named_enum! {
    /// Which sets of the sources to try.
    #[derive(Default)]
    pub enum Subsets as "a choice of subsets" {
        /// Every one
        #[default]
        All = "all",
        /// Each source alone
        Singles = "singles",
        /// Each alone, and each pair
        Pairs = "pairs",
        /// Only all of them together
        Together = "together",
    }
}

impl Subsets {
    fn of(self, count: usize) -> Result<Vec<Vec<usize>>> {
        let largest = match self {
            Self::Together => return Ok(vec![(0..count).collect()]),
            Self::Singles => 1,
            Self::Pairs => 2,
            Self::All => count,
        };
        ensure!(
            largest <= MOST_SOURCES,
            "{count} sources have too many subsets to try them all; give --subsets singles, pairs or together"
        );
        let (mut subsets, mut next) = (vec![Vec::new()], 0);
        while let Some(subset) = subsets.get(next).filter(|subset| subset.len() < largest).cloned() {
            subsets.extend(
                (subset.last().map_or(0, |last| last + 1)..count)
                    .map(|source| [&subset[..], &[source]].concat()),
            );
            next += 1;
        }
        Ok(subsets.split_off(1))
    }
}

/// Values of each setting. Every combination that makes sense is tried once.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// The sets of sources.
    pub subsets: Subsets,
    /// The fusions, for the heads that do not fuse by themselves.
    pub fusions: Vec<Method>,
    /// The widths of the learned fusions; none means their default.
    pub dims: Vec<usize>,
    /// The heads.
    pub heads: Vec<Head>,
    /// The widths of the neural heads; none means their defaults.
    pub widths: Vec<usize>,
    /// As in [`Design`].
    pub paper: bool,
    /// As in [`Design`].
    pub epochs: Option<usize>,
    /// As in [`Design`].
    pub seed: u64,
    /// What the labels are. Without it, that is guessed.
    pub task: Option<Task>,
}

impl Default for Grid {
    fn default() -> Self {
        Self {
            subsets: Subsets::All,
            fusions: vec![Method::Concat],
            dims: Vec::new(),
            heads: vec![Head::default()],
            widths: Vec::new(),
            paper: false,
            epochs: None,
            seed: DEFAULT_SEED,
            task: None,
        }
    }
}

/// One combination.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// The places of its sources.
    pub sources: Vec<usize>,
    /// Its fusion, unless it has nothing to fuse or its head does that.
    pub fusion: Option<Method>,
    /// The width asked of a learned fusion.
    pub dim: Option<usize>,
    /// Its head.
    pub design: Design,
}

impl Cell {
    /// What `train` would be given to fit this cell.
    pub(super) fn recipe(&self) -> Recipe {
        Recipe { design: self.design, fusion: self.fusion, dim: self.dim, ..Recipe::default() }
    }
}

/// Each of `values`, or only `None` if there are none or they do not apply.
fn or_default(values: &[usize], apply: bool) -> Vec<Option<usize>> {
    if apply && !values.is_empty() { values.iter().copied().map(Some).collect() } else { vec![None] }
}

impl Grid {
    /// Its cells over `sources`. Those that can share a fusion come together.
    ///
    /// # Errors
    /// If a setting applies to no cell or is out of range, or there are more than 10,000 cells.
    pub fn cells(&self, sources: &[Source]) -> Result<Vec<Cell>> {
        let Self { paper, seed, .. } = *self;
        let fuses = self.heads.iter().any(|head| !head.reads_residues());
        ensure!(
            fuses || self.fusions.iter().all(|&method| method == Method::Concat),
            "the dme and cdme heads fuse the sources themselves, so they take no --fuse"
        );
        ensure!(
            self.dims.is_empty() || self.fusions.iter().any(|method| method.is_learned()),
            "--dim needs --fuse svd or --fuse one-to-n"
        );
        ensure!(
            self.widths.is_empty() && self.epochs.is_none() || self.heads.iter().any(|head| head.is_neural()),
            "--width and --epochs need a neural head"
        );
        let designs = Vec::from_iter(self.heads.iter().flat_map(|&head| {
            let epochs = self.epochs.filter(|_| head.is_neural());
            or_default(&self.widths, head.is_neural()).into_iter().map(move |width| Design {
                head,
                paper,
                width,
                epochs,
                seed,
            })
        }));
        let fusions = Vec::from_iter(self.fusions.iter().flat_map(|&method| {
            or_default(&self.dims, method.is_learned()).into_iter().map(move |dim| (method, dim))
        }));

        let mut cells = Vec::new();
        for subset in self.subsets.of(sources.len())? {
            let (width, first) =
                (subset.iter().map(|&source| sources[source].width).sum::<usize>(), cells.len());
            for (&(method, dim), &design) in
                fusions.iter().flat_map(|fusion| designs.iter().map(move |design| (fusion, design)))
            {
                let fusion = Some(method).filter(|method| {
                    !design.head.reads_residues() && (subset.len() > 1 || method.is_learned())
                });
                let dim =
                    fusion.is_some_and(Method::is_learned).then(|| dim.unwrap_or(DEFAULT_DIM).min(width));
                let cell = Cell { sources: subset.clone(), fusion, dim, design };
                cell.recipe().check()?;
                if !cells[first..].contains(&cell) {
                    cells.push(cell);
                }
                ensure!(
                    cells.len() <= MOST_CELLS,
                    "a grid may have {MOST_CELLS} cells; give fewer sources or settings"
                );
            }
            cells[first..].sort_by_key(|cell| (cell.fusion.unwrap_or(Method::Concat), cell.dim));
        }
        ensure!(!cells.is_empty() && !sources.is_empty(), "a grid needs a source, a fusion and a head");
        Ok(cells)
    }
}
