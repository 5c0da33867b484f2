//! Whether features, and pairs of them, look normal, as the estimate of mutual information assumes.

use rayon::prelude::*;

use super::spreads;
use crate::Result;
use crate::linalg::{Moments, Rows, columns};
use crate::metrics::special::chi_squared_p_value;

/// How far a distribution is from normal. With thousands of rows nearly any p-value is tiny, so judge by the
/// two sizes, which are zero for a normal one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// For one feature its skewness, and for a pair Mardia's `b₁`.
    pub skewness: f64,
    /// For one feature its excess kurtosis, and for a pair Mardia's `b₂ - 8`.
    pub excess_kurtosis: f64,
    /// Of the Jarque–Bera test, or of its counterpart for a pair.
    pub p_value: f64,
}

/// One feature's shape, alone and with a partner from the next source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normality {
    /// Alone; `None` if it is constant.
    pub alone: Option<Shape>,
    /// The partner, as a column of the sources side by side: the feature of the same number, wrapped round.
    pub partner: usize,
    /// Together; `None` if either is constant, or one follows from the other.
    pub together: Option<Shape>,
}

/// Turns a feature and its partner into `(u, v)` with zero means, unit variances and no correlation.
struct Whitener {
    columns: [usize; 2],
    means: [f64; 2],
    deviations: [f64; 2],
    r: f64,
}

impl Whitener {
    /// `u³, u²v, uv², v³, u⁴, (u² + v²)²`. Those that need a constant feature are NaN.
    fn powers(&self, row: &[f32]) -> [f64; 6] {
        let [u, other] =
            [0, 1].map(|i| (f64::from(row[self.columns[i]]) - self.means[i]) / self.deviations[i]);
        let v = (other - self.r * u) / (1.0 - self.r * self.r).sqrt();
        [u * u * u, u * u * v, u * v * v, v * v * v, u.powi(4), (u * u + v * v).powi(2)]
    }
}

/// Every feature's normality, from one more pass over the `rows` that gave `moments`.
///
/// # Errors
/// If they cannot be read.
pub fn normality(rows: &mut Rows<'_>, moments: &Moments) -> Result<Vec<Normality>> {
    let (sources, spreads, n) = (columns(rows.sources()), spreads(moments), moments.count as f64);
    let whitener = |columns: [usize; 2]| {
        let [own, other] = columns.map(|i| spreads[i].unwrap_or(f64::NAN));
        let r = Some(moments.scatter.row(columns[0])[columns[1]] / (own * other))
            .filter(|r| r.abs() < 1.0 - 1e-6);
        Whitener {
            columns,
            means: columns.map(|i| moments.mean[i]),
            deviations: [own / n.sqrt(), other / n.sqrt()],
            r: r.unwrap_or(f64::NAN),
        }
    };
    let partners = sources
        .iter()
        .zip(sources.iter().cycle().skip(1))
        .flat_map(|(own, next)| own.clone().zip(next.clone().cycle()));
    let mut totals: Vec<(Whitener, [f64; 6])> =
        partners.map(|pair| (whitener(pair.into()), [0.0; 6])).collect();
    rows.for_each_chunk(|chunk| {
        totals.par_chunks_mut(64).for_each(|totals| {
            for row in chunk.chunks(spreads.len()) {
                for (whitener, sums) in totals.iter_mut() {
                    sums.iter_mut().zip(whitener.powers(row)).for_each(|(sum, power)| *sum += power);
                }
            }
        });
        Ok(())
    })?;

    let shape = |skewness: f64, excess_kurtosis: f64, statistic: f64, degrees| {
        statistic.is_finite().then(|| Shape {
            skewness,
            excess_kurtosis,
            p_value: chi_squared_p_value(n * statistic, degrees),
        })
    };
    let summary = |(whitener, sums): (Whitener, [f64; 6])| {
        let [uuu, uuv, uvv, vvv, fourth, radial] = sums.map(|sum| sum / n);
        let (b1, excess, joint_excess) =
            (uuu * uuu + 3.0 * (uuv * uuv + uvv * uvv) + vvv * vvv, fourth - 3.0, radial - 8.0);
        Normality {
            alone: shape(uuu, excess, uuu * uuu / 6.0 + excess * excess / 24.0, 2),
            partner: whitener.columns[1],
            together: shape(b1, joint_excess, b1 / 6.0 + joint_excess * joint_excess / 64.0, 5),
        }
    };
    Ok(totals.into_iter().map(summary).collect())
}
