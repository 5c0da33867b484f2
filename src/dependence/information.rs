//! Mutual information under joint normality: `I = ½·log₂(det Σ₁·det Σ₂ / det Σ₁₂)`.

use std::f64::consts::LN_2;
use std::ops::Range;

use rayon::prelude::*;

use super::{pairs, spreads};
use crate::Result;
use crate::error::ensure;
use crate::linalg::{Cholesky, Eigen, Moments, PivotedCholesky, Products, Rows, columns, multiply};
use crate::metrics::special::digamma;
use crate::tensor::Tensor;

/// `f32` products leave noise of about 3e-8 in a correlation matrix, so they resolve eigenvalues above this.
const RESOLVED_IN_F32: f64 = 2e-6;
/// A feature depends on others if they leave less than this share of its variance. That is the rounding of
/// `f32` values whose mean is a hundred deviations.
const DEPENDENT: f64 = 1e-10;

/// What two sources share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// Their places among the sources.
    pub sources: (usize, usize),
    /// The independent directions in each.
    pub ranks: (usize, usize),
    /// The plain estimate. It is infinite if they have a direction exactly in common.
    pub bits: f64,
    /// What that estimate gains from the sample being finite, exactly so for normal data.
    pub bias_bits: f64,
}

impl Pair {
    /// The estimate without its bias. Noise can take it below zero.
    pub fn corrected_bits(&self) -> f64 {
        self.bits - self.bias_bits
    }
}

/// The mutual information of every pair of sources.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// In the order (0, 1), (0, 2), …, (1, 2), ….
    pub pairs: Vec<Pair>,
    /// The moments behind them, which the other analyses use too.
    pub moments: Moments,
}

/// `ln det` of a correlation matrix, over as many of its features as are independent.
struct Volume {
    features: Vec<usize>,
    log_determinant: f64,
}

impl Dependence {
    /// Makes one pass over `rows`, and a second in `f64` only if a covariance is singular or nearly so.
    /// With `dim`, each source is first reduced to that many principal components.
    ///
    /// # Errors
    /// If the rows cannot be read, there is only one source, or there are too few rows for a pair.
    pub fn measure(rows: &mut Rows<'_>, dim: Option<usize>) -> Result<Self> {
        let (sources, columns) = (rows.sources().to_vec(), columns(rows.sources()));
        ensure!(sources.len() >= 2, "mutual information needs at least two sources");
        ensure!(dim != Some(0), "a source cannot be reduced to no dimensions");
        let mut attempt = |products| {
            let moments = Moments::gather(rows, products)?;
            let pairs = match dim {
                None => measure_pairs(&moments, &columns, products),
                Some(dim) => principal_components(&moments, &columns, dim, products)?
                    .and_then(|(reduced, columns)| measure_pairs(&reduced, &columns, products)),
            };
            Ok::<_, crate::Error>(pairs.map(|pairs| Self { pairs, moments }))
        };
        let found = match attempt(Products::F32)? {
            Some(found) => found,
            None => attempt(Products::F64)?.expect("a rank-revealing factorisation always succeeds"),
        };
        let count = found.moments.count;
        for Pair { sources: (a, b), ranks, .. } in &found.pairs {
            let [a, b] = [a, b].map(|&i| &sources[i]);
            // A rank that the rows alone limit says nothing of what more rows would show.
            let needed = |rank: usize, width: usize| {
                if rank + 1 < count { rank } else { width.min(dim.unwrap_or(width)) }
            };
            let needed = needed(ranks.0, a.width) + needed(ranks.1, b.width) + 1;
            let reduce = if count > 2 {
                format!(", or reduce each source first with --dim {}", (count / 10).max(1))
            } else {
                String::new()
            };
            ensure!(
                count >= needed,
                "{} and {} need at least {needed} proteins, and there are {count}; add more{reduce}",
                a.name,
                b.name
            );
        }
        Ok(found)
    }
}

