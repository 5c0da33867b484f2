//! Every gradient against central finite differences.

use protlens_kernels::{Conv, Lookup, Pooling};

use super::{Affine, Gradient, Tape, Var};
use crate::random::seeded;
use crate::tensor::{Tensor, dot};

/// Checks the gradient of `operation`, weighted at random, for every element of every input.
fn check(shapes: &[&[usize]], operation: impl Fn(&mut Tape<'_>, &[Var]) -> Var) {
    const STEP: f32 = 1e-3;
    let mut random = seeded(1);
    let mut inputs: Vec<Tensor> =
        shapes.iter().map(|&shape| Tensor::uniform(shape, 1.0, &mut random)).collect();
    let evaluate = |inputs: &[Tensor]| {
        let mut tape = Tape::default();
        let vars: Vec<Var> = inputs.iter().map(|input| tape.parameter(input)).collect();
        let y = operation(&mut tape, &vars);
        let weights = Tensor::uniform([1, tape[y].len(), 1], 1.0, &mut seeded(2));
        let value = dot(&tape[y], &weights);
        let flat = tape.reshape(y, &[1, 1, weights.len()]);
        let (weights, bias) = (tape.constant(weights), tape.constant(Tensor::zeros([1])));
        let total = tape.affine(Affine { conv: Conv::DENSE, relu: false }, flat, weights, bias, None);
        (value, Vec::from_iter(tape.gradients(total, &vars).into_iter().map(Gradient::into_tensor)))
    };
    for (input, gradient) in evaluate(&inputs).1.iter().enumerate() {
        assert_eq!(gradient.shape(), shapes[input]);
        assert!(gradient.iter().any(|&slope| slope != 0.0), "input {input} gets no gradient");
        for (i, &slope) in gradient.iter().enumerate() {
            let middle = inputs[input][i];
            let [above, below] = [STEP, -STEP].map(|step| {
                inputs[input][i] = middle + step;
                evaluate(&inputs).0
            });
            inputs[input][i] = middle;
            let expected = (above - below) / f64::from(2.0 * STEP);
            assert!((f64::from(slope) - expected).abs() < 2e-3, "input {input}[{i}]: {slope} ≠ {expected}");
        }
    }
}

#[test]
fn arithmetic() {
    check(&[&[2, 3], &[2, 3]], |tape, x| tape.add(x[0], x[1]));
    check(&[&[2, 3]], |tape, x| tape.add(x[0], x[0]));
    check(&[&[2, 3]], |tape, x| tape.scale(x[0], -2.5));
    check(&[&[4, 5]], |tape, x| tape.relu(x[0]));
}

#[test]
fn indexing() {
    check(&[&[2, 6]], |tape, x| tape.reshape(x[0], &[3, 4]));
    check(&[&[2, 3]], |tape, x| tape.gather(x[0], vec![5, 0, 5, 2], &[2, 2]));
}

#[test]
fn dropout() {
    check(&[&[3, 2, 5]], |tape, x| tape.dropout(x[0], 0.4, &mut seeded(3)));
}

#[test]
fn dropout_keeps_the_mean() {
    let mut tape = Tape::default();
    let x = tape.constant(Tensor::from_fn([100, 1, 100], |_| 1.0));
    let y = tape.dropout(x, 0.25, &mut seeded(4));
    let dropped = tape[y].iter().filter(|&&y| y == 0.0).count();
    assert!((2350..2650).contains(&dropped), "{dropped}");
    assert!((tape[y].iter().sum::<f32>() / 1e4 - 1.0).abs() < 0.02);
}

#[test]
fn affine() {
    for (taps, dilation, relu) in [(1, 1, false), (3, 1, true), (3, 2, false), (5, 4, true)] {
        let affine = Affine { conv: Conv { taps, dilation }, relu };
        check(&[&[2, 6, 3], &[taps, 3, 4], &[4], &[2, 6, 4]], |tape, x| {
            tape.affine(affine, x[0], x[1], x[2], Some(x[3]))
        });
        check(&[&[2, 6, 3], &[taps, 3, 3], &[3]], |tape, x| {
            tape.affine(affine, x[0], x[1], x[2], Some(x[0]))
        });
    }
}

#[test]
fn lookup() {
    let (shape, tokens) = (Lookup { taps: 3, symbols: 2 }, [0, 1, 9, 1, 1, 1, 0, 0]);
    check(&[&[3, 2, 5], &[3, 5]], |tape, x| tape.lookup(shape, tokens.to_vec(), vec![2, 0], x[0], x[1]));
}

#[test]
fn pooling() {
    for pooling in [Pooling::Sum, Pooling::Average, Pooling::Max] {
        check(&[&[2, 6, 3]], |tape, x| tape.pool(pooling, 3, x[0]));
    }
}

#[test]
fn cross_entropy() {
    check(&[&[3, 4]], |tape, x| tape.cross_entropy(x[0], &[Some(3), None, Some(0)]));
}

#[test]
fn squared_error() {
    check(&[&[3, 1, 1]], |tape, x| tape.squared_error(x[0], &[0.5, -1.0, 0.0]));
}

#[test]
fn dense_layers_of_one_weight_and_of_more_inputs_than_rows() {
    let affine = Affine { conv: Conv::DENSE, relu: true };
    check(&[&[2, 7, 1], &[1, 1, 1], &[1], &[2, 7, 1]], |tape, x| {
        tape.affine(affine, x[0], x[1], x[2], Some(x[3]))
    });
    check(&[&[2, 1, 7], &[1, 7, 3], &[3]], |tape, x| tape.affine(affine, x[0], x[1], x[2], None));
}

#[test]
fn joining_and_normalising() {
    check(&[&[2, 1, 3], &[2, 1, 3]], |tape, x| tape.join(vec![x[1], x[0], x[1]], &[2, 3, 3]));
    check(&[&[2, 5, 2]], |tape, x| tape.normalise(x[0]));
}

#[test]
fn attention() {
    check(&[&[2, 3, 4], &[2, 3, 2], &[2]], |tape, x| tape.mix(x[0], x[1], x[2]));
    check(&[&[2, 3, 4], &[4]], |tape, x| tape.mix(x[0], x[0], x[1]));
    check(&[&[2, 9, 1], &[2, 9, 1], &[2, 9, 1]], |tape, x| tape.attend_scalars([x[0], x[1], x[2]]));
}

#[test]
fn along_proteins() {
    for reversed in [false, true] {
        check(&[&[6, 2, 12], &[1, 3, 12]], |tape, x| tape.lstm(x[0], x[1], &[2, 1, 3], reversed));
    }
    check(&[&[6, 1, 3]], |tape, x| tape.pool_proteins(Pooling::Max, x[0], &[2, 1, 3]));
}
