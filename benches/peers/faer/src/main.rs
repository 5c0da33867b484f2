//! Times our f32 product and faer's on the shapes given as `MxNxK`. Prints one JSON line for each.

use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use protlens_kernels::{Buffer, Epilogue, Isa, MatMut, MatRef};

/// The least time of the runs that fit in a second, as `numerics.py` measures it.
fn fastest(mut run: impl FnMut()) -> f64 {
    let (started, mut least) = (Instant::now(), f64::INFINITY);
    while started.elapsed().as_secs_f64() < 1.0 {
        let start = Instant::now();
        run();
        least = least.min(start.elapsed().as_secs_f64());
    }
    least
}

fn main() {
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global().unwrap();
    for shape in std::env::args().skip(1) {
        let sizes: Vec<usize> = shape.split('x').map(|size| size.parse().unwrap()).collect();
        let [m, n, k] = sizes[..] else { panic!("a shape is MxNxK") };
        let report = |peer: &str, seconds: f64| {
            let gflops = 2e-9 * (m * n * k) as f64 / seconds;
            println!(r#"{{"job": "gemm {shape}", "peer": "{peer}", "gflops": {gflops:.1}}}"#);
        };
        let value = |i: usize| (i % 17) as f32 / 17.0;

        let [a, b, mut c] =
            [m * k, k * n, m * n].map(|len| Buffer::from(&*Vec::from_iter((0..len).map(value))));
        let (a, b) = (MatRef::new(&a, m, k), MatRef::new(&b, k, n));
        report(
            "protlens",
            fastest(|| Isa::active().gemm(a, b, MatMut::new(&mut c, m, n), Epilogue::store())),
        );

        let [a, b, mut c] =
            [(m, k), (k, n), (m, n)].map(|(rows, cols)| Mat::from_fn(rows, cols, |i, j| value(i + j)));
        let times =
            [Par::Seq, Par::rayon(0)].map(|par| fastest(|| matmul(&mut c, Accum::Replace, &a, &b, 1.0, par)));
        report("faer", times[0].min(times[1]));
    }
}
