//! The kernels of language models: 16-bit products, attention, normalisation and LSTM steps.

use proptest::prelude::*;
use protlens_kernels::{Epilogue, Gates, Isa, MatMut, MatRef};

use crate::gemm::naive;
use crate::{assert_close, cases, random};

fn product_i16(isa: Isa, a: MatRef<'_, f32>, b: MatRef<'_, f32>) -> Vec<f32> {
    let mut c = vec![f32::NAN; a.rows() * b.cols()];
    isa.gemm_i16(a, &isa.pack_i16(b), MatMut::new(&mut c, a.rows(), b.cols()), Epilogue::store());
    c
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn integer_products((m, n, k) in (1..40_usize, 1..200_usize, 1..700_usize)) {
        let (a, b, bias) = (random::<f32>(m * k, 1), random::<f32>(n * k, 2), random::<f32>(n, 3));
        let (a, b) = (MatRef::new(&a, m, k), MatRef::new(&b, n, k).t());
        let expected: Vec<f64> = naive(a, b).iter().zip(bias.iter().cycle()).map(|(c, &b)| c + f64::from(b) + 1.0).collect();
        for isa in Isa::available() {
            let mut c = vec![1.0; m * n];
            isa.gemm_i16(a, &isa.pack_i16(b), MatMut::new(&mut c, m, n), Epilogue::accumulate().bias(&bias));
            // A row's norm is near √(k/3), and the bound is five times the typical error.
            assert_close(isa, &c, &expected, 5e-5 * (k as f64 / 3.0 + 1.0));
            c.fill(1.0);
            isa.gemm_i16(a, &isa.pack_i16_in_runs(b, 32), MatMut::new(&mut c, m, n), Epilogue::accumulate().bias(&bias));
            assert_close(isa, &c, &expected, 5e-5 * ((32.0 * k as f64).sqrt() / 2.0 + 1.0));
        }
    }

    #[test]
    fn attention(length in 1..220_usize, width in 1..34_usize, sharpness in 1.0_f32..30.0) {
        let mut data = random::<f32>(length * 3 * width, 1);
        data.chunks_mut(3 * width).for_each(|row| row[..width].iter_mut().for_each(|q| *q *= sharpness));
        let [q, k, v] = [0, 1, 2].map(|i| MatRef::new(&data, length, 3 * width).block(.., i * width..(i + 1) * width));
        let mut expected = Vec::new();
        for scores in naive(q, k.t()).chunks(length) {
            let weights: Vec<f64> = scores.iter().map(|score| (score / (width as f64).sqrt()).exp()).collect();
            let mean = |j| (0..length).map(|i| weights[i] * f64::from(v[(i, j)])).sum::<f64>() / weights.iter().sum::<f64>();
            expected.extend((0..width).map(mean));
        }
        for isa in Isa::available() {
            let mut out = vec![f32::NAN; length * width];
            isa.attend([q, k, v], MatMut::new(&mut out, length, width));
            assert_close(isa, &out, &expected, 1e-5);
            out.fill(f32::NAN);
            isa.attend_i16([q, k, v], MatMut::new(&mut out, length, width));
            assert_close(isa, &out, &expected, 2e-3);
        }
    }

    #[test]
    fn rotation_norm_and_lstm_step(width in 2..40_usize) {
        let [x, a, b] = [4 * width, width, width].map(|len| random::<f32>(len, len as u64));
        let b: Vec<f32> = b.into_iter().rev().collect();
        let (at, [wa, wb]) = (|i: usize| f64::from(x[i]), [&a, &b].map(|v| Vec::from_iter(v.iter().map(|&x| f64::from(x)))));
        let rotated = (0..4 * width).map(|i| {
            let other = if (i / width) % 2 == 0 { -at(i + width) } else { at(i - width) };
            at(i) * wa[i % width] + other * wb[i % width]
        });
        let normalised = (0..4 * width).map(|i| {
            let row = || (0..width).map(|j| at(i / width * width + j));
            let mean = row().sum::<f64>() / width as f64;
            let variance = row().map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64;
            (at(i) - mean) / (variance + 0.01).sqrt() * wa[i % width] + wb[i % width]
        });
        let gate = |gate: usize, j: usize| 1.0 / (1.0 + (-at(gate * width + j)).exp());
        let cell = (0..width).map(|j| (gate(1, j) * wa[j] + gate(0, j) * at(3 * width + j).tanh()).clamp(-0.5, 0.5));
        let hidden = cell.clone().enumerate().map(|(j, cell)| gate(2, j) * cell.tanh());
        let expected: [Vec<f64>; 4] = [rotated.collect(), normalised.collect(), cell.collect(), hidden.collect()];
        for isa in Isa::available() {
            let mut found = [x.clone(), x.clone(), a.clone(), vec![f32::NAN; width]];
            let [rotated, normalised, cell, hidden] = &mut found;
            isa.rotate(rotated, &a, &b);
            isa.layer_norm(normalised, &a, &b, 0.01);
            let [input, forget, output, candidate] = [0, 1, 2, 3].map(|i| &x[i * width..(i + 1) * width]);
            isa.lstm_step(Gates { input, forget, output, candidate }, 0.5, cell, hidden);
            found.iter().zip(&expected).for_each(|(found, expected)| assert_close(isa, found, expected, 2e-6));
        }
    }
}

#[test]
fn integer_products_cannot_overflow() {
    // A vector times itself is where Cauchy–Schwarz is tight.
    for k in [1, 2, 3, 481, 10_240] {
        let a = vec![-3.0; k];
        for isa in Isa::available() {
            let c = product_i16(isa, MatRef::new(&a, 1, k), MatRef::new(&a, 1, k).t());
            assert_close(isa, &c, &[9.0 * k as f64], 0.03 * k as f64);
        }
    }
}

#[test]
fn integer_products_keep_zeros_and_nan_to_their_rows() {
    for isa in Isa::available() {
        let a = [0.0, 0.0, f32::NAN, 1.0, 3.0, 0.0];
        let c = product_i16(isa, MatRef::new(&a, 3, 2), MatRef::new(&[2.0, 0.0], 1, 2).t());
        assert!(c[0] == 0.0 && c[1].is_nan() && (c[2] - 6.0).abs() < 1e-5, "{isa}: {c:?}");
    }
}

#[test]
fn integer_attention_cannot_overflow() {
    // Equal keys give every one the top weight, and parallel queries the top score.
    for (length, width) in [(1, 4), (2, 64), (200, 24)] {
        let same = vec![-7.0; length * width];
        for isa in Isa::available() {
            let mut out = vec![f32::NAN; same.len()];
            isa.attend_i16([MatRef::new(&same, length, width); 3], MatMut::new(&mut out, length, width));
            assert_close(isa, &out, &vec![-7.0; same.len()], 2e-3);
        }
    }
}
