//! Measures what two embeddings share, and fuses them. It needs none of the library's features.

use protlens::Silent;
use protlens::dependence::Dependence;
use protlens::fuse::{Fusion, Method, Recipe};
use protlens::linalg::{InMemory, Rows, multiply};
use protlens::random::seeded;
use protlens::tensor::Tensor;

fn main() -> protlens::Result<()> {
    // Two noisy views of four hidden traits.
    let mut random = seeded(0);
    let traits = Tensor::uniform([1000, 4], 1.0, &mut random);
    let [a, b] = [16, 24].map(|width| {
        let mut view = multiply(traits.matrix(), Tensor::uniform([4, width], 1.0, &mut random).matrix());
        view.add(&Tensor::uniform([1000, width], 0.5, &mut random));
        view
    });

    let mut sources = InMemory::new([a.matrix(), b.matrix()])?;
    let mut rows = Rows::new(&mut sources, &Silent);
    println!("they share {:.1} bits", Dependence::measure(&mut rows, None)?.pairs[0].corrected_bits());
    let fusion = Fusion::fit(&mut rows, Recipe { dim: Some(4), ..Recipe::new(Method::Svd) })?;
    println!("the first fused row is {:?}", fusion.apply(&mut rows)?.row(0));
    Ok(())
}
