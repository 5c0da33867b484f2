//! The kernels. Throughput is in floating-point operations for products, and in values otherwise.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput};
use protlens::kernels::{Activation, Conv, Epilogue, Isa, Pooling};
use protlens::random::seeded;
use protlens::tensor::{Real, Tensor};

mod common;

fn random<T: Real>(shape: &[usize]) -> Tensor<T> {
    Tensor::uniform(shape, 1.0, &mut seeded(0))
}

fn products(criterion: &mut Criterion) {
    let isa = Isa::active();
    for (m, n, k) in [(2048, 2048, 2048), (4096, 1920, 480), (128, 4096, 4096), (96, 64, 416), (256, 256, 24)]
    {
        let mut group = criterion.benchmark_group(format!("gemm {m}x{n}x{k}"));
        group.throughput(Throughput::Elements((2 * m * n * k) as u64));
        let (a, at, b, bt) = (random(&[m, k]), random(&[k, m]), random(&[k, n]), random(&[n, k]));
        let (packed, mut c) = (isa.pack(b.matrix()), random::<f32>(&[m, n]));
        let cases = [
            ("f32", a.matrix(), b.matrix().into()),
            ("f32 packed", a.matrix(), protlens::kernels::Rhs::from(&packed)),
            ("f32 A transposed", at.matrix().t(), b.matrix().into()),
            ("f32 B transposed", a.matrix(), bt.matrix().t().into()),
        ];
        for (name, a, b) in cases {
            group.bench_function(name, |timer| {
                timer.iter(|| isa.gemm(a, b, c.matrix_mut(), Epilogue::store()))
            });
        }
        group.bench_function("f32 matrixmultiply", |timer| {
            let portable = *Isa::available().last().expect("there is always a portable one");
            timer.iter(|| portable.gemm(a.matrix(), b.matrix(), c.matrix_mut(), Epilogue::store()));
        });
        let (a, b, mut c) = (random(&[m, k]), random(&[k, n]), random::<f64>(&[m, n]));
        group.bench_function("f64", |timer| {
            timer.iter(|| isa.gemm(a.matrix(), b.matrix(), c.matrix_mut(), Epilogue::store()));
        });
    }
}

fn convolution(criterion: &mut Criterion) {
    let (isa, conv, length) = (Isa::active(), Conv { taps: 5, dilation: 2 }, 70);
    let (x, mut y, mut weights) = (random(&[8, length, 48]), random(&[8, length, 48]), random(&[5, 48, 48]));
    let packed = isa.pack(weights.matrix());
    let mut group = criterion.benchmark_group("conv");
    group.throughput(Throughput::Elements((2 * x.rows() * weights.len()) as u64));
    group.bench_function("forward", |timer| {
        timer.iter(|| isa.conv(conv, length, x.matrix(), &packed, y.matrix_mut(), Epilogue::store()));
    });
    group.bench_function("weight gradient", |timer| {
        timer.iter(|| isa.conv_weight_gradient(conv, length, x.matrix(), y.matrix(), weights.matrix_mut()));
    });
}

fn elementwise(criterion: &mut Criterion) {
    let (isa, x) = (Isa::active(), random::<f32>(&[64, 64]));
    let mut group = criterion.benchmark_group("elementwise");
    group.throughput(Throughput::Elements(x.len() as u64));
    for activation in [Activation::Exp, Activation::Gelu, Activation::Sigmoid, Activation::Tanh] {
        group.bench_function(format!("{activation:?}"), |timer| {
            timer.iter(|| isa.activate(activation, &mut x.clone()))
        });
    }
    group.bench_function("softmax", |timer| timer.iter(|| isa.softmax(&mut x.clone())));
    let mut pooled = Tensor::zeros([32, 64]);
    for pooling in [Pooling::Average, Pooling::Max] {
        group.bench_function(format!("{pooling:?} pooling"), |timer| {
            timer.iter(|| isa.pool(pooling, x.matrix(), pooled.matrix_mut()));
        });
    }
}

fn main() {
    common::run(&[products, convolution, elementwise]);
}
