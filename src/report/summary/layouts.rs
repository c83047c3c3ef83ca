//! How a variant's effect varies between code layouts, and how much of that the layouts cause.

use std::collections::BTreeMap;

use super::tables::by_variant;
use crate::record::{Run, Variant};
use crate::report::sections::{Section, Table};
use crate::stats::groups::{GroupEffect, group_effect};
use crate::stats::{Pair, median};
use crate::units;

/// The rounds of each layout, in the order of the layouts' numbers. Empty unless servers were timed
/// in several layouts.
fn rounds_by_layout(run: &Run, variant: &Variant) -> Vec<Vec<Pair>> {
    let has_several = |side: &Variant| side.source.as_ref().is_some_and(|from| from.layouts > 1);
    let column = run.variants.iter().position(|v| v.name == variant.name);
    let Some(column @ 1..) = column else {
        return Vec::new();
    };
    if !has_several(variant) && !has_several(run.baseline()) {
        return Vec::new();
    }
    let mut layouts: BTreeMap<usize, Vec<Pair>> = BTreeMap::new();
    for leg in &run.legs {
        if let (Some(&Some(against)), Some(&Some(variant))) =
            (leg.seconds.first(), leg.seconds.get(column))
            && variant > 0.0
            && against > 0.0
        {
            layouts
                .entry(leg.layout)
                .or_default()
                .push(Pair { variant, against });
        }
    }
    layouts.into_values().collect()
}

/// The variant's time divided by the baseline's, for each layout.
pub fn ratios(run: &Run, variant: &Variant) -> Vec<f64> {
    let layouts = rounds_by_layout(run, variant);
    layouts
        .iter()
        .map(|rounds| Pair::sum(rounds).ratio())
        .collect()
}

/// Only rounds that repeat a layout show how much of the spread is the machine's.
fn due_to_link_order(run: &Run, variant: &Variant) -> GroupEffect {
    let logarithms = |rounds: &Vec<Pair>| rounds.iter().map(|round| round.ratio().ln()).collect();
    let layouts: Vec<Vec<f64>> = rounds_by_layout(run, variant)
        .iter()
        .map(logarithms)
        .collect();
    group_effect(&layouts)
}

fn extremes(run: &Run) -> Table {
    let title = format!(
        "Spread of the change against {}, from noise and link order together",
        run.baseline().name
    );
    let header = ["layouts", "lowest", "median", "highest", "link order alone"];
    by_variant(title, run, header, |variant| {
        let mut ratios = ratios(run, variant);
        ratios.sort_by(f64::total_cmp);
        let [lowest, .., highest] = ratios[..] else {
            return None;
        };
        Some([
            ratios.len().to_string(),
            units::change(lowest),
            units::change(median(ratios)),
            units::change(highest),
            match due_to_link_order(run, variant) {
                GroupEffect::Unknown => "unknown".into(),
                GroupEffect::WithinNoise => "within the noise".into(),
                GroupEffect::Deviation(deviation) => {
                    format!("deviation {}", units::share(deviation.exp_m1()))
                }
            },
        ])
    })
}

pub fn spread(run: &Run) -> Vec<Section> {
    let mut sections = Vec::from_iter(extremes(run).into_section());
    let is_unknown = |variant| due_to_link_order(run, variant) == GroupEffect::Unknown;
    if !sections.is_empty() && run.variants.iter().all(is_unknown) {
        sections.push(Section::Text(
            "Each layout was timed once, so this spread may be all noise. The interval allows for \
             both; to tell them apart, make --runs twice --layouts or more."
                .into(),
        ));
    }
    sections
}
