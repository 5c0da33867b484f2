//! Prints the seconds of our `f32` product and of faer's, for the sizes `M N K`.

use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use protlens_kernels::{Buffer, Epilogue, Isa, MatMut, MatRef};

/// The least time of the runs that fit in a second, as `common.py` measures it.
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
    let sizes = Vec::from_iter(std::env::args().skip(1).map(|size| size.parse::<usize>().unwrap()));
    let ([m, n, k], value) = (sizes.try_into().unwrap(), |i: usize| (i % 17) as f32 / 17.0);

    let [a, b, mut c] = [m * k, k * n, m * n].map(|len| Buffer::from(&*Vec::from_iter((0..len).map(value))));
    let (a, b) = (MatRef::new(&a, m, k), MatRef::new(&b, k, n));
    let ours = fastest(|| Isa::active().gemm(a, b, MatMut::new(&mut c, m, n), Epilogue::store()));

    let [a, b, mut c] =
        [(m, k), (k, n), (m, n)].map(|(rows, cols)| Mat::from_fn(rows, cols, |i, j| value(i + j)));
    let theirs =
        [Par::Seq, Par::rayon(0)].map(|par| fastest(|| matmul(&mut c, Accum::Replace, &a, &b, 1.0, par)));
    println!("{ours} {}", theirs[0].min(theirs[1]));
}
