//! Relevance through pooling, which is the same under every rule.

use protlens_kernels::{Isa, Pooling};

use super::{Leak, Rule, multiply};
use crate::tensor::Tensor;

/// The relevance of `x`, given that of its pooled form `y`. Sums and averages share it in proportion to
/// activation; a maximum gives it to the winner.
pub(crate) fn through_pool(
    pooling: Pooling,
    x: &Tensor,
    y: &Tensor,
    relevance: &Tensor,
    leak: &mut Leak,
) -> Tensor {
    let quotients = Rule::DeepTaylor.quotients(relevance, y, leak);
    let mut shares = Tensor::zeros(x.shape());
    Isa::active().pool_gradient(pooling, x.matrix(), y.matrix(), quotients.matrix(), shares.matrix_mut());
    multiply(&mut shares, x);
    shares
}
