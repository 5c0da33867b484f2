//! Whether two models differ beyond noise, from their errors on the same proteins.

use super::special::incomplete_beta;

/// McNemar's exact two-sided test, for errors that are 0 or 1.
pub fn mcnemar_p_value(a: &[f64], b: &[f64]) -> f64 {
    let [fewer, more] = {
        let mut wins = [(a, b), (b, a)].map(|(a, b)| a.iter().zip(b).filter(|(a, b)| a < b).count());
        wins.sort_unstable();
        wins.map(|wins| wins as f64)
    };
    if fewer == more { 1.0 } else { (2.0 * incomplete_beta(0.5, more, fewer + 1.0)).min(1.0) }
}

/// Student's two-sided paired test.
pub fn paired_p_value(a: &[f64], b: &[f64]) -> f64 {
    let (count, differences) = (a.len() as f64, || a.iter().zip(b).map(|(a, b)| a - b));
    let (sum, squares) = (differences().sum::<f64>(), differences().map(|d| d * d).sum::<f64>());
    if count < 2.0 || sum == 0.0 {
        return 1.0;
    }
    // With `t` on ν degrees of freedom, this is ν/(ν + t²).
    incomplete_beta((1.0 - sum * sum / (count * squares)).max(0.0), (count - 1.0) / 2.0, 0.5)
}

/// Holm's correction of several p-values for their number.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let (mut order, mut corrected, mut least) =
        (Vec::from_iter(0..p_values.len()), p_values.to_vec(), 0.0_f64);
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    for (&i, tests_left) in order.iter().zip((1..=order.len()).rev()) {
        least = least.max(p_values[i] * tests_left as f64).min(1.0);
        corrected[i] = least;
    }
    corrected
}
