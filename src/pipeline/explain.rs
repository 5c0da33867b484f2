//! From a model's score back to its sources, and on through its embedders to the residues.

use std::sync::Arc;

use super::data::Features;
use super::model::Model;
use crate::embed::{Embedder, Trace};
use crate::error::ensure;
use crate::heads::{HeadExplainer, Inputs, Reasons, Residues, likeliest};
use crate::linalg::{Source, columns};
use crate::names::named_enum;
use crate::protein::Sequence;
use crate::relevance::Leak;
use crate::tensor::{self, Tensor, dot};
use crate::{Error, Result, Silent};

/// What occlusion puts in the place of a residue.
const MASK: u8 = b'X';
/// Masked copies of a protein that are embedded at once hold about this many residues.
const MASKED_RESIDUES: usize = 16_384;

named_enum! {
    /// How a score is shared among residues.
    #[derive(Default)]
    pub enum Method as "a method" {
        /// One pass back through the model, whose shares add up to the score
        #[default]
        Propagation = "propagation" | "lrp",
        /// The fall in the score when each residue in turn is replaced by X. Slow
        Occlusion = "occlusion",
    }
}

/// Where one protein's score came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribution<'a> {
    /// The class that is explained; `None` for a number.
    pub class: Option<&'a str>,
    /// Its logit less the mean logit; the number; or for neighbours, the similarity of the nearest member.
    pub score: f32,
    /// Each residue's share. It is empty if the model embeds no sequences.
    pub residues: Vec<f32>,
    /// What the head and the fusion gave each source, and what they kept. These add up to the score.
    pub sources: (Vec<f32>, Leak),
    /// Under propagation: the share of other tools' embeddings, and what all layers kept. With the residues' shares,
    /// these add up to the score.
    pub rest: Option<(f32, Leak)>,
}

/// A [`Model`] with its embedders, made ready to explain.
pub struct Explainer<'a> {
    model: &'a Model,
    embedders: &'a [Embedder],
    head: HeadExplainer<'a>,
    fusion: Option<Tensor>,
    class: Option<usize>,
    method: Method,
}

/// One protein in one source: its mean, and its residues if the head reads those.
type Embedded = (Tensor, Option<Tensor>);

impl Model {
    /// Prepares to explain `class` or, without one, each protein's predicted class. `embedders` give the model's first
    /// sources, in order. For [`Method::Propagation`] they must work in `f32`.
    ///
    /// # Errors
    /// If the model has no such class, or occlusion has no sequences to mask.
    pub fn explainer<'a>(
        &'a self,
        embedders: &'a [Embedder],
        class: Option<&str>,
        method: Method,
    ) -> Result<Explainer<'a>> {
        ensure!(
            method == Method::Propagation || !embedders.is_empty(),
            "this model embeds no sequences, so there is nothing to occlude"
        );
        ensure!(
            class.is_none() || !self.classes().is_empty(),
            "this model predicts a number, so it takes no --class"
        );
        let find = |name: &str| {
            let place = self.classes().iter().position(|class| class == name);
            place.filter(|&place| self.settings.targets.has_class(place)).ok_or_else(|| {
                Error::invalid(format!(
                    "the model was trained on no class {name:?}; `protlens info` lists its classes"
                ))
            })
        };
        let (head, class) =
            (HeadExplainer::new(&self.head, &self.settings.targets), class.map(find).transpose()?);
        Ok(Explainer { model: self, embedders, head, fusion: self.fusion().matrix(), class, method })
    }
}

