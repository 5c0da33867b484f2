//! Relevance through attention (Achtibat et al. 2024).
//!
//! Each product of two activations gives half of its relevance to either side. So the values get a half, and the
//! other half goes through the softmax, by its first-order expansion, to the queries and the keys. A softmax is not
//! zero at zero, so it keeps a part, which is counted as lost.

use protlens_kernels::{Epilogue, Isa};

use super::Leak;
use crate::tensor::{MatMut, MatRef, Tensor, dot};

/// Queries whose weights are held at once.
const BLOCK: usize = 96;

/// For one head, on this thread: writes the factors of its queries, keys and values, given those of its output.
pub(crate) fn through_attention(
    [queries, keys, values]: [MatRef<'_, f32>; 3],
    factors: MatRef<'_, f32>,
    mut out: [MatMut<'_, f32>; 3],
) -> Leak {
    let (isa, length, width) = (Isa::active(), queries.rows(), queries.cols());
    let (scale, packed_keys, packed_values) =
        ((width as f32).powf(-0.5), isa.pack(keys.t()), isa.pack(values.t()));
    // Transposed, so that the long side of each product fills the vectors.
    let [mut to_keys, mut to_values] = [(); 2].map(|()| Tensor::zeros([width, length]));
    let (all_keys, mut leak) = (isa.pack(keys), Leak::default());
    for first in (0..length).step_by(BLOCK) {
        let rows = first..length.min(first + BLOCK);
        let (queries, factors) = (queries.block(rows.clone(), ..), factors.block(rows.clone(), ..));
        let [mut weights, mut slopes] = [(); 2].map(|()| Tensor::scratch([rows.len(), length]));
        isa.gemm_serial(queries, &packed_keys, weights.matrix_mut(), Epilogue::store().scale(scale));
        isa.gemm_serial(factors, &packed_values, slopes.matrix_mut(), Epilogue::store());
        for (weights, slopes) in weights.chunks_mut(length).zip(slopes.chunks_mut(length)) {
            isa.softmax(weights);
            // Products of tiny weights would be subnormal, and slow.
            isa.zip::<_, f32, 0>(weights, [], |weight, []| {
                *weight = if *weight < 1e-15 { 0.0 } else { *weight }
            });
            let relevance = dot(weights, slopes);
            isa.zip(slopes, [weights], |slope, [weight]| *slope = weight * (*slope - relevance as f32));
            leak.lost += 0.5 * relevance;
        }
        isa.gemm_serial(
            factors.t(),
            weights.matrix(),
            to_values.matrix_mut(),
            Epilogue::accumulate().scale(0.5),
        );
        isa.gemm_serial(
            queries.t(),
            slopes.matrix(),
            to_keys.matrix_mut(),
            Epilogue::accumulate().scale(0.25 * scale),
        );
        isa.gemm_serial(
            slopes.matrix(),
            &all_keys,
            out[0].block(rows, ..),
            Epilogue::store().scale(0.25 * scale),
        );
    }
    // The scores' relevance, which the softmax did pass on, is twice that of the queries.
    leak.lost -= 2.0 * (0..length).map(|i| dot(queries.row(i), out[0].view().row(i))).sum::<f64>();
    out[1].copy_from(to_keys.matrix().t());
    out[2].copy_from(to_values.matrix().t());
    leak
}

/// The relevance of the queries, keys and values of one channel, given that of their output `y`.
pub(crate) fn through_scalar_attention(
    inputs: [&Tensor; 3],
    y: &Tensor,
    relevance: &Tensor,
    leak: &mut Leak,
) -> [Tensor; 3] {
    let (factors, mut shares) =
        (super::factors(relevance, y, leak), inputs.map(|x| Tensor::scratch(x.shape())));
    Isa::active().attend_scalars_gradient(
        inputs.map(|x| &**x),
        &factors,
        shares.each_mut().map(|x| &mut **x),
    );
    for ((share, x), part) in shares.iter_mut().zip(inputs).zip([0.25, 0.25, 0.5]) {
        Isa::active().zip(share, [x], |share, [x]| *share *= part * x);
    }
    leak.lost += 0.5 * dot(&factors, y) - 2.0 * super::total(&shares[0]);
    shares
}
