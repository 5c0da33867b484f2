//! Training and running a neural head.

use std::sync::Arc;

use protlens_kernels::Isa;
use rayon::prelude::*;

use super::{Design, Head, IMPOSSIBLE, Inputs, Residues, Shape, Targets};
use crate::autodiff::{Tape, Var};
use crate::checkpoints::{key, tensor_key};
use crate::linalg::Standardiser;
use crate::nn::{Frozen, Input, Network, Node, Objective, Pooling};
use crate::random::{Random, seeded};
use crate::relevance::Leak;
use crate::tensor::{MatMut, NamedTensors, Precision, Tensor};
use crate::{Error, Progress, Result};

/// Proteins whose residues show each feature's mean and deviation.
const SAMPLE: usize = 200;
/// Proteins that are scored at once: by their rows, and by their residues.
const CHUNKS: (usize, usize) = (256, 16);

/// A trained network.
#[derive(Clone, Debug, PartialEq)]
pub struct Neural {
    pub(super) reader: Reader,
    weights: Arc<[Tensor]>,
}

/// Turns proteins into a network's input.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reader {
    shape: Shape,
    /// For each source, if it reads residues.
    standardisers: Vec<Standardiser>,
}

fn residues(inputs: &Inputs, head: Head) -> Result<&Residues> {
    inputs
        .residues
        .as_ref()
        .ok_or_else(|| Error::invalid(format!("the {head} head needs an embedding of each residue")))
}

impl Reader {
    fn fit(design: Design, inputs: &Inputs, outputs: usize) -> Result<Self> {
        let (head, count) = (design.head, inputs.rows.rows());
        let widths =
            if head.reads_residues() { residues(inputs, head)?.widths() } else { vec![inputs.rows.cols()] };
        let mut reader = Self { shape: design.shape(widths, outputs), standardisers: Vec::new() };
        reader.shape.check()?;
        if head.reads_residues() {
            let sample = Vec::from_iter((0..count).step_by(count.div_ceil(SAMPLE)));
            reader.standardisers =
                reader.runs(residues(inputs, head)?, &sample)?.0.iter().map(Standardiser::fit).collect();
        }
        Ok(reader)
    }

    /// For each source, the means of each run of residues of these proteins; and the number of runs in each protein.
    fn runs(&self, residues: &Residues, proteins: &[usize]) -> Result<(Vec<Tensor>, Vec<usize>)> {
        let average = |matrix: Tensor| {
            let (run, width) = (self.shape.run, matrix.cols());
            let mut means = Tensor::scratch([matrix.rows().div_ceil(run), width]);
            for (mean, first) in means.chunks_mut(width).zip((0..).step_by(run)) {
                let rows = matrix.matrix().block(first..matrix.rows().min(first + run), ..);
                Isa::active().pool(Pooling::Average, rows, MatMut::new(mean, 1, width));
            }
            means
        };
        let read = |&protein: &usize| Ok(Vec::from_iter(residues.read(protein)?.into_iter().map(average)));
        let proteins: Vec<Vec<Tensor>> = proteins.par_iter().map(read).collect::<Result<_>>()?;
        let (lengths, mut sources) = (
            proteins.iter().map(|sources| sources[0].rows()).collect(),
            vec![Vec::new(); self.shape.inputs.len()],
        );
        proteins
            .into_iter()
            .for_each(|own| sources.iter_mut().zip(own).for_each(|(source, matrix)| source.push(matrix)));
        Ok((sources.iter().map(|matrices| Tensor::stack(matrices)).collect(), lengths))
    }

    /// Takes the factors of the network's input for one protein to those of what it was made from.
    pub(super) fn reverse(
        &self,
        inputs: &Inputs,
        factors: Vec<Tensor>,
        leak: &mut Leak,
    ) -> Result<Vec<Tensor>> {
        let Shape { head, run, .. } = self.shape;
        if !head.reads_residues() {
            return Ok(factors);
        }
        let length = residues(inputs, head)?.read(0)?[0].rows();
        let spread = |(mut factors, standardiser): (Tensor, &Standardiser)| {
            leak.bias += standardiser.reverse(&mut factors);
            let mut spread = factors.select_rows(&Vec::from_iter((0..length).map(|residue| residue / run)));
            for members in spread.chunks_mut(run * factors.cols()) {
                let count = (members.len() / factors.cols()) as f32;
                members.iter_mut().for_each(|factor| *factor /= count);
            }
            spread
        };
        Ok(factors.into_iter().zip(&self.standardisers).map(spread).collect())
    }

    pub(super) fn with_input<T>(
        &self,
        inputs: &Inputs,
        proteins: &[usize],
        job: impl FnOnce(Input<'_>) -> T,
    ) -> Result<T> {
        let (head, width) = (self.shape.head, inputs.rows.cols());
        if !head.reads_residues() {
            let (tokens, channels) = if head == Head::Transformer { (width, 1) } else { (1, width) };
            return Ok(job(Input::Features(&inputs.rows.select_rows(proteins).reshape([
                proteins.len(),
                tokens,
                channels,
            ]))));
        }
        let (sources, lengths) = self.runs(residues(inputs, head)?, proteins)?;
        let standardise = |(x, standardiser): (Tensor, &Standardiser)| {
            let shape = [x.rows(), 1, x.cols()];
            Arc::new(standardiser.apply(x).reshape(shape))
        };
        let sources = Vec::from_iter(sources.into_iter().zip(&self.standardisers).map(standardise));
        Ok(job(Input::Residues { sources: &sources, lengths: &lengths }))
    }
}

struct Supervised<'a> {
    reader: &'a Reader,
    network: &'a (Network, Node),
    inputs: &'a Inputs,
    targets: &'a Targets,
    /// The mean and the deviation of numbers, which are learned in standard units.
    units: (f64, f64),
}

