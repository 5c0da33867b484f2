use proptest::prelude::*;
use protlens_kernels::{Activation, Isa, MatRef};

use crate::{assert_close, cases, random};

/// Checks `activation` on a fine grid over `range`, and on tiny values, against the bound at each point.
fn check(activation: Activation, range: (f32, f32), exact: fn(f64) -> f64, bound: fn(f64, f64) -> f64) {
    let grid = (0..=200_001).map(|i| range.0 + (range.1 - range.0) * i as f32 / 200_001.0);
    let inputs: Vec<f32> =
        grid.chain((-30..0).flat_map(|power| [10_f32.powi(power), -10_f32.powi(power)])).collect();
    for isa in Isa::available() {
        let mut values = inputs.clone();
        isa.activate(activation, &mut values);
        for (&x, &y) in inputs.iter().zip(&values) {
            let expected = exact(x.into());
            assert!(
                (f64::from(y) - expected).abs() <= bound(x.into(), expected),
                "{isa}: {activation:?}({x}) = {y}, not {expected}"
            );
        }
    }
}

#[test]
fn activations_keep_their_stated_bounds() {
    check(Activation::Relu, (-5.0, 5.0), |x| x.max(0.0), |_, _| 0.0);
    check(Activation::Exp, (-87.0, 88.0), f64::exp, |_, y| 2e-7 * y);
    check(Activation::Sigmoid, (-87.0, 100.0), |x| 1.0 / (1.0 + (-x).exp()), |_, y| 3e-7 * y);
    check(Activation::Tanh, (-12.0, 12.0), f64::tanh, |_, y| 4e-7 * y.abs());
    let gelu = |x: f64| 0.5 * x * libm::erfc(-x / 2_f64.sqrt());
    check(Activation::Gelu, (-10.0, 10.0), gelu, |x, _| 4e-7 * x.abs().max(1.0));
}

#[test]
fn activations_at_the_extremes() {
    use Activation::*;
    for isa in Isa::available() {
        for (activation, low, high) in
            [(Relu, 0.0, 1e30), (Gelu, 0.0, 1e30), (Sigmoid, 0.0, 1.0), (Tanh, -1.0, 1.0)]
        {
            let mut values = [f32::NEG_INFINITY, 1e30, f32::NAN];
            isa.activate(activation, &mut values);
            assert!(
                (values[0] - low).abs() < 1e-7 && values[1] == high && values[2].is_nan(),
                "{isa}, {activation:?}: {values:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn softmax(logits in prop::collection::vec(-30.0_f32..30.0, 1..100), shift in -500.0_f32..500.0) {
        let logits: Vec<f32> = logits.iter().map(|x| x + shift).chain([f32::NEG_INFINITY]).collect();
        let sum: f64 = logits.iter().map(|&x| f64::from(x).exp()).sum();
        let expected: Vec<f64> = logits.iter().map(|&x| f64::from(x).exp() / sum).collect();
        for isa in Isa::available() {
            let mut values = logits.clone();
            let log_sum = isa.softmax(&mut values);
            assert_close(isa, &values, &expected, 3e-7);
            assert_close(isa, &[log_sum], &[sum.ln()], 1e-4);
            assert_eq!(values.last(), Some(&0.0));
        }
    }

    #[test]
    fn row_arithmetic(cols in 1..50_usize) {
        let (x, scales) = (random::<f32>(4 * cols, 1), random::<f32>(2 * cols, 2));
        let at = |row: usize, col: usize| f64::from(x[row * cols + col]);
        for isa in Isa::available() {
            let mut sums = vec![1.0; cols];
            isa.add_rows(&mut sums, MatRef::new(&x, 4, cols));
            let expected: Vec<f64> = (0..cols).map(|j| 1.0 + (0..4).map(|i| at(i, j)).sum::<f64>()).collect();
            assert_close(isa, &sums, &expected, 1e-6);

            let mut out = vec![0.0; 4 * cols];
            isa.add_to_rows(&mut out, &scales[..cols]);
            isa.scale_columns(&mut out, &x, MatRef::new(&scales, 2, cols), true);
            let element = |i: usize, j: usize| f64::from(scales[j]) + at(i, j) * f64::from(scales[i / 2 * cols + j]);
            assert_close(isa, &out, &Vec::from_iter((0..4 * cols).map(|n| element(n / cols, n % cols))), 1e-6);

            let squares: f64 = x.iter().map(|&x| f64::from(x).powi(2)).sum();
            assert_close(isa, &[isa.dot(&x, &x)], &[squares], 1e-12);
        }
    }
}

#[test]
fn the_largest_is_found_among_negative_values_and_nan() {
    for (isa, len) in Isa::available().into_iter().flat_map(|isa| (0..100).map(move |len| (isa, len))) {
        let mut values = Vec::from_iter(random::<f32>(len, 3).iter().map(|x| x - 2.0));
        values.iter_mut().skip(2).step_by(7).for_each(|x| *x = f32::NAN);
        assert_eq!(isa.largest(&values), values.iter().copied().fold(f32::NEG_INFINITY, f32::max), "{isa}");
    }
}
