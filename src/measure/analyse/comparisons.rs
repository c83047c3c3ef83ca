//! Ratios, intervals and verdicts.

use std::collections::BTreeMap;
use std::iter::successors;

use super::code::{are_identical, layout_allowance};
use super::waiting::extra_waiting;
use crate::limits;
use crate::measure::outcome::{Grouping, Outcome, Plan, Timing};
use crate::measure::stopping::Estimate;
use crate::record::{
    Clock, Comparison, Comparisons, Interval, Quantity, SAME_WITHIN, Variant, Verdict,
};
use crate::spec::{Goal, Spec};
use crate::stats::spread::count_margin;
use crate::stats::{Lengthening, Pair, Ratio, compare, median};

/// Counts of one build that differ by more than this are worth a note.
const NOTEWORTHY_COUNT_SPREAD: f64 = 1e-3;

/// No run is advised whose timing would take longer.
const LONGEST_ADVISED_SECONDS: f64 = 1800.0;

/// Fewer say too little of the noise.
const FEWEST_GROUPS_FOR_ADVICE: usize = 5;

/// A comparison that the timing waits for.
pub struct Awaited {
    pub quantity: Quantity,
    pub variant: usize,
    pub estimate: Estimate,
}

/// One comparison of times, before it is given a verdict.
struct Timed {
    sides: [usize; 2],
    clock: Clock,
    groups: usize,
    estimate: Estimate,
    layout_allowance: Option<f64>,
    extra_waiting: Option<f64>,
}

/// Those against the baseline and those of a series, among the variants that have not failed.
pub fn awaited(spec: &Spec, outcome: &Outcome) -> Vec<Awaited> {
    let mut sets: Vec<_> = (spec.awaited.iter())
        .map(|quantity| (*quantity, pairs_with_baseline(spec, outcome, *quantity)))
        .collect();
    sets.push((Quantity::BuildTime, pairs_of_steps(spec, outcome)));
    let live = outcome.live_variants();
    let mut awaited = Vec::new();
    for (quantity, pairs) in sets {
        for timed in time_all(spec, outcome, quantity, &pairs) {
            // A series may well have a patch that changes no code, and a range many.
            let may_be_skipped =
                timed.sides[1] > 0 || matches!(spec.stopping.goal, Goal::Threshold(_));
            let is_known = may_be_skipped && are_identical(spec, outcome, timed.sides);
            if !is_known && timed.sides.iter().all(|at| live.contains(at)) {
                awaited.push(Awaited {
                    quantity,
                    variant: timed.sides[0],
                    estimate: timed.estimate,
                });
            }
        }
    }
    awaited
}

fn seconds_of(quantity: Quantity, timing: &Timing, clock: Clock) -> Option<f64> {
    let passes = &timing.query_passes;
    match quantity {
        Quantity::BuildTime => Some(timing.seconds(clock)),
        // A pass is so short that one interruption can double it.
        Quantity::QueryTime if !passes.is_empty() => {
            Some(median(passes.iter().copied()) * passes.len() as f64)
        }
        Quantity::WriteTime => Some(timing.writes?.seconds),
        _ => None,
    }
}

/// Each variant against the baseline, in every quantity.
pub fn against_baseline(spec: &Spec, outcome: &Outcome, variants: &[Variant]) -> Comparisons {
    let times = Quantity::times().flat_map(|quantity| of_times(spec, outcome, quantity));
    let mut all = with_identity(times.collect(), variants);
    all.extend(of_instructions(spec, outcome));
    all.extend(Comparison::all_of_rebuilds(variants, spec.judged_together));
    all.into_iter().collect()
}

fn of_times(spec: &Spec, outcome: &Outcome, quantity: Quantity) -> Vec<Comparison> {
    let pairs = pairs_with_baseline(spec, outcome, quantity);
    compare_all(spec, outcome, quantity, &pairs)
}

fn pairs_with_baseline(spec: &Spec, outcome: &Outcome, quantity: Quantity) -> Vec<[usize; 2]> {
    let mut pairs: Vec<[usize; 2]> = (1..spec.variants.len()).map(|at| [at, 0]).collect();
    if quantity == Quantity::QueryTime {
        let uses_index = |at: &usize| {
            let queries = outcome.variants[*at].facts.queries.as_ref();
            queries.is_some_and(|queries| queries.using_index() > 0)
        };
        // Two scans of the table say nothing of the indexes.
        pairs.retain(|pair| pair.iter().any(uses_index));
    }
    pairs
}

/// Each commit or patch of a series against the last one before it that was timed.
pub fn of_steps(spec: &Spec, outcome: &Outcome) -> Vec<Comparison> {
    let pairs = pairs_of_steps(spec, outcome);
    compare_all(spec, outcome, Quantity::BuildTime, &pairs)
}

