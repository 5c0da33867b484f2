//! Angles between a protein's embeddings. Near a right angle, their average loses little of their concatenation.

use std::f64::consts::FRAC_PI_2;

use super::pairs;
use crate::Result;
use crate::linalg::{Rows, columns};
use crate::tensor::dot;

/// The angle between two sources, in radians, over all proteins. The narrower is padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Angles {
    /// Their places among the sources.
    pub sources: (usize, usize),
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub deviation: f64,
}

/// The angles of every pair of sources, from one pass over `rows`.
///
/// # Errors
/// If they cannot be read.
pub fn angles(rows: &mut Rows<'_>) -> Result<Vec<Angles>> {
    let (columns, width) = (columns(rows.sources()), rows.width());
    // The count, sum and sum of squares of each pair's distance from a right angle.
    let mut totals: Vec<_> = pairs(columns.len()).map(|pair| (pair, [0.0; 3])).collect();
    rows.for_each_chunk(|chunk| {
        for row in chunk.chunks(width) {
            let parts: Vec<_> = columns
                .iter()
                .map(|columns| &row[columns.clone()])
                .map(|part| (part, dot(part, part).sqrt()))
                .collect();
            for ((a, b), [count, sum, squares]) in &mut totals {
                let ((a, a_norm), (b, b_norm)) = (parts[*a], parts[*b]);
                let shared = a.len().min(b.len());
                let tilt = (dot(&a[..shared], &b[..shared]) / (a_norm * b_norm)).clamp(-1.0, 1.0).asin();
                // A row of zeros, which only unnormalised rows keep, has no direction.
                if !tilt.is_nan() {
                    (*count, *sum, *squares) = (*count + 1.0, *sum + tilt, *squares + tilt * tilt);
                }
            }
        }
        Ok(())
    })?;
    let summary = |(sources, [count, sum, squares]): (_, [f64; 3])| {
        let deviation = ((squares - sum * sum / count).max(0.0) / (count - 1.0).max(1.0)).sqrt();
        Angles { sources, mean: FRAC_PI_2 - sum / count, deviation }
    };
    Ok(totals.into_iter().map(summary).collect())
}
