//! Prints each product kernel's share of one core's peak, on a processor with AVX-512 VNNI.
//!
//! The peak is the rate of twelve independent multiply-adds on registers. Each rate is the best of many short runs.

#[cfg(not(target_arch = "x86_64"))]
fn main() {
    eprintln!("the peak is measured only on x86-64");
}

#[cfg(target_arch = "x86_64")]
fn main() {
    x86::main();
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{_mm512_dpwssd_epi32, _mm512_fmadd_ps, _mm512_set1_epi32, _mm512_set1_ps};
    use std::hint::black_box;
    use std::time::{Duration, Instant};

    use protlens_kernels::{Conv, Epilogue, Isa, MatMut, MatRef};

    const STEPS: usize = 100_000;
    const CHAINS: usize = 12;

    #[target_feature(enable = "avx512f")]
    fn float_chains() {
        let (mut sums, x) = black_box(([_mm512_set1_ps(0.0); CHAINS], _mm512_set1_ps(0.5)));
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = _mm512_fmadd_ps(x, x, *sum);
            }
        }
        black_box(sums);
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    fn integer_chains() {
        let (mut sums, x) = black_box(([_mm512_set1_epi32(0); CHAINS], _mm512_set1_epi32(3)));
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = _mm512_dpwssd_epi32(*sum, *sum, x);
            }
        }
        black_box(sums);
    }

    /// Billions of operations a second, for `work` that makes this many multiply-adds.
    fn rate(multiply_adds: usize, mut work: impl FnMut()) -> f64 {
        let (start, mut best) = (Instant::now(), Duration::MAX);
        while start.elapsed() < Duration::from_secs(1) {
            let run = Instant::now();
            work();
            best = best.min(run.elapsed());
        }
        2e-9 * multiply_adds as f64 / best.as_secs_f64()
    }

    fn values(count: usize) -> Vec<f32> {
        (0..count).map(|i| (i as f32).sin()).collect()
    }

    /// Each kernel's name and rate, and how many of its values take the room of one `f32`.
    fn kernels(isa: Isa) -> Vec<(&'static str, f64, f64)> {
        let (m, n, k) = (1000, 1920, 480);
        let (a, b, mut c) = (values(m * k), values(k * n), values(m * n));
        let [a64, b64, mut c64] = [&a, &b, &c].map(|x| Vec::from_iter(x.iter().map(|&x| f64::from(x))));
        let (a, b, a64, b64) =
            (MatRef::new(&a, m, k), MatRef::new(&b, k, n), MatRef::new(&a64, m, k), MatRef::new(&b64, k, n));
        let (packed, packed64, rounded) = (isa.pack(b), isa.pack(b64), isa.pack_i16(b));
        let single =
            rate(m * n * k, || isa.gemm_serial(a, &packed, MatMut::new(&mut c, m, n), Epilogue::store()));
        let double = rate(m * n * k, || {
            isa.gemm_serial(a64, &packed64, MatMut::new(&mut c64, m, n), Epilogue::store())
        });
        let short = rate(m * n * k, || {
            isa.gemm_i16_serial(a, &rounded, MatMut::new(&mut c, m, n), Epilogue::store())
        });

        let (conv, length, width) = (Conv { taps: 5, dilation: 2 }, 70, 48);
        let (rows, size) = (8 * length, conv.taps * width);
        let (x, mut y, weights) = (values(rows * width), values(rows * width), values(size * width));
        let weights = MatRef::new(&weights, size, width);
        let (packed, rounded) = (isa.pack(weights), isa.pack_i16(weights));
        let convolution = rate(rows * size * width, || {
            let out = MatMut::new(&mut y, rows, width);
            isa.conv(conv, length, MatRef::new(&x, rows, width), &packed, out, Epilogue::store());
        });
        let short_convolution = rate(rows * size * width, || {
            isa.conv_i16(conv, length, &x, &rounded, MatMut::new(&mut y, rows, width), Epilogue::store());
        });

        let (length, width) = (500, 24);
        let (head, mut out) = (values(length * width), values(length * width));
        let (inputs, size) = ([MatRef::new(&head, length, width); 3], 2 * length * length * width);
        let attention = rate(size, || isa.attend(inputs, MatMut::new(&mut out, length, width)));
        let short_attention = rate(size, || isa.attend_i16(inputs, MatMut::new(&mut out, length, width)));
        vec![
            ("Product, 1000 × 1920 × 480, `f32`", single, 1.0),
            ("The same, `f64`", double, 0.5),
            ("The same, 16 bits", short, 2.0),
            ("Convolution, 5 taps on 48 channels, `f32`", convolution, 1.0),
            ("The same, 16 bits", short_convolution, 2.0),
            ("Attention, 500 residues by 24, `f32`", attention, 1.0),
            ("The same, 16 bits", short_attention, 2.0),
        ]
    }

    pub(crate) fn main() {
        if !is_x86_feature_detected!("avx512vnni") {
            return eprintln!("the peak is measured only with AVX-512 VNNI");
        }
        // SAFETY: the processor has the instructions of both functions.
        let (float, integer) = unsafe {
            (rate(16 * CHAINS * STEPS, || float_chains()), rate(32 * CHAINS * STEPS, || integer_chains()))
        };
        println!("Peak: {float:.0} billion operations a second in f32, and {integer:.0} in 16 bits");
        for isa in Isa::available() {
            println!("{isa}");
            for (name, rate, density) in kernels(isa) {
                let peak = if density > 1.0 { integer } else { float * density };
                println!("| {name} | {rate:.0} | {:.0}% |", 100.0 * rate / peak);
            }
        }
    }
}