fn pairs_of_steps(spec: &Spec, outcome: &Outcome) -> Vec<[usize; 2]> {
    let step = |at: usize| {
        let mut earlier = successors(spec.variants[at].predecessor, |at| {
            spec.variants[*at].predecessor
        });
        Some([
            at,
            earlier.find(|at| outcome.timings(*at).next().is_some())?,
        ])
    };
    let pairs: Vec<[usize; 2]> = (1..spec.variants.len()).filter_map(step).collect();
    let follows_another = |at: usize| {
        spec.variants[at]
            .predecessor
            .is_some_and(|before| before > 0)
    };
    if !(1..spec.variants.len()).any(follows_another) {
        return Vec::new();
    }
    pairs
}

/// Compares each of several measured builds with the baseline's. The intervals hold for all together.
pub fn add_those_of_builds(spec: &Spec, outcome: &Outcome, variants: &mut [Variant]) {
    let steps = |at: usize| outcome.timings(at).next().map_or(0, |it| it.steps.len());
    let Some(plan) = outcome.plan.as_ref().filter(|_| steps(0) > 1) else {
        return;
    };
    let intervals = steps(0) * (variants.len() - 1) * spec.judged_together;
    for at in (1..variants.len()).filter(|at| steps(*at) == steps(0)) {
        let sides = [at, 0];
        let names = sides.map(|at| spec.variants[at].name.as_str());
        let allowance = layout_allowance(spec, outcome, sides, intervals);
        let measured = variants[at].builds.iter_mut().filter(|it| it.is_measured);
        for (step, build) in measured.enumerate() {
            let seconds = |timing: &Timing| Some(timing.steps.get(step)?.seconds(plan.clock));
            let groups = groups(outcome, sides, seconds);
            let mut ratio = compare(&groups, intervals).with_allowance(allowance.unwrap_or(0.0));
            // The sum decides when the timing ends, and each build is a part of it.
            if plan.looks.are_several() {
                ratio = ratio.with_looks(plan.looks);
            }
            let interval = ratio.interval().map(Interval::from);
            build.comparison = Some(Comparison {
                clock: Some(plan.clock),
                layout_allowance: allowance,
                ..Comparison::new(Quantity::BuildTime, names, ratio.value, interval)
            });
        }
    }
}

/// Adds to comparisons of build time whether both sides built the same index.
pub fn with_identity(mut comparisons: Vec<Comparison>, variants: &[Variant]) -> Vec<Comparison> {
    let named = |name: &str| variants.iter().find(|variant| variant.name == name);
    let of_builds = comparisons
        .iter_mut()
        .filter(|it| it.quantity == Quantity::BuildTime);
    for comparison in of_builds {
        let sides = named(&comparison.variant).zip(named(&comparison.against));
        comparison.identical =
            sides.and_then(|(variant, against)| variant.identity_with(against).is_identical());
    }
    comparisons
}

fn time_all(
    spec: &Spec,
    outcome: &Outcome,
    quantity: Quantity,
    pairs: &[[usize; 2]],
) -> Vec<Timed> {
    let Some(plan) = &outcome.plan else {
        return Vec::new();
    };
    let clock = match quantity {
        Quantity::BuildTime => plan.clock,
        _ => Clock::Wall,
    };
    let intervals = pairs.len() * spec.judged_together;
    let mut all = Vec::new();
    for &sides in pairs {
        let groups = groups(outcome, sides, |it| seconds_of(quantity, it, clock));
        if groups.is_empty() {
            continue;
        }
        let layout_allowance = layout_allowance(spec, outcome, sides, intervals);
        let mut ratio = compare(&groups, intervals).with_allowance(layout_allowance.unwrap_or(0.0));
        // A time that has no say in when the run stops needs no allowing for that.
        if spec.awaited.contains(&quantity) && plan.looks.are_several() {
            ratio = if stops_by_width(spec, outcome) {
                ratio.with_stop_by_width()
            } else {
                ratio.with_looks(plan.looks)
            };
        }
        let extra_waiting = match quantity {
            Quantity::BuildTime => extra_waiting(outcome, clock, sides),
            _ => None,
        };
        all.push(Timed {
            sides,
            clock,
            groups: groups.len(),
            estimate: Estimate {
                ratio,
                missed_waiting: extra_waiting.filter(|_| clock == Clock::Cpu),
            },
            layout_allowance,
            extra_waiting,
        });
    }
    all
}

