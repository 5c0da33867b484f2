//! The reports of `compare` and `mi`.

use std::collections::BTreeMap;

use super::markup::number;
use super::page::Page;
use super::plots::{self, Guide, Series, Value};
use crate::dependence::Dependence;
use crate::linalg::Source;
use crate::pipeline::{Comparison, Outcome, Score, Task};

/// The most cells that are drawn and that are listed; and the most series and sources that are drawn.
const DRAWN: usize = 30;
const LISTED: usize = 500;
const SERIES: usize = 7;
const SOURCES: usize = 60;

fn value(score: &Score) -> Value {
    Value(score.value, Some(score.interval))
}

/// The page for a `comparison` over `sources`, whose test sets have these names.
pub fn comparison(comparison: &Comparison, sources: &[Source], tests: &[String]) -> String {
    let Comparison { task, holdout, outcomes, .. } = comparison;
    let (mut page, measure) = (Page::default(), if *task == Task::Numbers { "RMSE" } else { "Accuracy" });
    let recipe = |Outcome { cell, .. }: &Outcome| {
        let parts = [
            cell.fusion.map(|fusion| fusion.to_string()),
            Some(cell.design.head.to_string()),
            cell.design.width.map(|width| format!("{width} wide")),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    };
    // Sources are numbered, since their names together fit no label.
    let members = |outcome: &Outcome| {
        Vec::from_iter(outcome.cell.sources.iter().map(|source| (source + 1).to_string())).join("+")
    };
    page.paragraph(&format!(
        "Sources: {}.",
        Vec::from_iter(sources.iter().zip(1..).map(|(source, i)| format!("{i} is {}", source.name)))
            .join("; ")
    ));

    let ranking = outcomes.iter().take(DRAWN).map(|outcome| {
        (format!("{}: {} ({})", members(outcome), recipe(outcome), outcome.dim), value(&outcome.validation))
    });
    page.heading("Ranking");
    page.left_out(DRAWN, outcomes.len(), "combinations", "the best");
    page.figure(
        &format!("{measure} with its 95% interval, on {}. Dimensions are in brackets.", holdout.meaning()),
        &plots::rows(&Vec::from_iter(ranking), measure),
    );

    let mut groups = BTreeMap::<String, Vec<&Outcome>>::new();
    outcomes.iter().for_each(|outcome| {
        groups.entry(format!("{}: {}", members(outcome), recipe(outcome))).or_default().push(outcome)
    });
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, own)| (own.len() == 1, outcomes.element_offset(own[0])));
    // Single points of other widths would squeeze the curves.
    let curves = groups.partition_point(|(_, own)| own.len() > 1);
    let shown = SERIES.min(if curves > 0 { curves } else { groups.len() });
    page.heading(&format!("{measure} against dimension"));
    page.left_out(
        shown,
        groups.len(),
        "series",
        if curves > 0 { "the best that have several dimensions" } else { "the best" },
    );
    for (set, name) in ["validation"].into_iter().chain(tests.iter().map(String::as_str)).enumerate() {
        let series = |(name, own): &(String, Vec<&Outcome>)| {
            let mut points = Vec::from_iter(own.iter().map(|own| {
                (own.dim as f64, value(set.checked_sub(1).map_or(&own.validation, |test| &own.tests[test])))
            }));
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Series { name: name.clone(), points }
        };
        let series = Vec::from_iter(groups.iter().take(shown).map(series));
        page.figure(
            &format!("On {name}, with 95% intervals."),
            &plots::points(&series, ["Dimensions", measure], true, Guide::None),
        );
    }

    let pairs = Vec::from_iter(outcomes.iter().filter_map(|own| {
        Some((own.cell.sources.first().zip(own.cell.sources.get(1))?, own.bits?, own.gain))
    }));
    if !pairs.is_empty() {
        page.heading("What the sources share");
        if let Some(components) = comparison.components {
            page.paragraph(&format!("With so few proteins, these are the bits of each source's first {components} principal components."));
        }
        shared_bits(&mut page, sources, pairs.iter().map(|&((&a, &b), bits, _)| ((a, b), bits)).collect());
        let points =
            Vec::from_iter(pairs.iter().filter_map(|&(_, bits, gain)| Some((bits, Value(gain?, None)))));
        if !points.is_empty() {
            let plot = plots::points(
                &[Series { name: String::new(), points }],
                ["Shared bits", "Gain"],
                false,
                Guide::None,
            );
            page.figure(
                "The gain in validation of each fused pair over the better of its two sources.",
                &plot,
            );
        }
    }

    page.heading("Every combination");
    page.left_out(LISTED, outcomes.len(), "combinations", "the best");
    let header = ["sources", "recipe", "dimensions", "training", "validation", "p against the best"]
        .into_iter()
        .chain(tests.iter().map(String::as_str));
    let row = |own: &Outcome| {
        let p_value = own.validation.p_value.map_or(String::new(), |p| format!("{p:.3}"));
        let start = [
            members(own),
            recipe(own),
            own.dim.to_string(),
            number(own.train.value),
            number(own.validation.value),
            p_value,
        ];
        Vec::from_iter(start.into_iter().chain(own.tests.iter().map(|test| number(test.value))))
    };
    page.table(&Vec::from_iter(header), outcomes.iter().take(LISTED).map(row));
    page.finish("Comparison")
}

/// The page for what was `found` in `sources`.
pub fn information(found: &Dependence, sources: &[Source]) -> String {
    let mut page = Page::default();
    page.paragraph(&format!("Measured over {} proteins.", found.moments.count));
    shared_bits(
        &mut page,
        sources,
        found.pairs.iter().map(|pair| (pair.sources, pair.corrected_bits())).collect(),
    );
    page.finish("Mutual information")
}

fn shared_bits(page: &mut Page, sources: &[Source], bits: BTreeMap<(usize, usize), f64>) {
    let labels = Vec::from_iter(sources.iter().take(SOURCES).map(|source| source.name.as_str()));
    let most = bits.values().filter(|bits| bits.is_finite()).fold(1e-9, |most: f64, &bits| most.max(bits));
    let cell = |a: usize, b: usize| {
        bits.get(&(a.min(b), a.max(b))).map(|&bits| ((bits / most).clamp(0.0, 1.0), number(bits)))
    };
    page.left_out(SOURCES, sources.len(), "sources", "the first");
    page.figure(
        "The bits that each pair of sources shares, without the bias of a finite sample.",
        &plots::matrix(&labels, ["", ""], cell),
    );
}
