//! 1-to-N: gradient descent on `J = ‖E - W·Pᵀ‖² + ‖P‖²`, where `E` is the sources side by side and `P` their
//! projections stacked.
//!
//! `W` starts as columns of `E`, and its gradient is `-2(E - W·Pᵀ)·P`. So it always equals `E·A` for some
//! `A` of `P`'s shape, and the descent needs only `G = EᵀE`, whatever the number of rows:
//!
//! ```text
//! A ← A + 2η·(P - A·PᵀP)
//! P ← P + 2η·(G·A - P·AᵀGA - P)
//! J = tr G - 2⟨G·A, P⟩ + ⟨AᵀGA, PᵀP⟩ + ‖P‖²
//! ```
//!
//! These hold in any orthonormal basis, and in that of its eigenvectors `G` is diagonal.

use std::ops::Range;

use protlens_kernels::{Epilogue, Isa};
use rayon::prelude::*;

use crate::linalg::{Eigen, gram, multiply};
use crate::tensor::{MatRef, Tensor, dot};
use crate::{Progress, Result};

const FIRST_RATE: f32 = 1e-4;
const RETRY_FACTOR: f32 = 0.8;
/// A rate this low moves nothing in `f32`, so the descent has gone as far as it can.
const LEAST_RATE: f32 = 1e-12;

enum Gram {
    Dense(Tensor),
    Diagonal(Vec<f32>),
}

/// Where the descent stands, with the products that its loss and its gradient share.
struct Point {
    a: Tensor,
    p: Tensor,
    ga: Tensor,
    aga: Tensor,
    pp: Tensor,
    /// `J - tr G`.
    loss: f64,
}

impl Point {
    fn new(g: &Gram, a: Tensor, p: Tensor) -> Self {
        let ga = match g {
            Gram::Dense(g) => multiply(g.matrix(), a.matrix()),
            Gram::Diagonal(values) => {
                let mut ga = Tensor::scratch(a.shape());
                let rows = (ga.par_chunks_mut(a.cols()), a.par_chunks(a.cols()), values);
                rows.into_par_iter()
                    .for_each(|(ga, a, &value)| Isa::active().zip(ga, [a], |ga, [a]| *ga = value * a));
                ga
            }
        };
        let (aga, pp) = rayon::join(|| gram(a.matrix(), ga.matrix()), || gram(p.matrix(), p.matrix()));
        let size: f64 = (0..pp.rows()).map(|i| f64::from(pp.row(i)[i])).sum();
        Self { loss: dot(&aga, &pp) - 2.0 * dot(&ga, &p) + size, a, p, ga, aga, pp }
    }

    /// Half the downhill gradient, for `A` and for `P`.
    fn slopes(&self) -> [Tensor; 2] {
        let less = |from: &Tensor, left: &Tensor, right: &Tensor| {
            Tensor::product(
                left.matrix(),
                right.matrix(),
                Epilogue::store().scale(-1.0).residual(from.matrix()),
            )
        };
        let mut with_penalty = self.aga.clone();
        (0..with_penalty.rows()).for_each(|i| with_penalty.row_mut(i)[i] += 1.0);
        [less(&self.p, &self.a, &self.pp), less(&self.ga, &self.p, &with_penalty)]
    }

    fn moved(&self, g: &Gram, [a_slope, p_slope]: &[Tensor; 2], rate: f32) -> Self {
        let step = |from: &Tensor, slope: &Tensor| {
            let mut to = Tensor::scratch(from.shape());
            Isa::active().zip(&mut to, [from, slope], |to, [from, slope]| *to = from + 2.0 * rate * slope);
            to
        };
        let (a, p) = rayon::join(|| step(&self.a, a_slope), || step(&self.p, p_slope));
        Self::new(g, a, p)
    }
}

/// Returns the matrix that takes a row to the mean of `pinv(Pᵢ)·xᵢ`, and `J` at the start and after each step.
pub(super) fn fit(
    g: Tensor<f64>,
    columns: &[Range<usize>],
    dim: usize,
    steps: usize,
    progress: &dyn Progress,
) -> Result<(Tensor, Vec<f64>)> {
    let width = g.rows();
    let trace: f64 = (0..width).map(|i| g.row(i)[i]).sum();
    let (a, mut p) = (Tensor::identity(width, dim), Tensor::zeros([width, dim]));
    columns
        .iter()
        .for_each(|columns| (0..columns.len().min(dim)).for_each(|i| p.row_mut(columns.start + i)[i] = 1.0));

    // Diagonalising costs about as much as this many columns of `G·A`.
    let (g, basis) = if steps.saturating_mul(dim) > 25 * width {
        let Eigen { values, vectors } = Eigen::new(g)?;
        (Gram::Diagonal(values.iter().map(|&value| value as f32).collect()), Some(vectors.map(|x| x as f32)))
    } else {
        (Gram::Dense(g.map(|x| x as f32)), None)
    };
    let turn = |x: Tensor, basis: Option<MatRef<'_, f32>>| {
        basis.map(|basis| multiply(basis, x.matrix())).unwrap_or(x)
    };
    let basis = basis.as_ref().map(Tensor::matrix);

    let (mut point, mut rate) = (Point::new(&g, turn(a, basis), turn(p, basis)), FIRST_RATE);
    let mut losses = vec![trace + point.loss];
    progress.start("descending", steps as u64);
    while losses.len() <= steps {
        let slopes = point.slopes();
        let rates = std::iter::successors(Some(rate), |rate| Some(rate * RETRY_FACTOR))
            .take_while(|&rate| rate > LEAST_RATE);
        let Some(lower) =
            rates.map(|rate| (point.moved(&g, &slopes, rate), rate)).find(|(next, _)| next.loss < point.loss)
        else {
            break;
        };
        (point, rate) = lower;
        losses.push(trace + point.loss);
        progress.advance(1)?;
    }

    let p = turn(point.p, basis.map(MatRef::t)).map(f64::from);
    let inverses = columns.iter().map(|columns| inverse_transposed(p.matrix().block(columns.clone(), ..)));
    let share = 1.0 / columns.len() as f64;
    Ok((Tensor::stack(&inverses.collect::<Result<Vec<_>>>()?).map(|x| (share * x) as f32), losses))
}

/// The transpose of `p`'s pseudo-inverse, by way of the smaller of its two Gram matrices.
fn inverse_transposed(p: MatRef<'_, f64>) -> Result<Tensor<f64>> {
    let is_tall = p.rows() >= p.cols();
    let tall = if is_tall { p } else { p.t() };
    let whitening = Eigen::new(gram(tall, tall))?.above(1e-12).whitening();
    let inverse = gram(whitening.matrix(), whitening.matrix());
    Ok(if is_tall { multiply(p, inverse.matrix()) } else { multiply(inverse.matrix(), p) })
}