/// `None` if `f32` products cannot tell whether the features are independent.
fn volume(
    moments: &Moments,
    spreads: &[Option<f64>],
    features: Vec<usize>,
    products: Products,
) -> Option<Volume> {
    let scales: Vec<f64> = features.iter().filter_map(|&i| spreads[i]).map(f64::recip).collect();
    let mut correlations = Tensor::zeros([features.len(), features.len()]);
    correlations.par_chunks_mut(features.len().max(1)).enumerate().for_each(|(i, row)| {
        let scatter = moments.scatter.row(features[i]);
        (i..row.len()).for_each(|j| row[j] = scatter[features[j]] * scales[i] * scales[j]);
    });
    if products == Products::F32 {
        let cholesky =
            Cholesky::new(correlations).ok().filter(|factor| factor.least_eigenvalue() > RESOLVED_IN_F32)?;
        return Some(Volume { features, log_determinant: cholesky.log_determinant() });
    }
    let PivotedCholesky { rows, log_determinant } = PivotedCholesky::new(correlations, DEPENDENT);
    Some(Volume { features: rows.iter().map(|&row| features[row]).collect(), log_determinant })
}

fn measure_pairs(moments: &Moments, columns: &[Range<usize>], products: Products) -> Option<Vec<Pair>> {
    let spreads = spreads(moments);
    let varying = |columns: &Range<usize>| columns.clone().filter(|&i| spreads[i].is_some()).collect();
    let alone: Vec<Volume> = columns
        .par_iter()
        .map(|columns| volume(moments, &spreads, varying(columns), products))
        .collect::<Option<_>>()?;
    let pair = |sources: (usize, usize)| {
        let (a, b) = (&alone[sources.0], &alone[sources.1]);
        let (ranks, count) = ((a.features.len(), b.features.len()), moments.count);
        let together = ranks.0 + ranks.1;
        // No estimate exists, and `measure` says so from the ranks.
        if together >= count {
            return Some(Pair { sources, ranks, bits: f64::NAN, bias_bits: f64::NAN });
        }
        let joint = volume(moments, &spreads, [&a.features[..], &b.features].concat(), products)?;
        let nats = (a.log_determinant + b.log_determinant - joint.log_determinant) / 2.0;
        let bits = if joint.features.len() == together { nats / LN_2 } else { f64::INFINITY };
        let bias = log_determinant_bias(count, ranks.0) + log_determinant_bias(count, ranks.1)
            - log_determinant_bias(count, together);
        Some(Pair { sources, ranks, bits, bias_bits: bias / (2.0 * LN_2) })
    };
    // Two at a time keeps the threads busy through each one's serial steps, in bounded memory.
    let pairs: Vec<_> = pairs(columns.len()).collect();
    let measured = pairs.chunks(2).map(|two| two.par_iter().copied().map(pair).collect::<Option<Vec<_>>>());
    Some(measured.collect::<Option<Vec<_>>>()?.concat())
}

/// `E[ln det S] - ln det Σ`, for the covariance `S` of `count` normal rows of this `width`.
fn log_determinant_bias(count: usize, width: usize) -> f64 {
    (1..=width).map(|i| digamma((count - i) as f64 / 2.0) + (2.0 / (count - 1) as f64).ln()).sum()
}

/// The moments and the columns of each source's first `dim` principal components, or of as many as it has.
/// `None` if `f32` products cannot resolve that many.
fn principal_components(
    moments: &Moments,
    columns: &[Range<usize>],
    dim: usize,
    products: Products,
) -> Result<Option<(Moments, Vec<Range<usize>>)>> {
    let (scatter, mut axes, mut reduced) = (moments.scatter.matrix(), Vec::new(), Vec::<Range<usize>>::new());
    for columns in columns {
        let all =
            Eigen::new(Tensor::from_matrix(scatter.block(columns.clone(), columns.clone())))?.truncate(dim);
        let kept = all.above(if products == Products::F32 { RESOLVED_IN_F32 } else { DEPENDENT });
        if products == Products::F32 && kept.values.len() < dim.min(columns.len()) {
            return Ok(None);
        }
        let start = reduced.last().map_or(0, |last| last.end);
        reduced.push(start..start + kept.values.len());
        axes.push(kept.vectors);
    }
    let width = reduced.last().map_or(0, |last| last.end);
    let mut small = Tensor::zeros([width, width]);
    for (a, b) in (0..columns.len()).flat_map(|a| (0..columns.len()).map(move |b| (a, b))) {
        let half = multiply(axes[a].matrix(), scatter.block(columns[a].clone(), columns[b].clone()));
        small
            .matrix_mut()
            .block(reduced[a].clone(), reduced[b].clone())
            .copy_from(multiply(half.matrix(), axes[b].matrix().t()).matrix());
    }
    Ok(Some((Moments { count: moments.count, mean: vec![0.0; width], scatter: small }, reduced)))
}
