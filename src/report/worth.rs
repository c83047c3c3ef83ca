//! What the leading sentence says of a variant's index, beside the baseline's.

use super::answer::{Difference, difference};
use crate::record::{Comparison, Run, SAME_WITHIN, Variant};
use crate::stats::spread::{RebuildDifference, compare_rebuilds};
use crate::units::{self, three_digits};

pub const SAID_AS_FACTOR: f64 = 1.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leaning {
    Better,
    Worse,
    Neither,
}

impl Leaning {
    /// For a figure of which less is better.
    fn of_cost(ratio: f64) -> Leaning {
        if ratio > 1.0 + SAME_WITHIN {
            Leaning::Worse
        } else if ratio < 1.0 - SAME_WITHIN {
            Leaning::Better
        } else {
            Leaning::Neither
        }
    }

    fn clause(self, text: impl Into<String>) -> Option<Clause> {
        Some(Clause {
            leaning: self,
            text: text.into(),
        })
    }
}

pub struct Clause {
    pub leaning: Leaning,
    pub text: String,
}

/// The weightiest first.
pub fn clauses(run: &Run, variant: &Variant) -> Vec<Clause> {
    let baseline = run.baseline();
    let mut clauses = vec![
        correctness(baseline, variant),
        recall(baseline, variant),
        unusable(baseline, variant),
        time("searches", run.query_comparison(&variant.name)),
        time("writes", run.write_comparison(&variant.name)),
    ];
    if baseline.digest().is_some() && baseline.digest() == variant.digest() {
        clauses.push(Leaning::Neither.clause("the indexes are identical"));
    } else {
        clauses.extend([size(baseline, variant), reads(baseline, variant)]);
    }
    clauses.into_iter().flatten().collect()
}

/// A fault that both have is no trade-off, and has its warning.
fn correctness(baseline: &Variant, variant: &Variant) -> Option<Clause> {
    if baseline.fault().is_some() {
        None
    } else if !variant.index.as_ref()?.problems.is_empty() {
        Leaning::Worse.clause("its index is damaged")
    } else if !variant.queries.as_ref()?.wrong.is_empty() {
        Leaning::Worse.clause("its index gives wrong answers")
    } else {
        None
    }
}

fn recall(baseline: &Variant, variant: &Variant) -> Option<Clause> {
    let (before, after) = (baseline.queries.as_ref()?, variant.queries.as_ref()?);
    let RebuildDifference::Ratio(ratio) = variant.recall_against(baseline, 1) else {
        return None;
    };
    let (leaning, verb) = if ratio < 1.0 {
        (Leaning::Worse, "falls")
    } else {
        (Leaning::Better, "rises")
    };
    let [from, to] = [before.recall?, after.recall?].map(units::share);
    leaning.clause(format!("recall {verb} from {from} to {to}"))
}

fn unusable(baseline: &Variant, variant: &Variant) -> Option<Clause> {
    let (before, after) = (baseline.queries.as_ref()?, variant.queries.as_ref()?);
    if after.using_index() >= before.using_index() {
        return None;
    }
    let (unused, count) = (after.unused?, after.count);
    Leaning::Worse.clause(format!("{unused} of {count} searches do not use its index"))
}

/// Several times are compared in one run, so only one that is clearly beyond "same" is told.
fn time(what: &str, comparison: Option<&Comparison>) -> Option<Clause> {
    let bounds = comparison?.interval?;
    let leaning = Leaning::of_cost(bounds.low);
    if leaning == Leaning::Neither || leaning != Leaning::of_cost(bounds.high) {
        return None;
    }
    let Difference { size, range } = difference(comparison?.ratio, bounds, SAID_AS_FACTOR);
    leaning.clause(format!("{what} are {size} ({range})"))
}

fn size(baseline: &Variant, variant: &Variant) -> Option<Clause> {
    match variant.size_against(baseline, 1) {
        RebuildDifference::Unknown => None,
        RebuildDifference::WithinSpread => Leaning::Neither
            .clause("its index's size does not differ beyond the spread between rebuilds"),
        RebuildDifference::Ratio(1.0) => Leaning::Neither.clause("its index has the same size"),
        RebuildDifference::Ratio(ratio) => {
            let word = if ratio < 1.0 { "smaller" } else { "larger" };
            let percent = three_digits(100.0 * (ratio - 1.0).abs());
            Leaning::of_cost(ratio).clause(format!("its index is {percent}% {word}"))
        }
    }
}

/// The index's pages are only a part of a search's cost, so they lean neither way.
fn reads(baseline: &Variant, variant: &Variant) -> Option<Clause> {
    let (before, after) = (baseline.queries.as_ref()?, variant.queries.as_ref()?);
    // An index that fewer queries use would seem cheaper.
    let used = before.using_index();
    if used == 0 || used != after.using_index() || before.pages_read == 0 {
        return None;
    }
    // Different methods leave different shares of the work to the table.
    if baseline.statement != variant.statement {
        return None;
    }
    let difference = if variant.repeats_exactly() {
        RebuildDifference::Ratio(after.pages_read as f64 / before.pages_read as f64)
    } else {
        compare_rebuilds(&before.rebuilt_pages_read, &after.rebuilt_pages_read, 1)
    };
    match difference {
        RebuildDifference::Unknown | RebuildDifference::Ratio(1.0) => None,
        RebuildDifference::WithinSpread => {
            Leaning::Neither.clause("the pages that queries read stay within the rebuilds' spread")
        }
        RebuildDifference::Ratio(ratio) => {
            let factor = three_digits(ratio);
            Leaning::Neither.clause(format!("queries read {factor} times as many pages"))
        }
    }
}