/// Whether the ratio itself has no say in when the timing ends. It has for a user who sees it and
/// presses Ctrl-C.
fn stops_by_width(spec: &Spec, outcome: &Outcome) -> bool {
    let is_cut_short = outcome.stopped.is_some() && !outcome.is_timed;
    matches!(spec.stopping.goal, Goal::Precision(_)) && spec.loss_limits.is_empty() && !is_cut_short
}

fn compare_all(
    spec: &Spec,
    outcome: &Outcome,
    quantity: Quantity,
    pairs: &[[usize; 2]],
) -> Vec<Comparison> {
    let Some(plan) = &outcome.plan else {
        return Vec::new();
    };
    let judged = |timed: Timed| {
        let Timed {
            sides, estimate, ..
        } = timed;
        let names = sides.map(|at| spec.variants[at].name.as_str());
        let comparison =
            Comparison::new(quantity, names, estimate.ratio.value, estimate.interval());
        let mut needed = None;
        let can_be_settled =
            estimate.missed_waiting.is_none() && !are_identical(spec, outcome, sides);
        if comparison.verdict == Verdict::Unclear && can_be_settled {
            needed = needed_to_settle(estimate.ratio, plan, outcome.rounds.len(), timed.groups);
        }
        let is_by_layout = matches!(plan.grouping, Grouping::Layouts(_));
        Comparison {
            clock: Some(timed.clock),
            rounds_to_settle: if is_by_layout { None } else { needed },
            layouts_to_settle: if is_by_layout { needed } else { None },
            layout_allowance: timed.layout_allowance,
            extra_waiting: timed.extra_waiting,
            ..comparison
        }
    };
    let all = time_all(spec, outcome, quantity, pairs);
    all.into_iter().map(judged).collect()
}

/// The legs that both variants finished, by group.
fn groups(
    outcome: &Outcome,
    sides: [usize; 2],
    seconds: impl Fn(&Timing) -> Option<f64>,
) -> Vec<Vec<Pair>> {
    let mut groups: BTreeMap<usize, Vec<Pair>> = BTreeMap::new();
    for leg in outcome.legs() {
        let seconds = sides.map(|at| seconds(leg.timings[at].as_ref()?));
        if let [Some(variant), Some(against)] = seconds {
            let pair = Pair { variant, against };
            groups.entry(leg.group).or_default().push(pair);
        }
    }
    groups.into_values().collect()
}

/// Layouts where they are the groups and more can be had, and otherwise rounds.
fn needed_to_settle(ratio: Ratio, plan: &Plan, rounds: usize, groups: usize) -> Option<u32> {
    if groups < FEWEST_GROUPS_FOR_ADVICE {
        return None;
    }
    let (done, most_groups) = match plan.grouping {
        Grouping::Rounds | Grouping::Layouts(_) => (groups, usize::MAX),
        Grouping::EngineCopies(copies) => (rounds, copies),
    };
    let affordable = (LONGEST_ADVISED_SECONDS / plan.round_seconds) as usize;
    let lengthening = Lengthening {
        done,
        limit: affordable.min(limits::RUNS as usize),
        most_groups,
    };
    ratio
        .needed_to_settle(SAME_WITHIN, lengthening)
        .map(|needed| needed as u32)
}

fn count_spread(outcome: &Outcome) -> f64 {
    let counts = outcome
        .variants
        .iter()
        .filter_map(|variant| variant.instructions);
    counts
        .map(|instructions| instructions.spread)
        .fold(0.0, f64::max)
}

fn of_instructions(spec: &Spec, outcome: &Outcome) -> Vec<Comparison> {
    let Some(baseline) = outcome.variants[0].instructions else {
        return Vec::new();
    };
    let margin = count_margin(count_spread(outcome));
    let mut comparisons = Vec::new();
    for (variant, measured) in spec.variants.iter().zip(&outcome.variants).skip(1) {
        let Some(instructions) = measured.instructions else {
            continue;
        };
        let ratio = instructions.count as f64 / baseline.count as f64;
        let interval = Interval {
            low: ratio / margin,
            high: ratio * margin,
        };
        let names = [variant, &spec.variants[0]].map(|side| side.name.as_str());
        comparisons.push(Comparison {
            clock: Some(Clock::Instructions),
            ..Comparison::new(Quantity::Instructions, names, ratio, Some(interval))
        });
    }
    comparisons
}

pub fn note_on_counts(outcome: &Outcome) -> Option<String> {
    let spread = count_spread(outcome);
    if spread <= NOTEWORTHY_COUNT_SPREAD {
        return None;
    }
    Some(format!(
        "two counts of one build differ by {:.2}%; the instruction intervals allow for that",
        100.0 * spread
    ))
}
