//! Measures of a regression.

/// The root of the mean squared difference within `pairs`.
pub fn rmse(pairs: &[(f64, f64)]) -> f64 {
    (pairs.iter().map(|(a, b)| (a - b).powi(2)).sum::<f64>() / pairs.len().max(1) as f64).sqrt()
}

/// Spearman's rank correlation, with ties at their mean rank; zero where either side never varies.
pub fn spearman(pairs: &[(f64, f64)]) -> f64 {
    let (a, b): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    let (a, b) = (centred_ranks(&a), centred_ranks(&b));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let scale = (dot(&a, &a) * dot(&b, &b)).sqrt();
    if scale == 0.0 { 0.0 } else { dot(&a, &b) / scale }
}

fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let (mut order, mut ranks, mut below) = (Vec::from_iter(0..values.len()), vec![0.0; values.len()], 0);
    order.sort_by(|&i, &j| values[i].total_cmp(&values[j]));
    for ties in order.chunk_by(|&i, &j| values[i] == values[j]) {
        ties.iter().for_each(|&i| ranks[i] = below as f64 + (ties.len() as f64 - values.len() as f64) / 2.0);
        below += ties.len();
    }
    ranks
}
