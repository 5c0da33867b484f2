use proptest::prelude::*;
use protlens::linalg::{
    Cholesky, Eigen, Moments, NotPositiveDefinite, PivotedCholesky, Products, Qr, Rows, Svd, gram, multiply,
};
use protlens::random::seeded;
use protlens::tensor::Tensor;
use serde_json::Value;

use crate::common::{cases, fixture_json, parse, with_threads};
use crate::{assert_near, assert_orthonormal, noise, with_rows};

fn scaled_columns(a: &Tensor<f64>, scale: impl Fn(usize) -> f64) -> Tensor<f64> {
    Tensor::from_fn(a.shape(), |i| a[i] * scale(i % a.cols()))
}

/// The script's matrices, each with its Gram matrix and LAPACK's results.
fn lapack_cases() -> [(Tensor<f64>, Tensor<f64>, Value); 3] {
    let graded = scaled_columns(&noise(200, 150, 1), |j| 0.93_f64.powi(j as i32));
    let cases = [
        ("plain", noise(200, 150, 1)),
        ("graded", multiply(graded.matrix(), noise(150, 150, 2).matrix())),
        ("deficient", multiply(noise(200, 90, 1).matrix(), noise(90, 150, 2).matrix())),
    ];
    cases.map(|(name, a)| {
        (
            a.clone(),
            gram(a.matrix(), a.matrix()),
            fixture_json("numerics.json")["factorisations"][name].clone(),
        )
    })
}

#[track_caller]
fn assert_decomposes(a: &Tensor<f64>, Eigen { values, vectors }: &Eigen, tolerance: f64) {
    assert_orthonormal(vectors, 1e-13);
    assert!(values.is_sorted_by(|a, b| a >= b));
    let weighted = scaled_columns(&Tensor::from_matrix(vectors.matrix().t()), |j| values[j]);
    assert_near(&multiply(weighted.matrix(), vectors.matrix()), a, tolerance);
}

#[test]
fn eigenvalues_match_lapack() {
    for (_, gram, lapack) in lapack_cases() {
        let (found, expected) =
            (Eigen::new(gram.clone()).unwrap(), parse::<Vec<f64>>(&lapack["eigenvalues"]));
        assert_near(&found.values, &expected, 1e-14 * expected[0]);
        assert_decomposes(&gram, &found, 1e-14 * expected[0]);
    }
}

#[test]
fn eigenproblems_in_single_precision() {
    for (_, gram, lapack) in lapack_cases() {
        let Eigen { values, vectors } = Eigen::new(gram.map(|x| x as f32)).unwrap();
        let expected = parse::<Vec<f64>>(&lapack["eigenvalues"]);
        let vectors = vectors.map(f64::from);
        assert_near(&values, &expected, 1e-5 * expected[0]);
        assert_orthonormal(&vectors, 1e-4);
        let weighted = scaled_columns(&Tensor::from_matrix(vectors.matrix().t()), |j| values[j]);
        assert_near(&multiply(weighted.matrix(), vectors.matrix()), &gram, 1e-5 * expected[0]);
    }
}

#[test]
fn awkward_eigenproblems() {
    let wilkinson = Tensor::from_fn([21, 21], |at| match (at / 21_usize).abs_diff(at % 21) {
        0 => (at / 21).abs_diff(10) as f64,
        distance => f64::from(distance == 1),
    });
    let ones = Tensor::from_fn([70, 70], |_| 1.0);
    for (a, scale) in [
        (Tensor::zeros([5, 5]), 1.0),
        (Tensor::identity(60, 60), 1.0),
        (wilkinson, 10.0),
        (ones.map(|x| x * 1e200), 1e202),
        (ones.map(|x| x * 1e-200), 1e-198),
    ] {
        assert_decomposes(&a, &Eigen::new(a.clone()).unwrap(), 1e-14 * scale);
    }
    assert!(Eigen::new(ones.map(|_| f64::NAN)).is_err());
}

#[test]
fn qr_matches_lapack() {
    for (a, _, lapack) in lapack_cases() {
        let Qr { basis, r } = Qr::new(a.matrix());
        assert_orthonormal(&basis, 1e-13);
        assert_near(&multiply(basis.matrix().t(), r.matrix()), &a, 1e-12);
        assert_near(
            &Vec::from_iter((0..150).map(|i| r.row(i)[i].abs())),
            &parse::<Vec<f64>>(&lapack["r_diagonal"]),
            1e-10,
        );
    }
}

