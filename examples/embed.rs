//! Embeds two proteins with two layers of ESM-2 8M, which is downloaded on first use.

use protlens::Silent;
use protlens::embed::{Layers, Settings};
use protlens::io::checkpoint::Checkpoint;

fn main() -> protlens::Result<()> {
    let settings = Settings { layers: Layers::Only(vec![3, 6]), ..Settings::default() };
    let embedder = Checkpoint::open("esm2-8m", &Silent)?.load(settings)?;
    let proteins = ["MKTAYIAKQRQISFVKSHFSRQ".parse()?, "MQIFVKTLTGKTITLEVEPSDT".parse()?];
    for embedding in embedder.embed(&proteins, &Silent)? {
        for (layer, values) in embedder.layers().iter().zip(&embedding) {
            println!("layer {layer}: {} values, starting {:?}", values.len(), &values[..3]);
        }
    }
    Ok(())
}
