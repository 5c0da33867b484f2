//! Descent along an estimate of the curvature. Where that is only a diagonal, L-BFGS improves on it; otherwise these
//! are Newton's steps, which a memory would only disturb.

use std::collections::VecDeque;

use protlens_kernels::Isa;
use rayon::prelude::*;

use super::curvature::Curvature;
use crate::tensor::{self, Tensor};
use crate::{Progress, Result};

/// Steps that are remembered.
const MEMORY: usize = 8;
/// L-BFGS ends when this many steps together gain less than the tolerance.
const PATIENCE: usize = 3;
/// One of Newton's steps goes about as far as this many of those stretches, and may gain that much more.
const NEWTON_STRETCHES: f64 = 20.0;
const MOST_STEPS: usize = 5000;
/// Values in one thread's share of a vector operation.
const TASK: usize = 1 << 16;

/// A convex function at one point.
pub(super) struct Evaluation<'a> {
    pub(super) value: f64,
    pub(super) gradient: Tensor,
    pub(super) curvature: Curvature<'a>,
}

pub(super) fn dot(a: &Tensor, b: &Tensor) -> f64 {
    let parts: Vec<f64> =
        a.par_chunks(TASK).zip(b.par_chunks(TASK)).map(|(a, b)| tensor::dot(a, b)).collect();
    parts.iter().sum()
}

pub(super) fn update(out: &mut Tensor, other: &Tensor, function: impl Fn(f32, f32) -> f32 + Sync) {
    let tasks = out.par_chunks_mut(TASK).zip(other.par_chunks(TASK));
    tasks.for_each(|(out, other)| {
        Isa::active().zip(out, [other], |out, [other]| *out = function(*out, other))
    });
}

/// A step, the change of the gradient over it, and their product.
type Memory = VecDeque<(Tensor, Tensor, f64)>;

/// The estimated inverse Hessian times the gradient.
fn uphill(at: &Evaluation<'_>, memory: &Memory) -> Tensor {
    let (mut direction, mut shares) = (at.gradient.clone(), Vec::new());
    for (step, change, product) in memory.iter().rev() {
        let share = (dot(step, &direction) / product) as f32;
        update(&mut direction, change, |d, change| d - share * change);
        shares.push(share);
    }
    direction = at.curvature.solve(&direction);
    if let Some((_, change, product)) = memory.back() {
        let scale = (product / dot(change, &at.curvature.solve(change))) as f32;
        direction = direction.map(|d| scale * d);
    }
    for ((step, change, product), share) in memory.iter().zip(shares.into_iter().rev()) {
        let share = share - (dot(change, &direction) / product) as f32;
        update(&mut direction, step, |d, step| d + share * step);
    }
    direction
}

/// Moves `point` to the minimum, to a relative `tolerance` in the value, and returns that value.
pub(super) fn minimise<'a>(
    point: &mut Tensor,
    evaluate: impl Fn(&Tensor) -> Evaluation<'a>,
    mut tolerance: f64,
    progress: &dyn Progress,
) -> Result<f64> {
    let (mut at, mut memory) = (evaluate(point), Memory::new());
    let (mut values, mut patience) = (vec![at.value], PATIENCE);

    while values.len() <= MOST_STEPS
        && values.iter().nth_back(patience).is_none_or(|old| old - at.value > tolerance * at.value)
    {
        let direction = uphill(&at, &memory);
        let slope = dot(&direction, &at.gradient);
        let attempt = |length: f32| {
            let mut next = point.clone();
            update(&mut next, &direction, |x, d| x - length * d);
            let there = evaluate(&next);
            (there.value < at.value - 1e-4 * f64::from(length) * slope).then_some((next, there))
        };
        // Where no length helps, the value is as low as `f32` can tell.
        let Some((next, there)) = (0..12).find_map(|cuts| attempt(0.3_f32.powi(cuts))) else { break };
        let (mut step, mut change) =
            (std::mem::replace(point, next), std::mem::replace(&mut at, there).gradient);
        if at.curvature.is_diagonal() {
            update(&mut step, point, |old, new| new - old);
            update(&mut change, &at.gradient, |old, new| new - old);
            let product = dot(&step, &change);
            if product > 0.0 {
                memory.drain(..(memory.len() + 1).saturating_sub(MEMORY));
                memory.push_back((step, change, product));
            }
        } else {
            tolerance *= if patience > 1 { NEWTON_STRETCHES } else { 1.0 };
            (memory, patience) = (Memory::new(), 1);
        }
        values.push(at.value);
        progress.advance(0)?;
    }
    Ok(at.value)
}
