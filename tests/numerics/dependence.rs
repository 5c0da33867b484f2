use protlens::dependence::{Correlations, Dependence, Pair, angles, normality};
use protlens::metrics::special::{chi_squared_p_value, correlation_p_value, digamma, ln_gamma};
use protlens::random::{Random, seeded};
use protlens::tensor::Tensor;
use rand::RngExt;

use crate::common::{fixture_json, parse};
use crate::{assert_near, expected, sources, with_rows};

fn normal(rows: usize, cols: usize, random: &mut Random) -> Tensor {
    let mut draw = |_| {
        (-2.0 * (1.0 - random.random::<f32>()).ln()).sqrt()
            * (std::f32::consts::TAU * random.random::<f32>()).cos()
    };
    Tensor::from_fn([rows, cols], &mut draw)
}

fn unnormalised(a: &Tensor, b: &Tensor, dim: Option<usize>) -> protlens::Result<Pair> {
    with_rows(
        &[a.clone(), b.clone()],
        |rows| Ok(Dependence::measure(&mut rows.unnormalised(), dim)?.pairs[0]),
    )
}

#[test]
fn every_analysis_matches_numpy_and_scipy() {
    with_rows(&sources(), |mut rows| {
        let Dependence { pairs, moments } = Dependence::measure(&mut rows, None).unwrap();
        assert_near(&Vec::from_iter(pairs.iter().map(|pair| pair.bits)), &expected("bits"), 1e-5);
        assert_near(&Vec::from_iter(pairs.iter().map(|pair| pair.bias_bits)), &expected("bias"), 1e-10);
        let reduced = Dependence::measure(&mut rows, Some(3)).unwrap().pairs;
        assert_near(&Vec::from_iter(reduced.iter().map(|pair| pair.bits)), &expected("bits_of_three"), 1e-5);
        assert_near(
            &Vec::from_iter(angles(&mut rows).unwrap().iter().flat_map(|a| [a.mean, a.deviation])),
            &expected("angles"),
            1e-6,
        );

        let first = Correlations::new(&moments).unwrap().features[0].unwrap();
        assert_near(
            &[first.significant as f64, first.mean_size, first.closest as f64, first.closest_r.abs()],
            &expected("correlations"),
            1e-6,
        );
        let first = normality(&mut rows, &moments).unwrap()[0];
        let [alone, together] = [first.alone, first.together].map(Option::unwrap);
        assert_near(
            &[alone.skewness, alone.excess_kurtosis, together.skewness, together.excess_kurtosis],
            &expected("normality"),
            1e-5,
        );
        assert_near(
            &[alone.p_value / parse::<f64>(&fixture_json("numerics.json")["sources"]["jarque_bera"])],
            &[1.0],
            1e-2,
        );
    });
}

#[test]
fn special_functions_match_scipy() {
    let table = |key: &str| parse::<Vec<[f64; 3]>>(&fixture_json("numerics.json")["special"][key]);
    let gamma =
        table("gamma").into_iter().flat_map(|[x, log, slope]| [ln_gamma(x) / log, digamma(x) / slope]);
    let correlation =
        table("correlation").into_iter().map(|[r, n, p]| correlation_p_value(r, n as usize) / p);
    let chi_squared =
        table("chi_squared").into_iter().map(|[x, degrees, p]| chi_squared_p_value(x, degrees as usize) / p);
    assert_near(&Vec::from_iter(gamma.chain(correlation).chain(chi_squared)), &[1.0; 20], 1e-9);
}

#[test]
fn normal_sources_give_the_analytic_value() {
    let (mut random, width) = (seeded(1), 100);
    let (a, other) = (normal(2000, width, &mut random), normal(2000, width, &mut random));
    for r in [0.0_f32, 0.6] {
        let b = Tensor::from_fn(a.shape(), |i| r * a[i] + (1.0 - r * r).sqrt() * other[i]);
        let pair = unnormalised(&a, &b, None).unwrap();
        assert!(pair.bias_bits > 3.5);
        assert_near(
            &[pair.corrected_bits()],
            &[-0.5 * width as f64 * f64::from(1.0 - r * r).log2()],
            0.15 + f64::from(r),
        );
    }
    let pair = with_rows(&[a, other], |mut rows| Dependence::measure(&mut rows, None)).unwrap().pairs[0];
    assert!(pair.corrected_bits().abs() < 0.15, "{pair:?}");
}

#[test]
fn repeated_constant_and_dependent_features_change_nothing() {
    let mut random = seeded(2);
    let (a, mut b) = (normal(500, 80, &mut random), normal(500, 80, &mut random));
    b.add(&a);
    let extra = |row: &[f32], j: usize| [row[3], 0.7, 0.0, row.iter().sum()][j];
    let singular = Tensor::from_fn([500, 84], |i| {
        a.row(i / 84).get(i % 84).copied().unwrap_or_else(|| extra(a.row(i / 84), i % 84 - 80))
    });
    let (clean, found) = (unnormalised(&a, &b, None).unwrap(), unnormalised(&singular, &b, None).unwrap());
    assert_eq!((found.ranks, found.bias_bits), ((80, 80), clean.bias_bits));
    assert_near(&[found.bits], &[clean.bits], 1e-4);
    assert_eq!(unnormalised(&singular, &b, Some(83)).unwrap().ranks, (80, 80));

    for scale in [1e-25, 1e25] {
        assert_near(
            &[unnormalised(&a.map(|x| x * scale), &b.map(|x| x * scale), None).unwrap().bits],
            &[clean.bits],
            1e-4,
        );
    }
    // A direction that is faint but real must stay.
    let faint = Tensor::from_fn([500, 80], |i| if i % 80 == 1 { a[i - 1] + 1e-4 * a[i] } else { a[i] });
    assert_near(&[unnormalised(&faint, &b, None).unwrap().bits], &[clean.bits], 1e-2);
    assert_eq!(unnormalised(&a, &singular, None).unwrap().bits, f64::INFINITY);
    assert_eq!(unnormalised(&a, &a.map(|_| 0.3), None).unwrap().bits, 0.0);
}

#[test]
fn too_few_rows_are_refused_with_the_number_needed() {
    let mut random = seeded(3);
    for rows in [1, 20, 70] {
        let (a, b) = (normal(rows, 30, &mut random), normal(rows, 40, &mut random));
        let message = unnormalised(&a, &b, None).unwrap_err().to_string();
        assert!(message.contains("at least 71 proteins"), "{message}");
        assert_eq!(message.contains("--dim"), rows > 2, "{message}");
        assert_eq!(unnormalised(&a, &b, Some(5)).is_ok(), rows > 10);
    }
}
