//! Accuracy, in the measures that SignalP 6 reports.

use std::collections::BTreeMap;

use super::architecture::Architecture;
use super::call::Call;
use super::labels::{Class, Kingdom, Labelled};
use crate::metrics::{Confusions, Reliability, share};

/// The accuracy for one type of peptide.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figures {
    /// MCC of the type against proteins without a peptide.
    pub mcc1: f64,
    /// MCC of the type against all other proteins.
    pub mcc2: f64,
    /// The share of calls of this type that have the right type and the exact site. `None` for an
    /// architecture that gives no sites.
    pub site_precision: Option<f64>,
    /// The share of peptides of this type that got such a call.
    pub site_recall: Option<f64>,
}

impl Figures {
    fn mean(all: &[Self]) -> Self {
        let count = all.len() as f64;
        Self {
            mcc1: all.iter().map(|f| f.mcc1 / count).sum(),
            mcc2: all.iter().map(|f| f.mcc2 / count).sum(),
            site_precision: all.iter().map(|f| Some(f.site_precision? / count)).sum(),
            site_recall: all.iter().map(|f| Some(f.site_recall? / count)).sum(),
        }
    }
}

/// The accuracy for one type in one kingdom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupScore {
    /// The kingdom.
    pub kingdom: Kingdom,
    /// The type.
    pub class: Class,
    /// How many records are of both.
    pub count: usize,
    /// The figures, averaged over models.
    pub figures: Figures,
}

/// The accuracy of one or more models.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    /// One entry for each kingdom and type among the records.
    pub groups: Vec<GroupScore>,
    /// The mean of the seven large groups, if all are present: eukaryotic SP, and SP, LIPO and TAT in
    /// Gram-negative and Gram-positive bacteria.
    pub mean: Option<Figures>,
    /// For each kingdom, the share of proteins without a peptide that were given one.
    pub false_peptides: BTreeMap<Kingdom, f64>,
    /// The same share among membrane N-termini.
    pub false_peptides_in_membrane: Option<f64>,
    /// How often a peptide that was called is of that type.
    pub types: Reliability,
    /// How often its site is exact, where it is.
    pub sites: Reliability,
}

/// A type of peptide and its site, or `None` for no peptide.
type Peptide = Option<(Class, Option<usize>)>;

impl Scores {
    /// Scores each of `models`' calls on `records` alone, and averages. A missing call counts as no peptide. For an
    /// architecture without types, every true peptide counts as [`Class::Sp`].
    pub fn new(
        architecture: Architecture,
        records: &[Labelled],
        models: &[Vec<(&Labelled, Option<Call>)>],
    ) -> Self {
        let mut figures: BTreeMap<(Kingdom, Class), Vec<Figures>> = BTreeMap::new();
        let truth = |record: &Labelled| -> Peptide {
            record
                .site()
                .map(|site| (if architecture.gives_sites() { record.class() } else { Class::Sp }, Some(site)))
        };
        for calls in models {
            let mut pairs: BTreeMap<Kingdom, Vec<(Peptide, Peptide)>> = BTreeMap::new();
            for &(record, call) in calls {
                let call = call.filter(|call| call.class.is_peptide());
                let call = call.map(|call| (call.class, call.site.map(|site| site.position)));
                pairs.entry(record.kingdom).or_default().push((truth(record), call));
            }
            for (kingdom, pairs) in pairs {
                for &class in Class::PEPTIDES {
                    figures.entry((kingdom, class)).or_default().extend(score(
                        &pairs,
                        class,
                        architecture.gives_sites(),
                    ));
                }
            }
        }
        let group = |((kingdom, class), figures): ((Kingdom, Class), Vec<Figures>)| {
            let is_member = |record: &&Labelled| {
                record.kingdom == kingdom && truth(record).is_some_and(|(own, _)| own == class)
            };
            GroupScore {
                kingdom,
                class,
                count: records.iter().filter(is_member).count(),
                figures: Figures::mean(&figures),
            }
        };
        let groups: Vec<GroupScore> =
            figures.into_iter().filter(|(_, figures)| !figures.is_empty()).map(group).collect();
        let main: Vec<Figures> =
            groups.iter().filter(|g| is_main(g.kingdom, g.class)).map(|g| g.figures).collect();

        let false_peptides = |among: &dyn Fn(&Labelled) -> bool| {
            let calls =
                models.iter().flatten().filter(|(record, _)| !record.class().is_peptide() && among(record));
            let wrong: Vec<bool> =
                calls.map(|(_, call)| call.is_some_and(|call| call.class.is_peptide())).collect();
            (!wrong.is_empty()).then(|| share(wrong.iter().filter(|&&wrong| wrong).count(), wrong.len()))
        };
        let (mut types, mut sites) = (Reliability::default(), Reliability::default());
        for &(record, call) in models.iter().flatten() {
            let Some(call) = call.filter(|call| call.class.is_peptide()) else { continue };
            let truth = truth(record).filter(|truth| truth.0 == call.class);
            types.add(call.probability, truth.is_some());
            if let Some((site, truth)) = call.site.zip(truth) {
                sites.add(site.probability, Some(site.position) == truth.1);
            }
        }
        Self {
            types,
            sites,
            groups,
            mean: (main.len() == 7).then(|| Figures::mean(&main)),
            false_peptides: (Kingdom::ALL.iter())
                .filter_map(|&kingdom| Some((kingdom, false_peptides(&|record| record.kingdom == kingdom)?)))
                .collect(),
            false_peptides_in_membrane: false_peptides(&|record| record.class() == Class::Membrane),
        }
    }
}

fn is_main(kingdom: Kingdom, class: Class) -> bool {
    use {Class::*, Kingdom::*};
    matches!((kingdom, class), (Eukarya, Sp) | (GramNegative | GramPositive, Sp | Lipo | Tat))
}

/// The figures for `class` from `(truth, call)` pairs; `None` if no protein is of that class.
fn score(pairs: &[(Peptide, Peptide)], class: Class, sites: bool) -> Option<Figures> {
    let is = |peptide: Peptide| peptide.is_some_and(|(c, _)| c == class);
    let judged = |&(truth, call): &(Peptide, Peptide)| (is(truth), is(call));
    let against_all: Confusions<bool> = pairs.iter().map(judged).collect();
    let against_none: Confusions<bool> =
        pairs.iter().filter(|&&(t, _)| t.is_none() || is(t)).map(judged).collect();
    let exact = pairs.iter().filter(|&&(truth, call)| is(truth) && truth == call).count();
    let counts = against_all.classes().get(&true).copied().unwrap_or_default();
    (counts.actual > 0).then(|| Figures {
        mcc1: against_none.mcc(),
        mcc2: against_all.mcc(),
        site_precision: sites.then(|| share(exact, counts.predicted)),
        site_recall: sites.then(|| share(exact, counts.actual)),
    })
}