impl<'a> Explainer<'a> {
    /// Explains one protein, whose other sources are row `row` of `external`. One that lacks a source gets `None`.
    ///
    /// # Errors
    /// If the sources are not those of the model, or cannot be read.
    pub fn explain(
        &self,
        sequence: &Sequence,
        external: &Features,
        row: usize,
    ) -> Result<Option<Attribution<'a>>> {
        let own: usize = self.embedders.iter().map(|embedder| embedder.layers().len()).sum();
        Source::check_all(&external.sources, self.model.sources().get(own..).unwrap_or_default())?;
        if !external.has(row) || own > 0 && sequence.is_empty() {
            return Ok(None);
        }
        let mut residues =
            external.residues.as_ref().map(|residues| residues.read(row)).transpose()?.into_iter().flatten();
        let external = Vec::from_iter(
            external.matrices.iter().map(|matrix| (matrix.select_rows(&[row]), residues.next())),
        );
        match self.method {
            Method::Propagation => self.propagate(sequence, &external),
            Method::Occlusion => self.occlude(sequence, &external),
        }
        .map(Some)
    }

    fn propagate(&self, sequence: &Sequence, external: &[Embedded]) -> Result<Attribution<'a>> {
        let traces = self
            .embedders
            .iter()
            .map(|embedder| embedder.trace(sequence.residues()))
            .collect::<Result<Vec<Trace<'_>>>>()?;
        let own = traces.iter().flat_map(|trace| self.pair(&trace.means, &trace.residues));
        let (mut found, factors) = self.to_sources(&Vec::from_iter(own.chain(external.iter().cloned())))?;
        let (mut leak, mut rest) = (found.sources.1, &factors[..]);
        for trace in traces {
            let own = rest.split_off(..trace.means.len()).expect("the sources were checked");
            found.residues.resize(sequence.len(), 0.0);
            tensor::add(&mut found.residues, &trace.propagate(own, &mut leak)?);
        }
        found.rest = Some((
            found.sources.0[factors.len() - external.len()..].iter().fold(0.0, |sum, share| sum + share),
            leak,
        ));
        Ok(found)
    }

    fn occlude(&self, sequence: &Sequence, external: &[Embedded]) -> Result<Attribution<'a>> {
        let embed = |sequences: &[Sequence]| {
            let mut all = vec![Vec::new(); sequences.len()];
            for embedder in self.embedders {
                embedder.run(
                    &Vec::from_iter(sequences),
                    self.reads_residues(),
                    &Silent,
                    |i, embedding| {
                        all[i].extend(self.pair(&embedding.means, &embedding.residues));
                        Ok(())
                    },
                )?;
            }
            all.iter_mut().for_each(|sources| sources.extend_from_slice(external));
            Ok::<_, Error>(all)
        };
        let mut found = self.to_sources(&embed(std::slice::from_ref(sequence))?[0])?.0;
        let class =
            self.model.classes().iter().position(|class| Some(class.as_str()) == found.class).unwrap_or(0);
        for positions in Vec::from_iter(0..sequence.len()).chunks(MASKED_RESIDUES.div_ceil(sequence.len())) {
            let masked = |&position: &usize| {
                let mut residues = sequence.residues().to_vec();
                residues[position] = MASK;
                Sequence::from_residues(&residues)
            };
            for sources in embed(&Vec::from_iter(positions.iter().map(masked)))? {
                found.residues.push(found.score - self.head.score(&self.inputs(&sources)?, class)?);
            }
        }
        Ok(found)
    }

    fn reads_residues(&self) -> bool {
        self.model.head().0.reads_residues()
    }

    fn pair(&self, means: &[Tensor], residues: &[Tensor]) -> Vec<Embedded> {
        let pair = |(i, mean): (usize, &Tensor)| {
            (mean.clone().reshape([1, mean.len()]), self.reads_residues().then(|| residues[i].clone()))
        };
        means.iter().enumerate().map(pair).collect()
    }

    /// What the head reads.
    fn inputs(&self, sources: &[Embedded]) -> Result<Inputs> {
        let residues = sources.iter().map(|source| Some(vec![source.1.clone()?])).collect::<Option<Vec<_>>>();
        self.model.preparation.apply(&Features {
            sources: self.model.sources().into(),
            matrices: sources.iter().map(|source| source.0.clone()).collect(),
            residues: residues
                .map(|store| Residues::new(Arc::new(store), sources.iter().map(|source| source.0.len()), 1)),
        })
    }

    /// Goes back as far as the sources, and also returns the factors of each.
    fn to_sources(&self, sources: &[Embedded]) -> Result<(Attribution<'a>, Vec<Tensor>)> {
        let inputs = self.inputs(sources)?;
        let class =
            self.class.map_or_else(|| self.head.scores(&inputs).map(|scores| likeliest(&scores)), Ok)?;
        let Reasons { score, mut factors, mut leak } = self.head.explain(&inputs, class)?;
        if !self.reads_residues() {
            factors = self.through_fusion(factors.remove(0), sources, &mut leak);
        }
        let share = |(factors, (mean, residues)): (&Tensor, &Embedded)| {
            dot(factors, residues.as_ref().unwrap_or(mean)) as f32
        };
        let (shares, class) = (
            factors.iter().zip(sources).map(share).collect(),
            self.model.classes().get(class).map(String::as_str),
        );
        Ok((Attribution { class, score, residues: Vec::new(), sources: (shares, leak), rest: None }, factors))
    }

    /// From the factors of the standardised features to those of each source's mean.
    ///
    /// A source is a unit vector `u`, and its share is `c·(u - centre)`. Since `u·u = 1`, that is `(c - (c·centre)·u)·u`:
    /// the centre is taken off along `u`, and is not left behind as a bias that would dwarf the score.
    fn through_fusion(&self, mut fused: Tensor, sources: &[Embedded], leak: &mut Leak) -> Vec<Tensor> {
        let preparation = &self.model.preparation;
        leak.bias += preparation.standardiser.reverse(&mut fused);
        let all = self.fusion.as_ref().map_or(fused.clone(), |matrix| {
            Tensor::from_fn([matrix.rows()], |i| dot(matrix.row(i), &fused) as f32)
        });
        let source = |(columns, (mean, _)): (std::ops::Range<usize>, &Embedded)| {
            let (factors, length) = (&all[columns.clone()], dot(mean, mean).sqrt());
            let offset = dot(factors, &preparation.centre[columns]);
            leak.bias += offset;
            Tensor::from_fn([mean.len()], |i| {
                ((f64::from(factors[i]) - offset * f64::from(mean[i]) / length) / length) as f32
            })
        };
        columns(self.model.sources()).into_iter().zip(sources).map(source).collect()
    }
}
