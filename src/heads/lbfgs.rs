//! L-BFGS, starting each step from an estimate of the curvature.

use std::collections::VecDeque;

use protlens_kernels::Isa;
use rayon::prelude::*;

use super::curvature::Curvature;
use super::design::knob;
use crate::tensor::{self, Tensor};
use crate::{Progress, Result};

/// Steps that are remembered.
const MEMORY: usize = 8;
/// The run ends when this many steps together gain less than the tolerance.
const PATIENCE: usize = 3;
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
    if let Some((_, change, product)) = memory.back().filter(|_| at.curvature.is_diagonal()) {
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
    tolerance: f64,
    progress: &dyn Progress,
) -> Result<f64> {
    let (mut at, mut memory) = (evaluate(point), Memory::new());
    let mut values = vec![at.value];
    while values.len() <= MOST_STEPS
        && values.iter().nth_back(PATIENCE).is_none_or(|old| old - at.value > tolerance * at.value)
    {
        let direction = uphill(&at, &memory);
        let slope = dot(&direction, &at.gradient);
        let attempt = |length: f32| {
            let mut next = point.clone();
            update(&mut next, &direction, |x, d| x - length * d);
            let there = evaluate(&next);
            if knob("TRACE", false) {
                eprint!("{:.1} ", there.value);
            }
            (there.value < at.value - 1e-4 * f64::from(length) * slope).then_some((next, there))
        };
        // Where no length helps, the value is as low as `f32` can tell.
        let Some((next, there)) = (0..12).find_map(|cuts| attempt(0.3_f32.powi(cuts))) else { break };
        let (mut step, mut change) =
            (std::mem::replace(point, next), std::mem::replace(&mut at, there).gradient);
        update(&mut step, point, |old, new| new - old);
        update(&mut change, &at.gradient, |old, new| new - old);
        let product = dot(&step, &change);
        if product > 0.0 {
            memory.drain(..(memory.len() + 1).saturating_sub(knob("MEMORY", MEMORY)).min(memory.len()));
            if knob("MEMORY", MEMORY) > 0 {
                memory.push_back((step, change, product));
            }
        }
        values.push(at.value);
        progress.advance(0)?;
    }
    Ok(at.value)
}
