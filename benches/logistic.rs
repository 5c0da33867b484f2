//! Times logistic regression at C = 1 on a problem that `peers/heads.py` hands over, and prints the seconds and the
//! objective. Its arguments are a file of rows, each a class and then features as `f32`; their width; and a tolerance.

use std::error::Error;
use std::time::Instant;

use protlens::Silent;
use protlens::heads::{LinearProblem, Targets};
use protlens::tensor::Tensor;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let [path, width, tolerance] = &arguments[..] else { return Ok(()) };
    let (bytes, width) = (std::fs::read(path)?, width.parse::<usize>()?);
    let values = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes));
    let rows = Tensor::from_slice([values.len() / (width + 1), width + 1], &values);
    let labels = Vec::from_iter(rows.chunks(width + 1).map(|row| row[0] as usize));
    let targets = Targets::Classes { count: labels.iter().max().map_or(0, |last| last + 1), labels };
    let x = Tensor::from_matrix(rows.matrix().block(.., 1..));

    let start = Instant::now();
    let (_, objective) = LinearProblem::new(&x, &targets)?.solve(1.0, tolerance.parse()?, &Silent)?;
    println!("{} {}", start.elapsed().as_secs_f64(), objective.unwrap_or_default());
    Ok(())
}