impl Objective for Supervised<'_> {
    fn epoch(&self, _: &mut Random) -> Vec<usize> {
        (0..self.targets.count()).collect()
    }

    fn loss(
        &self,
        tape: &mut Tape<'_>,
        weights: &[Var],
        examples: &[usize],
        random: &mut Random,
    ) -> Result<Var> {
        let ((network, scores), (mean, deviation)) = (self.network, self.units);
        let scores = self.reader.with_input(self.inputs, examples, |input| {
            network.record(tape, weights, input, random)(*scores)
        })?;
        Ok(match self.targets.select(examples) {
            Targets::Classes { labels, .. } => {
                tape.cross_entropy(scores, &Vec::from_iter(labels.into_iter().map(Some)))
            }
            Targets::Numbers(numbers) => tape.squared_error(
                scores,
                &Vec::from_iter(numbers.iter().map(|number| ((number - mean) / deviation) as f32)),
            ),
        })
    }

    fn fingerprint(&self) -> Option<u64> {
        // The rows of proteins are made from their residues, and so stand for those too.
        Some(key((format!("{:?}", self.reader.shape), tensor_key(&self.inputs.rows), self.targets.key())))
    }
}

fn units(targets: &Targets) -> (f64, f64) {
    let Targets::Numbers(numbers) = targets else { return (0.0, 1.0) };
    let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
    let variance = numbers.iter().map(|number| (number - mean).powi(2)).sum::<f64>() / numbers.len() as f64;
    (mean, variance.sqrt().max(1e-30))
}

impl Neural {
    /// Trains a head. `progress` advances by epochs, and may hold checkpoints.
    ///
    /// # Errors
    /// If the design's sizes are out of range, residues are needed and cannot be read, training diverges, or
    /// `progress` stops it.
    pub fn fit(design: Design, inputs: &Inputs, targets: &Targets, progress: &dyn Progress) -> Result<Self> {
        let (reader, training) =
            (Reader::fit(design, inputs, targets.width())?, design.training(targets.count()));
        let (network, mut random, units) = (reader.shape.network(), seeded(design.seed), units(targets));
        let mut weights = network.0.initialise(&mut random);
        progress.start(&format!("training the {} head", design.head), training.epochs as u64);
        training.run(
            &mut weights,
            &Supervised { reader: &reader, network: &network, inputs, targets, units },
            &mut random,
            progress,
        )?;

        let [.., last, bias] = &mut weights[..] else { unreachable!("a head ends in a linear layer") };
        if let Targets::Classes { labels, .. } = targets {
            let mut is_absent = vec![true; bias.len()];
            labels.iter().for_each(|&label| is_absent[label] = false);
            for class in (0..bias.len()).filter(|&class| is_absent[class]) {
                last.chunks_mut(is_absent.len()).for_each(|row| row[class] = 0.0);
                bias[class] = IMPOSSIBLE;
            }
        } else {
            last.iter_mut().for_each(|weight| *weight *= units.1 as f32);
            bias[0] = (f64::from(bias[0]) * units.1 + units.0) as f32;
        }
        Ok(Self { reader, weights: weights.into() })
    }

    /// Its sizes.
    pub fn shape(&self) -> &Shape {
        &self.reader.shape
    }

    /// The network, and its scores.
    pub(super) fn frozen(&self) -> (Frozen, Node) {
        let (network, scores) = self.shape().network();
        (Frozen::new(network, Arc::clone(&self.weights), Precision::F32), scores)
    }

    /// The scores of each protein, in `f32`. They do not depend on the other proteins.
    ///
    /// # Errors
    /// If residues are needed and cannot be read.
    pub fn scores(&self, inputs: &Inputs) -> Result<Tensor> {
        let (frozen, scores) = self.frozen();
        let (proteins, outputs) = (Vec::from_iter(0..inputs.rows.rows()), self.shape().outputs);
        let chunks =
            proteins.par_chunks(if self.shape().head.reads_residues() { CHUNKS.1 } else { CHUNKS.0 });
        let score =
            |chunk| self.reader.with_input(inputs, chunk, |input| frozen.forward(input)[scores].clone());
        Ok(Tensor::stack(&chunks.map(score).collect::<Result<Vec<_>>>()?).reshape([proteins.len(), outputs]))
    }

    /// Adds its weights to `tensors`.
    pub fn put(&self, tensors: &mut NamedTensors) {
        for (name, weights) in self.shape().network().0.weight_names().zip(&*self.weights) {
            tensors.insert(format!("head.{name}"), weights.clone());
        }
        for (source, standardiser) in self.reader.standardisers.iter().enumerate() {
            tensors.insert(format!("head.standardiser.{source}"), standardiser.0.clone());
        }
    }

    /// Takes a head of this `shape` out of `tensors`.
    ///
    /// # Errors
    /// If the shape is out of range, or a weight is missing or does not fit it.
    pub fn take(shape: Shape, tensors: &mut NamedTensors) -> Result<Self> {
        shape.check()?;
        let weights = shape.network().0.take_weights(tensors, "head.")?.into();
        let sources = shape.inputs.iter().enumerate().filter(|_| shape.head.reads_residues());
        let standardiser = |(source, &width)| {
            tensors.take(&format!("head.standardiser.{source}"), &[2, width]).map(Standardiser)
        };
        Ok(Self {
            reader: Reader { standardisers: sources.map(standardiser).collect::<Result<_>>()?, shape },
            weights,
        })
    }
}
