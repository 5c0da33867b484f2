//! The residues behind a call.

use super::call::{Beliefs, Call};
use super::head::ONE_HOT;
use super::labels::Class;
use super::predict::{Predictor, Reader, TOGETHER, is_callable};
use crate::nn::{self, Explanation, Input};
use crate::protein::{AMINO_ACIDS, Sequence};
use crate::relevance::{self, Leak, Rule};
use crate::tensor::Tensor;
use crate::{Error, Result};

/// A [`Predictor`] that also says which residues drove each call.
pub struct Explainer<'a> {
    predictor: &'a Predictor,
    network: nn::Explainer,
    head: Option<nn::Explainer>,
}

impl Predictor {
    /// Prepares to explain calls under `rule`. An accurate model has values of either sign, and always takes
    /// [`Rule::PLAIN`].
    pub fn explainer(&self, rule: Rule) -> Explainer<'_> {
        let head = self.reader.as_ref().map(|reader| reader.network.explainer(Rule::PLAIN));
        Explainer {
            predictor: self,
            network: self.network.explainer(if head.is_some() { Rule::PLAIN } else { rule }),
            head,
        }
    }
}

impl Explainer<'_> {
    /// The call, and its class's logit shared among the residues in the model's window. Where a language model read
    /// the protein, that logit is the two networks' together.
    ///
    /// # Errors
    /// As for [`Predictor::predict`], or if the language model was not loaded to explain.
    pub fn explain(&self, sequence: &Sequence) -> Result<Option<(Call, Explanation)>> {
        if !is_callable(sequence) {
            return Ok(None);
        }
        let (predictor @ Predictor { outputs, kingdom, .. }, residues) =
            (self.predictor, sequence.start(self.predictor.window));
        predictor.run(residues, |activations| {
            let screened = Beliefs::new(outputs, activations, *kingdom, residues);
            let reader = predictor.reader_for(&screened).zip(self.head.as_ref());
            let call = predictor.revise(&[residues], vec![screened])?[0].call(residues);
            let unit = outputs.unit(call.class).expect("a call is of one of the classes");
            let mut found = self.network.explain(activations, outputs.class_logits, unit);
            found.relevance.truncate(residues.len());
            if let Some((reader, head)) = reader {
                let (read, [[own, _], [other, _]]) =
                    (self.through_head(reader, head, residues, call.class)?, TOGETHER);
                let mix = |a: f64, b: f64| f64::from(own) * a + f64::from(other) * b;
                found
                    .relevance
                    .iter_mut()
                    .zip(read.relevance)
                    .for_each(|(share, read)| *share = own * *share + other * read);
                found.leak = Leak {
                    bias: mix(found.leak.bias, read.leak.bias),
                    lost: mix(found.leak.lost, read.leak.lost),
                };
                found.score = own * found.score + other * read.score;
            }
            Ok(Some((call, found)))
        })
    }

    /// The head's logit, through the head and then the language model.
    fn through_head(
        &self,
        reader: &Reader,
        head: &nn::Explainer,
        residues: &[u8],
        class: Class,
    ) -> Result<Explanation> {
        let exact = reader
            .language
            .exact
            .as_ref()
            .ok_or_else(|| Error::invalid("the language model was not loaded to explain"))?;
        let trace = exact.trace(residues)?;
        let input =
            reader.input(Tensor::side_by_side(trace.residues.clone()), residues, self.predictor.kingdom);
        let unit = reader.outputs.unit(class).expect("both networks have every class");
        let mut found =
            head.explain(&reader.network.forward(Input::Features(&input)), reader.outputs.class_logits, unit);

        // Each position holds the states, the residue, and the kingdom, which is as good as a bias.
        let (shares, channels) =
            (Tensor::from_slice(input.shape(), &found.relevance), input.cols() - ONE_HOT);
        let sum = |position: usize, columns: std::ops::Range<usize>| {
            shares.row(position)[columns].iter().sum::<f32>()
        };
        found.leak.bias += (0..shares.rows())
            .map(|position| f64::from(sum(position, channels + AMINO_ACIDS.len()..shares.cols())))
            .sum::<f64>();
        let factors = relevance::factors(&shares, &input, &mut found.leak);
        let mut factors = Tensor::from_matrix(factors.matrix().block(..residues.len(), ..channels));
        found.leak.bias += reader.standardiser.reverse(&mut factors);
        let layers = (0..channels)
            .step_by(exact.width())
            .map(|first| Tensor::from_matrix(factors.matrix().block(.., first..first + exact.width())));
        found.relevance = trace.propagate(&Vec::from_iter(layers), &mut found.leak)?;
        found
            .relevance
            .iter_mut()
            .enumerate()
            .for_each(|(position, share)| *share += sum(position, channels..channels + AMINO_ACIDS.len()));
        Ok(found)
    }
}
