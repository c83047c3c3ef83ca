//! Whether two server variants ran the same code, and whether the luck of its layout was measured.

use std::collections::BTreeSet;

use crate::measure::outcome::{Grouping, LayoutSupply, Outcome};
use crate::spec::Spec;
use crate::stats::widening;

/// A patch's effect has a standard deviation of about 5.6 points between link orders, so one
/// layout of each side lies within this share of the true effect 95 times in 100.
pub const LAYOUT_ALLOWANCE: f64 = 0.11;

/// Whether each group that a variant was timed in had a layout of its own. Orders that we draw at
/// random are a fair sample even if some repeat, as they do in a library of a few functions.
pub fn layouts_varied(outcome: &Outcome, at: usize) -> bool {
    let grouping = outcome.plan.as_ref().map(|plan| plan.grouping);
    let timed = outcome.legs().filter(|leg| leg.timings[at].is_some());
    let groups: BTreeSet<usize> = timed.map(|leg| leg.group).collect();
    let variant = &outcome.variants[at];
    let needed = match variant.warmup.as_ref().map(|warmup| warmup.layouts) {
        Some(LayoutSupply::Unlimited) => groups.len().min(2),
        _ => groups.len(),
    };
    matches!(grouping, Some(Grouping::Layouts(_))) && variant.facts.code.layouts >= needed
}

/// For one of `intervals` that must all hold together. `None` where the comparison owes nothing to
/// layout, or has measured what it owes.
pub fn layout_allowance(
    spec: &Spec,
    outcome: &Outcome,
    [a, b]: [usize; 2],
    intervals: usize,
) -> Option<f64> {
    let is_same_source = spec.variants[a].source? == spec.variants[b].source?;
    let [first, second] = [a, b].map(|at| outcome.variants[at].facts.code);
    // Two indexes on one server may load different modules, and are still the same code.
    let is_same_binary = is_same_source
        || (first.binary.is_some()
            && first.binary == second.binary
            && first.layouts <= 1
            && second.layouts <= 1);
    if is_same_binary || (layouts_varied(outcome, a) && layouts_varied(outcome, b)) {
        return None;
    }
    // Each comparison has its own luck of layout, just as it has its own noise.
    let widened = (LAYOUT_ALLOWANCE.ln_1p() * widening(intervals)).exp_m1();
    Some((1e3 * widened).round() / 1e3)
}

/// Whether nothing but their names tells two variants apart.
pub fn are_identical(spec: &Spec, outcome: &Outcome, [a, b]: [usize; 2]) -> bool {
    let are_set_up_alike = spec.variants[a].set_up == spec.variants[b].set_up;
    let code = |at: usize| outcome.variants[at].facts.code.code;
    let are_own_servers = [a, b].iter().all(|at| {
        let warmup = outcome.variants[*at].warmup.as_ref();
        warmup.is_some_and(|warmup| warmup.is_own_server)
    });
    are_own_servers && code(a).is_some() && code(a) == code(b) && are_set_up_alike
}
