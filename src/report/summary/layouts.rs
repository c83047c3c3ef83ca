//! How a variant's effect varies with the order in which its code was linked.

use std::collections::BTreeMap;

use super::tables::by_variant;
use crate::record::{Run, Variant};
use crate::report::blocks::Table;
use crate::stats::median;
use crate::units;

#[derive(Default)]
struct LayoutSeconds {
    variant: f64,
    baseline: f64,
}

/// The variant's time divided by the baseline's, for each layout in the order of their numbers.
/// Empty unless servers were timed in several layouts.
pub fn ratios(run: &Run, variant: &Variant) -> Vec<f64> {
    let has_several = |side: &Variant| side.source.as_ref().is_some_and(|from| from.layouts > 1);
    let column = run.variants.iter().position(|v| v.name == variant.name);
    let Some(column @ 1..) = column else {
        return Vec::new();
    };
    if !has_several(variant) && !has_several(run.baseline()) {
        return Vec::new();
    }
    let mut layouts: BTreeMap<usize, LayoutSeconds> = BTreeMap::new();
    for leg in &run.legs {
        if let (Some(Some(baseline)), Some(Some(variant))) =
            (leg.seconds.first(), leg.seconds.get(column))
        {
            let sum = layouts.entry(leg.layout).or_default();
            sum.variant += variant;
            sum.baseline += baseline;
        }
    }
    let ratios = layouts.values().map(|sum| sum.variant / sum.baseline);
    ratios.filter(|ratio| ratio.is_normal()).collect()
}

pub fn extremes(run: &Run) -> Table {
    let title = format!("Change against {}, by code layout", run.baseline().name);
    let header = ["layouts", "lowest", "median", "highest"];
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
        ])
    })
}
