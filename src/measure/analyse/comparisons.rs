//! Ratios, intervals and verdicts.

use std::collections::BTreeMap;
use std::iter::successors;

use super::code::{are_identical, layout_allowance};
use super::waiting::extra_waiting;
use crate::limits;
use crate::measure::outcome::{Blocking, Outcome, Plan, Timing};
use crate::record::{Comparison, Interval, Metric, SAME_WITHIN, Variant, Verdict, Work};
use crate::spec::Spec;
use crate::stats::spread::count_margin;
use crate::stats::{Lengthening, Pair, Ratio, compare, median};

/// Counts of one build that differ by more than this are worth a note.
const NOTEWORTHY_COUNT_SPREAD: f64 = 1e-3;

fn seconds_of(work: Work, timing: &Timing, metric: Metric) -> Option<f64> {
    let passes = &timing.query_passes;
    match work {
        Work::Build => Some(timing.seconds(metric)),
        Work::Queries if passes.is_empty() => None,
        // A pass is so short that one interruption can double it.
        Work::Queries => Some(median(passes.iter().copied()) * passes.len() as f64),
        Work::Writes => Some(timing.writes?.seconds),
    }
}

/// Each variant against the baseline.
pub fn of_times(spec: &Spec, outcome: &Outcome, work: Work) -> Vec<Comparison> {
    let mut pairs: Vec<[usize; 2]> = (1..spec.variants.len()).map(|at| [at, 0]).collect();
    if work == Work::Queries {
        let uses_index = |at: &usize| {
            let queries = outcome.variants[*at].facts.queries.as_ref();
            queries.is_some_and(|queries| queries.using_index() > 0)
        };
        // Two scans of the table say nothing of the indexes.
        pairs.retain(|pair| pair.iter().any(uses_index));
    }
    compare_all(spec, outcome, work, &pairs)
}

/// Each commit or patch of a series against the last one before it that was timed.
pub fn of_steps(spec: &Spec, outcome: &Outcome) -> Vec<Comparison> {
    let step = |at| {
        let mut earlier = successors(spec.predecessor(at), |at| spec.predecessor(*at));
        Some([
            at,
            earlier.find(|at| outcome.timings(*at).next().is_some())?,
        ])
    };
    let pairs: Vec<[usize; 2]> = (1..spec.variants.len()).filter_map(step).collect();
    let follows_another = |at| spec.predecessor(at).is_some_and(|before| before > 0);
    if !(1..spec.variants.len()).any(follows_another) {
        return Vec::new();
    }
    compare_all(spec, outcome, Work::Build, &pairs)
}

/// Adds to comparisons of build time whether both sides built the same index.
pub fn with_identity(mut comparisons: Vec<Comparison>, variants: &[Variant]) -> Vec<Comparison> {
    let named = |name: &str| variants.iter().find(|variant| variant.name == name);
    for comparison in &mut comparisons {
        let sides = named(&comparison.variant).zip(named(&comparison.against));
        comparison.identical =
            sides.and_then(|(variant, against)| variant.identity_with(against).is_identical());
    }
    comparisons
}

fn compare_all(
    spec: &Spec,
    outcome: &Outcome,
    work: Work,
    pairs: &[[usize; 2]],
) -> Vec<Comparison> {
    let Some(plan) = &outcome.plan else {
        return Vec::new();
    };
    let metric = match work {
        Work::Build => plan.metric,
        Work::Queries | Work::Writes => Metric::Wall,
    };
    let intervals = pairs.len() * spec.judged_together;
    let mut comparisons = Vec::new();
    for &[at, against] in pairs {
        let blocks = blocks(outcome, work, metric, [at, against]);
        if blocks.is_empty() {
            continue;
        }
        let allowance = layout_allowance(spec, outcome, [at, against], intervals);
        let ratio = compare(&blocks, intervals).with_allowance(allowance.unwrap_or(0.0));
        let extra_waiting = match work {
            Work::Build => extra_waiting(outcome, metric, [at, against]),
            Work::Queries | Work::Writes => None,
        };
        let missed = extra_waiting.filter(|_| metric == Metric::Cpu);
        let mut interval = ratio.interval().map(Interval::from);
        if let Some(missed) = missed {
            interval = interval.map(|interval| interval.extended_by(missed));
        }
        let verdict = interval.map_or(Verdict::Unclear, Interval::verdict);
        let mut needed = None;
        let can_be_settled = missed.is_none() && !are_identical(spec, outcome, [at, against]);
        if verdict == Verdict::Unclear && can_be_settled {
            needed = needed_to_settle(ratio, plan, outcome.rounds.len(), blocks.len());
        }
        let is_by_layout = matches!(plan.blocking, Blocking::Layouts(_));
        comparisons.push(Comparison {
            variant: spec.variants[at].name().into(),
            against: spec.variants[against].name().into(),
            metric,
            ratio: ratio.value,
            interval,
            verdict,
            rounds_to_settle: if is_by_layout { None } else { needed },
            layouts_to_settle: if is_by_layout { needed } else { None },
            layout_allowance: allowance,
            extra_waiting,
            identical: None,
        });
    }
    comparisons
}

/// The legs that both variants finished, by block.
fn blocks(outcome: &Outcome, work: Work, metric: Metric, sides: [usize; 2]) -> Vec<Vec<Pair>> {
    let mut blocks: BTreeMap<usize, Vec<Pair>> = BTreeMap::new();
    for leg in outcome.legs() {
        let seconds = sides.map(|at| seconds_of(work, leg.timings[at].as_ref()?, metric));
        if let [Some(variant), Some(against)] = seconds {
            let pair = Pair { variant, against };
            blocks.entry(leg.block).or_default().push(pair);
        }
    }
    blocks.into_values().collect()
}

/// Layouts where they are the blocks and more can be had, and otherwise rounds.
fn needed_to_settle(ratio: Ratio, plan: &Plan, rounds: usize, blocks: usize) -> Option<u32> {
    let (done, most_blocks) = match plan.blocking {
        Blocking::Rounds | Blocking::Layouts(_) => (blocks, usize::MAX),
        Blocking::EngineCopies(copies) => (rounds, copies),
    };
    let lengthening = Lengthening {
        done,
        limit: limits::RUNS as usize,
        most_blocks,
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

pub fn of_instructions(spec: &Spec, outcome: &Outcome) -> Vec<Comparison> {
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
        comparisons.push(Comparison {
            variant: variant.name().into(),
            against: spec.variants[0].name().into(),
            metric: Metric::Instructions,
            ratio,
            interval: Some(interval),
            verdict: interval.verdict(),
            rounds_to_settle: None,
            layouts_to_settle: None,
            layout_allowance: None,
            extra_waiting: None,
            identical: None,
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