#[test]
fn cholesky_matches_lapack() {
    for (_, gram, lapack) in lapack_cases() {
        let (rank, expected): (usize, f64) = (parse(&lapack["rank"]), parse(&lapack["log_determinant"]));
        let pivoted = PivotedCholesky::new(gram.clone(), if rank < 150 { 1e-9 } else { 0.0 });
        assert_eq!(pivoted.rows.len(), rank);
        assert_near(&[pivoted.log_determinant], &[expected], 1e-5 * expected.abs());
        match Cholesky::new(gram.clone()) {
            Err(NotPositiveDefinite { pivot }) => assert!(pivot >= rank),
            Ok(plain) => {
                assert_near(&[plain.log_determinant()], &[expected], 1e-5 * expected.abs());
                assert_near(&multiply(plain.factor().matrix().t(), plain.factor().matrix()), &gram, 1e-12);
                let ratio = plain.least_eigenvalue() / parse::<Vec<f64>>(&lapack["eigenvalues"])[149];
                assert!((0.9..5.0).contains(&ratio), "{ratio}");
            }
        }
    }
}

#[test]
fn the_randomized_svd_is_near_lapacks() {
    for (a, _, lapack) in lapack_cases() {
        let svd = |rows: Rows<'_>| Svd::new(&mut rows.unnormalised(), 30, &mut seeded(0)).unwrap().gram;
        let (found, exact) =
            (with_rows(&[a.map(|x| x as f32)], svd), parse::<Vec<f64>>(&lapack["eigenvalues"]));
        assert_orthonormal(&found.vectors, 1e-3);
        let left = |kept: &[f64]| exact.iter().sum::<f64>() - kept.iter().sum::<f64>();
        assert!((0.999..1.02).contains(&(left(&found.values) / left(&exact[..30]))));
    }
}

#[test]
fn large_factorisations_hold_on_any_thread_count() {
    let a = noise(560, 550, 3);
    let run = |threads| {
        with_threads(threads, || {
            let gram = gram(a.matrix(), a.matrix());
            (Eigen::new(gram.clone()).unwrap(), Cholesky::new(gram.clone()).unwrap().factor().clone(), gram)
        })
    };
    let (one, three) = (run(1), run(3));
    assert!(one == three);
    assert_decomposes(&one.2, &one.0, 1e-11);
}

#[test]
fn moments_lose_no_digits_to_a_large_mean() {
    // Several chunks of a narrow source, then several tiles of a wide one.
    for (rows, cols) in [(5000, 7), (30, 2100)] {
        let x = noise(rows, cols, 1).map(|x| (x + 100.0) as f32);
        let mean = Vec::from_iter(
            (0..cols).map(|j| (0..rows).map(|i| f64::from(x.row(i)[j])).sum::<f64>() / rows as f64),
        );
        let centred = Tensor::from_fn([rows, cols], |i| f64::from(x[i]) - mean[i % cols]);
        for (products, tolerance) in [(Products::F32, 1e-7), (Products::F64, 1e-14)] {
            let found = with_rows(std::slice::from_ref(&x), |rows| {
                Moments::gather(&mut rows.unnormalised(), products)
            })
            .unwrap();
            assert_near(&found.mean, &mean, 1e-12);
            assert_near(
                &found.scatter,
                &multiply(centred.matrix().t(), centred.matrix()),
                tolerance * rows as f64,
            );
        }
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn factors_multiply_back(n in 1..110_usize, extra in 0..20_usize, seed in 0..1000_usize) {
        let a = noise(n + extra, n, seed);
        let Qr { basis, r } = Qr::new(a.matrix());
        assert_near(&multiply(basis.matrix().t(), r.matrix()), &a, 1e-13);
        let indefinite = Tensor::from_fn([n, n], |at| a.row((at / n).min(at % n))[(at / n).max(at % n)]);
        assert_decomposes(&indefinite, &Eigen::new(indefinite.clone()).unwrap(), 1e-13);
    }
}
