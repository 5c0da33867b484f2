use protlens::fuse::{Fusion, Method, Recipe};
use protlens::linalg::multiply;
use protlens::tensor::Tensor;

use crate::common::with_threads;
use crate::{assert_near, assert_orthonormal, expected, noise, sources, with_rows};

fn fit(sources: &[Tensor], recipe: Recipe) -> (Fusion, Tensor<f64>) {
    with_rows(sources, |mut rows| {
        let fusion = Fusion::fit(&mut rows, recipe).unwrap();
        let fused = fusion.apply(&mut rows).unwrap().map(f64::from);
        (fusion, fused)
    })
}

fn svd(dim: usize) -> Recipe {
    Recipe { dim: Some(dim), ..Recipe::new(Method::Svd) }
}

#[test]
fn every_method_matches_numpy() {
    for &method in Method::ALL {
        let recipe = Recipe { dim: method.is_learned().then_some(6), steps: 40, ..Recipe::new(method) };
        let (fusion, fused) = fit(&sources(), recipe);
        // A singular vector's sign is arbitrary.
        let fused = if method == Method::Svd { fused.map(f64::abs) } else { fused };
        assert_near(
            &fused[..2 * fusion.dim()],
            &expected(method.name()),
            if method == Method::OneToN { 1e-4 } else { 1e-6 },
        );
    }
}

#[test]
fn one_to_n_has_the_papers_loss_curve_in_either_basis() {
    for steps in [40, 100] {
        let (fusion, _) = fit(&sources(), Recipe { dim: Some(6), steps, ..Recipe::new(Method::OneToN) });
        let ratios = Vec::from_iter(
            fusion.losses().iter().zip(expected("losses")).map(|(found, expected)| found / expected),
        );
        assert_near(&ratios, &[1.0; 41], 1e-4);
        assert!(fusion.losses().len() == steps + 1 && fusion.losses().is_sorted_by(|a, b| a > b));
    }
}

/// 400 rows of `rank` directions that fade by `decay` each, in two sources of 120 and 80 columns.
fn faded(rank: usize, decay: f64) -> [Tensor; 2] {
    let latent = noise(400, rank, 1);
    let latent = Tensor::from_fn([400, rank], |i| latent[i] * decay.powi((i % rank) as i32));
    [120, 80].map(|width| multiply(latent.matrix(), noise(rank, width, width).matrix()).map(|x| x as f32))
}

#[test]
fn the_svd_is_orthonormal_by_every_route_and_capped_at_the_rank() {
    // Randomized; exact; randomized at first but too faint for it; beyond the rank of two sources of 10;
    // within the rank, but with more search vectors than that, which takes Householder's QR.
    for (sources, dim, kept) in [
        (faded(150, 0.98), 40, 40),
        (faded(150, 0.98), 150, 150),
        (faded(60, 0.7), 40, 40),
        (faded(10, 0.9), 40, 20),
        (faded(21, 0.95), 40, 40),
    ] {
        let (fusion, fused) = with_threads(1, || fit(&sources, svd(dim)));
        assert_eq!(fusion.dim(), kept);
        assert_orthonormal(&Tensor::from_matrix(fused.matrix().t()), 1e-3);
        assert!(with_threads(3, || fit(&sources, svd(dim))).0 == fusion);
    }
}

#[test]
fn one_svd_serves_every_smaller_dimension() {
    let (whole, fused) = fit(&sources(), svd(10));
    let cut = with_rows(&sources(), |mut rows| whole.truncated(4).unwrap().apply(&mut rows)).unwrap();
    assert_eq!(cut.map(f64::from), Tensor::from_matrix(fused.matrix().block(.., ..4)));
    assert!(whole.truncated(11).unwrap_err().to_string().contains("has 10 dimensions"));
}

#[test]
fn a_zero_row_is_left_out_of_the_fit_and_nan_is_refused() {
    let mut sources = sources();
    let without = sources.each_ref().map(|source| Tensor::from_matrix(source.matrix().block(1.., ..)));
    sources[1].row_mut(0).fill(0.0);
    assert_near(&fit(&sources, svd(6)).1[6..], &fit(&without, svd(6)).1, 1e-6);
    sources[0].row_mut(4000)[2] = f32::INFINITY;
    let error = with_rows(&sources, |mut rows| Fusion::fit(&mut rows, svd(6))).unwrap_err();
    assert_eq!(error.to_string(), "row 4001 holds NaN or infinity");
}
