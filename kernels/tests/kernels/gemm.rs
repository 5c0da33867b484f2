use proptest::prelude::*;
use protlens_kernels::{Activation, Epilogue, Isa, MatMut, MatRef, Real, Rhs};

use crate::{assert_close, cases, random};

pub(crate) fn view<T: Real>(values: &[T], rows: usize, cols: usize, transposed: bool) -> MatRef<'_, T> {
    if transposed { MatRef::new(values, cols, rows).t() } else { MatRef::new(values, rows, cols) }
}

pub(crate) fn naive<T: Real>(a: MatRef<'_, T>, b: MatRef<'_, T>) -> Vec<f64> {
    let element = |i, j| (0..a.cols()).map(|k| a[(i, k)].into() * b[(k, j)].into()).sum();
    (0..a.rows() * b.cols()).map(|at| element(at / b.cols(), at % b.cols())).collect()
}

/// `options`: transpose A, transpose B, prepack, accumulate, bias, residual.
fn check<T: Real>((m, n, k): (usize, usize, usize), options: [bool; 6], tolerance: f64) {
    let [a, b, old, bias, residual] =
        [(m * k, 1), (k * n, 2), (m * n, 3), (n, 4), (m * n, 5)].map(|(len, seed)| random::<T>(len, seed));
    let (a, b) = (view(&a, m, k, options[0]), view(&b, k, n, options[1]));
    let mut expected: Vec<f64> = naive(a, b).iter().map(|product| -0.5 * product).collect();
    let mut epilogue =
        if options[3] { Epilogue::accumulate() } else { Epilogue::store() }.scale(T::from(-0.5));
    if options[4] {
        epilogue = epilogue.bias(&bias);
    }
    if options[5] {
        epilogue = epilogue.residual(MatRef::new(&residual, m, n));
    }
    for (term, _) in [&old, &bias, &residual].into_iter().zip(&options[3..]).filter(|(_, used)| **used) {
        expected.iter_mut().zip(term.iter().cycle()).for_each(|(sum, &term)| *sum += term.into());
    }
    for isa in Isa::available() {
        let mut c = if options[3] { old.clone() } else { vec![T::from(f32::NAN); m * n] };
        let packed = isa.pack(b);
        let b = if options[2] { Rhs::from(&packed) } else { b.into() };
        isa.gemm(a, b, MatMut::new(&mut c, m, n), epilogue);
        assert_close(isa, &c, &expected, tolerance);
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn small_products(shape in (0..30_usize, 0..140_usize, 0..40_usize), options: [bool; 6]) {
        check::<f32>(shape, options, 1e-5);
        check::<f64>(shape, options, 1e-13);
    }
}

#[test]
fn products_that_span_blocks_and_threads() {
    for shape in [(37, 601, 1100), (2100, 70, 70), (5, 640, 700), (301, 64, 300)] {
        for options in [0b000000, 0b111011, 0b010110, 0b101001] {
            let options = std::array::from_fn(|bit| options >> bit & 1 == 1);
            check::<f32>(shape, options, 1e-4);
            check::<f64>(shape, options, 1e-12);
        }
    }
}

#[test]
fn a_block_of_the_output_leaves_the_rest_alone() {
    let (a, b) = (random::<f32>(7 * 5, 1), random::<f32>(5 * 19, 2));
    let (a, b) = (MatRef::new(&a, 7, 5), MatRef::new(&b, 5, 19));
    for isa in Isa::available() {
        let mut c = vec![f32::NAN; 9 * 40];
        isa.gemm(a, b, MatMut::new(&mut c, 9, 40).block(1..8, 3..22), Epilogue::store());
        c.retain(|value| !value.is_nan());
        assert_close(isa, &c, &naive(a, b), 1e-6);
    }
}

#[test]
fn activations_follow_the_whole_sum() {
    let (m, n, k) = (9, 70, 1200);
    let (a, b, bias) = (random::<f32>(m * k, 1), random::<f32>(k * n, 2), random::<f32>(n, 3));
    for isa in Isa::available() {
        let run = |activation| {
            let (mut c, epilogue) =
                (vec![f32::NAN; m * n], Epilogue::store().bias(&bias).activation(activation));
            isa.gemm(MatRef::new(&a, m, k), MatRef::new(&b, k, n), MatMut::new(&mut c, m, n), epilogue);
            c
        };
        for activation in [Activation::Relu, Activation::Gelu, Activation::Tanh] {
            let mut expected = run(Activation::Identity);
            isa.activate(activation, &mut expected);
            assert_eq!(run(activation), expected, "{isa}, {activation:?}");
        }
    }
}

#[test]
fn no_row_depends_on_threads_or_on_other_rows() {
    let (m, n, k) = (131, 203, 600);
    let (a, b) = (random::<f32>(m * k, 1), random::<f32>(k * n, 2));
    for isa in Isa::available() {
        let run = |threads, rows: std::ops::Range<usize>| {
            let mut c = vec![f32::NAN; rows.len() * n];
            let (out, a) = (MatMut::new(&mut c, rows.len(), n), MatRef::new(&a, m, k).block(rows, ..));
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| isa.gemm(a, MatRef::new(&b, k, n), out, Epilogue::store()));
            c
        };
        let whole = run(1, 0..m);
        for threads in [2, 3, 7] {
            assert_eq!(run(threads, 0..m), whole, "{isa}, {threads} threads");
        }
        assert_eq!(run(2, 50..51), whole[50 * n..51 * n], "{isa}");
    }
}

#[test]
#[should_panic(expected = "mismatched shapes: [(2, 3), (2, 3), (2, 3)]")]
fn mismatched_shapes_are_named() {
    let a = MatRef::new(&[0.0_f32; 6], 2, 3);
    Isa::active().gemm(a, a, MatMut::new(&mut [0.0; 6], 2, 3), Epilogue::store());
}
