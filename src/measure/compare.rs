//! Turns times and counts into the record's comparisons, and into warnings about them.

use crate::record::Interval;
use crate::record::{Comparison, Metric, Role, Run};
use crate::stats::{Pair, compare};
use crate::units;

/// Counts this close are the same: the C library's work depends a little on addresses.
const COUNT_TOLERANCE: f64 = 1e-4;

/// `blocks` are independent of each other, and each holds every variant's seconds.
pub fn add_times(run: &mut Run, metric: Metric, blocks: &[Vec<f64>]) {
    let (baseline, others) = (run.baseline().name.clone(), run.variants.len() - 1);
    for (at, variant) in run.variants.iter().enumerate().skip(1) {
        let pairs: Vec<Pair> = blocks
            .iter()
            .map(|block| Pair {
                variant: block[at],
                against: block[0],
            })
            .collect();
        let ratio = compare(&pairs, others);
        if variant.role == Role::Control && ratio.verdict().is_difference() {
            let change = units::change(ratio.value);
            run.warnings.push(format!("the control runs the baseline's own code and differs from it by {change}; distrust differences of that size"));
        }
        run.comparisons.push(Comparison {
            variant: variant.name.clone(),
            against: baseline.clone(),
            metric,
            ratio: ratio.value,
            interval: ratio.interval,
            verdict: ratio.verdict(),
            layouts_to_settle: None,
            layout_allowance: None,
            rounds_to_settle: ratio.rounds_to_settle(variant.samples.len()),
        });
    }
}

/// `spread` is by what share a build's count differs from its own repetition.
pub fn add_instructions(run: &mut Run, spread: f64) {
    let Some(against) = run.baseline().instructions else {
        return;
    };
    for variant in &run.variants[1..] {
        let Some(count) = variant.instructions else {
            continue;
        };
        let ratio = count as f64 / against as f64;
        let margin = 1.0 + (3.0 * spread).max(COUNT_TOLERANCE);
        let interval = Interval {
            low: ratio / margin,
            high: ratio * margin,
        };

        run.comparisons.push(Comparison {
            variant: variant.name.clone(),
            against: run.variants[0].name.clone(),
            metric: Metric::Instructions,
            ratio,
            interval: Some(interval),
            verdict: interval.verdict(),
            layouts_to_settle: None,
            layout_allowance: None,
            rounds_to_settle: None,
        });
    }
}

/// Warns of indexes and query results that are not what they should be.
pub fn warn_of_wrong_results(run: &mut Run) {
    let changed = run
        .changed_indexes()
        .map(|variant| format!("{} built another index than the baseline", variant.name));
    let mut warnings: Vec<String> = changed.collect();
    let mut reported = Vec::new();
    for variant in &run.variants {
        let problem = variant
            .index
            .as_ref()
            .and_then(|index| index.problems.first());
        if let Some(problem) = problem.filter(|problem| !reported.contains(problem)) {
            warnings.push(format!(
                "the index of {} is faulty at {problem}",
                variant.name
            ));
            reported.push(problem);
        }
        if let Some(wrong) = variant
            .queries
            .as_ref()
            .map(|queries| &queries.wrong)
            .filter(|wrong| !wrong.is_empty())
        {
            warnings.push(format!(
                "the index of {} and a sequential scan disagree on {} of the queries, first: {}",
                variant.name,
                wrong.len(),
                wrong[0]
            ));
        }
    }
    run.warnings.extend(warnings);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Verdict;
    use crate::record::{Schedule, Variant, WorkloadInfo};

    fn judged(control_factor: f64) -> Run {
        let mut run =
            crate::measure::new_run(WorkloadInfo::default(), Schedule::InTurn, String::new());
        let variant = |(name, role): (&str, Role)| Variant {
            name: name.into(),
            role,
            ..Variant::default()
        };
        run.variants = [
            ("baseline", Role::Baseline),
            ("control", Role::Control),
            ("patch", Role::Optimization),
        ]
        .map(variant)
        .into();
        let block = |(drift, jitter): (f64, f64)| {
            vec![drift, drift * control_factor * jitter, drift * 0.8 * jitter]
        };
        let blocks: Vec<_> = [1.0, 1.7, 0.6, 1.2, 0.9, 1.4]
            .into_iter()
            .zip([1.004, 0.996].into_iter().cycle())
            .map(block)
            .collect();
        add_times(&mut run, Metric::Cpu, &blocks);
        run
    }

    #[test]
    fn drift_that_all_variants_share_cancels() {
        let run = judged(1.0);
        assert_eq!(
            run.comparisons
                .iter()
                .map(|found| found.verdict)
                .collect::<Vec<_>>(),
            [Verdict::Same, Verdict::Faster]
        );
        assert_eq!(run.warnings, [""; 0]);
    }

    #[test]
    fn a_control_that_differs_is_a_warning() {
        assert!(judged(1.05).warnings[0].starts_with("the control runs"));
    }
}
