//! How each feature correlates with all the others.

use rayon::prelude::*;

use super::spreads;
use crate::Result;
use crate::error::ensure;
use crate::linalg::Moments;
use crate::metrics::special::correlation_p_value;

/// One feature's correlations with the others, in every source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeatureCorrelations {
    /// How many have p < 0.05.
    pub significant: usize,
    /// How many have |r| ≥ 0.3.
    pub moderate: usize,
    /// How many have |r| ≥ 0.5.
    pub strong: usize,
    /// The mean of |r|.
    pub mean_size: f64,
    /// The feature with the largest |r|, as a column of the sources side by side.
    pub closest: usize,
    /// Its r.
    pub closest_r: f64,
    /// Its p-value.
    pub closest_p: f64,
}

/// The correlations of every feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Correlations {
    /// The |r| above which p < 0.05. With many rows it is tiny, which is why the effect sizes are given too.
    pub critical_r: f64,
    /// One for each column of the sources side by side; `None` for a constant one.
    pub features: Vec<Option<FeatureCorrelations>>,
}

impl Correlations {
    /// Reads them off `moments`.
    ///
    /// # Errors
    /// If there are under three rows.
    pub fn new(moments: &Moments) -> Result<Self> {
        let (count, spreads) = (moments.count, spreads(moments));
        ensure!(count > 2, "correlations need at least 3 proteins, and there are {count}");
        let halve = |(low, high): (f64, f64), _| {
            let middle = low.midpoint(high);
            if correlation_p_value(middle, count) < 0.05 { (low, middle) } else { (middle, high) }
        };
        let critical_r = (0..50).fold((0.0, 1.0), halve).0;
        let feature = |i: usize| {
            let (own, scatter) = (spreads[i]?, moments.scatter.row(i));
            let r = |j: usize| Some((j, (scatter[j] / (own * spreads[j]?)).clamp(-1.0, 1.0)));
            let others: Vec<(usize, f64)> = (0..spreads.len()).filter(|&j| j != i).filter_map(r).collect();
            let at_least = |size: f64| others.iter().filter(|(_, r)| r.abs() >= size).count();
            let &(closest, closest_r) = others.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
            Some(FeatureCorrelations {
                significant: at_least(critical_r),
                moderate: at_least(0.3),
                strong: at_least(0.5),
                mean_size: others.iter().map(|(_, r)| r.abs()).sum::<f64>() / others.len() as f64,
                closest,
                closest_r,
                closest_p: correlation_p_value(closest_r, count),
            })
        };
        Ok(Self { critical_r, features: (0..spreads.len()).into_par_iter().map(feature).collect() })
    }
}
