//! Relevance through a normalisation, whose deviation counts as a constant (Ali et al. 2022).

use protlens_kernels::Isa;

use crate::tensor::dot;

/// What a normalisation multiplies the centred `values` by.
pub(crate) fn inverse_deviation(values: &[f32], epsilon: f32) -> f32 {
    let count = values.len() as f64;
    let mean = f64::from(Isa::active().sum(values)) / count;
    ((dot(values, values) / count - mean * mean).max(0.0) as f32 + epsilon).powf(-0.5)
}

/// Takes the factors of `(x - mean)·scale` to those of `x`.
pub(crate) fn through_norm(factors: &mut [f32], scale: f32) {
    let mean = Isa::active().sum(factors) / factors.len() as f32;
    Isa::active().zip::<_, f32, 0>(factors, [], |factor, []| *factor = (*factor - mean) * scale);
}
