use proptest::prelude::*;
use protlens_kernels::{BAND, Epilogue, Isa, MatMut, MatRef, Memory, Pattern, Update};

use crate::gemm::{naive, view};
use crate::{assert_close, cases, random};

fn with_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

type Multiply = fn(Isa, MatRef<'_, f32>, MatRef<'_, f32>, MatMut<'_, f32>, Epilogue<'_, f32>);

fn check_rounded(shape: (usize, usize, usize), transposed: [bool; 2]) {
    check(Isa::gemm_rounded, 3e-5, shape, transposed);
}

fn check(multiply: Multiply, error: f64, (m, n, k): (usize, usize, usize), transposed: [bool; 2]) {
    let [a, b, bias] = [(m * k, 1), (k * n, 2), (n, 3)].map(|(len, seed)| random::<f32>(len, seed));
    let (a, b) = (view(&a, m, k, transposed[0]), view(&b, k, n, transposed[1]));
    let expected =
        Vec::from_iter(naive(a, b).iter().zip(bias.iter().cycle()).map(|(sum, &bias)| sum + f64::from(bias)));
    for isa in Isa::available() {
        let [one, three] = [1, 3].map(|threads| {
            let mut c = vec![f32::NAN; m * n];
            with_threads(threads, || {
                multiply(isa, a, b, MatMut::new(&mut c, m, n), Epilogue::store().bias(&bias))
            });
            c
        });
        assert_close(isa, &one, &expected, error * (k + 3) as f64);
        assert_eq!(one, three, "{isa}");
    }
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn small_rounded_products(shape in (0..90_usize, 0..140_usize, 1..40_usize), transposed: [bool; 2]) {
        check_rounded(shape, transposed);
    }

    #[test]
    fn narrow_products(shape in (0..90_usize, 0..5_usize, 1..140_usize), transposed: [bool; 2]) {
        check(Isa::gemm_narrow, 1e-7, shape, transposed);
    }

    #[test]
    fn attention_over_scalars(length in 1..70_usize, spread in prop::sample::select(vec![0.0, 0.5, 3.0, 12.0]), seed: u32) {
        let [q, k, v, dy] = [(spread, 0), (spread, 1), (1.0, 2), (1.0, 3)].map(|(size, i)| Vec::from_iter(random::<f32>(length, u64::from(seed) + i).iter().map(|x| size * x)));
        let [mut y, mut dq, mut dk, mut dv] = [(); 4].map(|()| vec![0.0; length]);
        for i in 0..length {
            let weights = Vec::from_iter(k.iter().map(|&k| (f64::from(q[i]) * f64::from(k)).exp()));
            let share = |j: usize| weights[j] / weights.iter().sum::<f64>();
            y[i] = (0..length).map(|j| share(j) * f64::from(v[j])).sum();
            for j in 0..length {
                let slope = share(j) * f64::from(dy[i]) * (f64::from(v[j]) - y[i]);
                dq[i] += slope * f64::from(k[j]);
                dk[j] += slope * f64::from(q[i]);
                dv[j] += share(j) * f64::from(dy[i]);
            }
        }
        for isa in Isa::available() {
            let [mut out, mut a, mut b, mut c] = [(); 4].map(|()| vec![f32::NAN; length]);
            isa.attend_scalars([&q, &k, &v], &mut out);
            isa.attend_scalars_gradient([&q, &k, &v], &dy, [&mut a, &mut b, &mut c]);
            assert_close(isa, &out, &y, 2e-5);
            [(a, &dq), (b, &dk), (c, &dv)].iter().for_each(|(found, expected)| assert_close(isa, found, expected, 5e-4));
        }
    }
}

#[test]
fn rounded_products_that_span_blocks_and_threads() {
    for shape in [(20, 330, 2101), (330, 20, 2101), (300, 290, 130)] {
        for transposed in [[false, false], [false, true], [true, false]] {
            check_rounded(shape, transposed);
        }
    }
}

#[test]
fn a_fused_update_is_the_update_of_the_product() {
    let (batch, rows, cols) = (9, 211, 1100);
    let [x, dy, start] =
        [(batch * rows, 1), (batch * cols, 2), (rows * cols, 3)].map(|(len, seed)| random::<f32>(len, seed));
    let (x, dy) = (MatRef::new(&x, batch, rows), MatRef::new(&dy, batch, cols));
    let gradient = Vec::from_iter(naive(x.t(), dy).iter().map(|&slope| slope as f32));
    let moments = Memory::Moments { betas: (0.9, 0.99), unbias: 2.0, epsilon: 0.1, kept: 0.99 };
    for isa in Isa::available() {
        for (memory, averages) in [(Memory::Velocity { momentum: 0.9 }, 1), (moments, 2)] {
            let update = Update { scale: 0.5, decay: 0.1, rate: 0.2, memory };
            let [mut plain, mut fused] = [(); 2].map(|()| (start.clone(), vec![0.0; averages * start.len()]));
            for _ in 0..2 {
                isa.update(update, &gradient, &mut plain.0, &mut plain.1);
                isa.update_by_product(update, x, dy, &mut fused.0, &mut fused.1);
            }
            let expected = Vec::from_iter(plain.0.iter().chain(&plain.1).map(|&value| f64::from(value)));
            assert_close(isa, &[fused.0, fused.1].concat(), &expected, 5e-4);
        }
    }
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn sparse_products(rows in 1..20_usize, width in 1..=BAND, columns in 1..9_u32, every in 1..4_u32) {
        let entries = Vec::from_iter((0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))).filter(|&(i, j)| (i as u32 + j).is_multiple_of(every)));
        let ends = (0..rows).map(|row| entries.partition_point(|entry| entry.0 <= row)).collect();
        let pattern = Pattern { ends, columns: entries.iter().map(|entry| entry.1).collect() };
        let [x, band, values] = [(rows * width, 1), (columns as usize * BAND, 2), (entries.len(), 3)].map(|(len, seed)| random::<f32>(len, seed));
        let [mut sums, mut product] = [&values, &band].map(|start| Vec::from_iter(start.iter().map(|&x| f64::from(x))));
        for (entry, &(i, j)) in entries.iter().enumerate() {
            for (&x, at) in x[i * width..][..width].iter().zip(j as usize * BAND..) {
                sums[entry] += f64::from(x * band[at]);
                product[at] += f64::from(x * values[entry]);
            }
        }
        for isa in Isa::available() {
            let (x, mut found_sums, mut found_product) = (MatRef::new(&x, rows, width), values.clone(), band.clone());
            isa.add_sampled_products(&pattern, x, &band, &mut found_sums);
            isa.add_sparse_product(&pattern, &values, x, &mut found_product);
            assert_close(isa, &found_sums, &sums, 1e-5);
            assert_close(isa, &found_product, &product, 1e-5);
        }
    }
}

#[test]
fn narrow_products_on_several_threads() {
    check(Isa::gemm_narrow, 1e-7, (6001, 3, 701), [false; 2]);
    check(Isa::gemm_narrow, 1e-7, (701, 3, 6001), [true, false]);
}
