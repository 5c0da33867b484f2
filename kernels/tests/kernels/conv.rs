use proptest::prelude::*;
use protlens_kernels::{Conv, Epilogue, Isa, Lookup, MatMut, MatRef, Pooling};

use crate::{assert_close, cases, random};

/// The output, the input's gradient and the weights' gradient.
fn naive(conv: Conv, length: usize, x: MatRef<'_, f32>, w: &[f32], dy: MatRef<'_, f32>) -> [Vec<f64>; 3] {
    let (inputs, outputs) = (x.cols(), dy.cols());
    let [mut y, mut dx, mut dw] = [x.rows() * outputs, x.rows() * inputs, w.len()].map(|len| vec![0.0; len]);
    for row in 0..x.rows() {
        for tap in 0..conv.taps {
            let position = (row % length + tap * conv.dilation).checked_sub(conv.taps / 2 * conv.dilation);
            let Some(position) = position.filter(|&position| position < length) else { continue };
            let source = row / length * length + position;
            for (i, o) in (0..inputs * outputs).map(|at| (at / outputs, at % outputs)) {
                let weight = (tap * inputs + i) * outputs + o;
                y[row * outputs + o] += f64::from(x[(source, i)] * w[weight]);
                dx[source * inputs + i] += f64::from(dy[(row, o)] * w[weight]);
                dw[weight] += f64::from(x[(source, i)] * dy[(row, o)]);
            }
        }
    }
    [y, dx, dw]
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn convolution_and_both_gradients(
        (half, dilation) in (0..7_usize, 1..5_usize),
        (sequences, length) in (1..4_usize, 1..20_usize),
        (inputs, outputs) in (1..70_usize, 1..70_usize),
    ) {
        let (conv, rows) = (Conv { taps: 2 * half + 1, dilation }, sequences * length);
        let (input, w, dy) = (random(rows * inputs, 1), random(conv.taps * inputs * outputs, 2), random(rows * outputs, 3));
        let (x, dy) = (MatRef::new(&input, rows, inputs), MatRef::new(&dy, rows, outputs));
        let weights = MatRef::new(&w, conv.taps * inputs, outputs);
        let expected = naive(conv, length, x, &w, dy);
        for isa in Isa::available() {
            let (mut y, mut dx, mut dw) = (vec![f32::NAN; rows * outputs], vec![f32::NAN; rows * inputs], vec![0.0; w.len()]);
            isa.conv(conv, length, x, &isa.pack(weights), MatMut::new(&mut y, rows, outputs), Epilogue::store());
            if inputs % 2 == 0 {
                let (mut rounded, columns) = (vec![f32::NAN; y.len()], Vec::from_iter((0..w.len()).map(|i| weights[(i % weights.rows(), i / weights.rows())])));
                let weights = isa.pack_i16(MatRef::new(&columns, outputs, weights.rows()).t());
                isa.conv_i16(conv, length, &input, &weights, MatMut::new(&mut rounded, rows, outputs), Epilogue::store());
                assert_close(isa, &rounded, &expected[0], 1e-2);
            }
            let transposed = isa.conv_transposed_weights(conv, weights);
            isa.conv(conv, length, dy, &transposed, MatMut::new(&mut dx, rows, inputs), Epilogue::store());
            isa.conv_weight_gradient(conv, length, x, dy, MatMut::new(&mut dw, weights.rows(), outputs));
            for (actual, expected) in [y, dx, dw].iter().zip(&expected) {
                assert_close(isa, actual, expected, 1e-4);
            }
        }
    }

    #[test]
    fn lookup_is_a_one_hot_convolution(
        half in 0..5_usize,
        outputs in 1..40_usize,
        tokens in prop::collection::vec(0..5_u8, 1..15),
    ) {
        let (lookup, length) = (Lookup { taps: 2 * half + 1, symbols: 4 }, tokens.len());
        let one_hot: Vec<f32> = tokens.iter().flat_map(|&token| (0..4).map(move |s| f32::from(s == token))).collect();
        let (w, dy) = (random(lookup.taps * 4 * outputs, 1), random(length * outputs, 2));
        let (table, dy) = (MatRef::new(&w, lookup.taps * 4, outputs), MatRef::new(&dy, length, outputs));
        let conv = Conv { taps: lookup.taps, dilation: 1 };
        let [y, dx, dw] = naive(conv, length, MatRef::new(&one_hot, length, 4), &w, dy);
        let dx: Vec<f64> = dx.chunks(4).zip(&tokens).map(|(dx, &t)| dx.get(t as usize).copied().unwrap_or(0.0)).collect();
        for isa in Isa::available() {
            let [mut out, mut inputs, mut weights] = [y.len(), length, w.len()].map(|len| vec![0.0; len]);
            isa.lookup(lookup, &tokens, table, MatMut::new(&mut out, length, outputs));
            isa.lookup_input_gradient(lookup, &tokens, table, dy, &mut inputs);
            isa.lookup_table_gradient(lookup, &tokens, dy, MatMut::new(&mut weights, table.rows(), outputs));
            for (actual, expected) in [(&out, &y), (&inputs, &dx), (&weights, &dw)] {
                assert_close(isa, actual, expected, 1e-5);
            }
        }
    }
}

#[test]
fn pooling_and_its_gradient() {
    let x = MatRef::new(&[1.0, -4.0, 3.0, -4.0, 0.0, 2.0, -2.0, 6.0], 4, 2);
    let dy = MatRef::new(&[2.0, 4.0, 6.0, 8.0], 2, 2);
    let cases = [
        (Pooling::Sum, [4.0, -8.0, -2.0, 8.0], [2.0, 4.0, 2.0, 4.0, 6.0, 8.0, 6.0, 8.0]),
        (Pooling::Average, [2.0, -4.0, -1.0, 4.0], [1.0, 2.0, 1.0, 2.0, 3.0, 4.0, 3.0, 4.0]),
        (Pooling::Max, [3.0, -4.0, 0.0, 6.0], [0.0, 4.0, 2.0, 0.0, 6.0, 0.0, 0.0, 8.0]),
    ];
    for isa in Isa::available() {
        for (pooling, pooled, gradient) in cases {
            let (mut y, mut dx) = ([f32::NAN; 4], [0.0; 8]);
            isa.pool(pooling, x, MatMut::new(&mut y, 2, 2));
            isa.pool_gradient(pooling, x, MatRef::new(&y, 2, 2), dy, MatMut::new(&mut dx, 4, 2));
            assert_eq!((y, dx), (pooled, gradient), "{isa}, {pooling:?}");
        }
    }
}
