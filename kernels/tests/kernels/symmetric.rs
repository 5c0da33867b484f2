use proptest::prelude::*;
use protlens_kernels::{Isa, MatRef, STRIP_BYTES, Sweep};

use crate::{assert_close, cases, random};

const STRIP: usize = STRIP_BYTES / size_of::<f64>();

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn symmetric_product_in_two_bands(n in 1..50_usize, cut in 0..50_usize) {
        let (mut a, x, cut) = (random::<f64>(n * n, 1), random::<f64>(n, 2), cut % n);
        (0..n).for_each(|i| a[i * n..][..i].fill(f64::NAN));
        let expected: Vec<f64> = (0..n).map(|i| (0..n).map(|j| a[i.min(j) * n + i.max(j)] * x[j]).sum()).collect();
        for isa in Isa::available() {
            let (a, mut y) = (MatRef::new(&a, n, n), vec![0.0; n]);
            isa.add_symmetric_product(a.block(..cut, ..), &x, &mut y);
            isa.add_symmetric_product(a.block(cut.., cut..), &x[cut..], &mut y[cut..]);
            assert_close(isa, &y, &expected, 1e-13);
        }
    }
}

#[test]
fn sweeps_of_rotations() {
    let rotations = |count| {
        random::<f64>(count, count as u64).into_iter().map(|angle| (angle.cos(), angle.sin())).collect()
    };
    let sweeps =
        [(6, 6), (4, 2), (3, 0)].map(|(last_row, count)| Sweep { last_row, rotations: rotations(count) });
    let (start, mut expected) = (random::<f64>(7 * STRIP, 1), random::<f64>(7 * STRIP, 1));
    for Sweep { last_row, rotations } in &sweeps {
        for (step, (c, s)) in rotations.iter().enumerate() {
            for lower in (last_row - step) * STRIP..(last_row - step + 1) * STRIP {
                let (a, b) = (expected[lower - STRIP], expected[lower]);
                (expected[lower - STRIP], expected[lower]) = (c * a - s * b, s * a + c * b);
            }
        }
    }
    for isa in Isa::available() {
        let mut strip = start.clone();
        isa.rotate_rows(&mut strip, &sweeps);
        assert_close(isa, &strip, &expected, 1e-14);
    }
}
