//! What the leading sentence says of a variant besides its build time.

use super::answer::{Difference, difference};
use crate::record::{Comparison, Direction, IndexIdentity, Quantity, Run, Test, Variant};
use crate::units::{self, three_digits};

pub const SAID_AS_FACTOR: f64 = 1.5;
/// From this factor on, "30 times as large" is easier to grasp than "2900% larger".
const SIZE_SAID_AS_FACTOR: f64 = 10.0;

pub struct Clause {
    pub direction: Direction,
    pub text: String,
}

fn worse(text: impl Into<String>) -> Option<Clause> {
    Some(Clause {
        direction: Direction::Worse,
        text: text.into(),
    })
}

/// The losses come first, and the weightiest of them leads.
pub fn clauses(run: &Run, variant: &Variant) -> Vec<Clause> {
    let baseline = run.baseline();
    let is_identical = baseline.digest().is_some() && baseline.digest() == variant.digest();
    let differs_steadily =
        variant.server.is_some() && variant.identity_with(baseline) == IndexIdentity::Different;
    let mut clauses = vec![correctness(baseline, variant), unusable(baseline, variant)];
    for quantity in Quantity::ALL {
        let comparison = run.comparisons.of(quantity, &variant.name);
        let text = match quantity {
            Quantity::BuildTime => None,
            Quantity::Recall => recall(comparison, variant, baseline),
            Quantity::IndexSize if is_identical => Some("the indexes are identical".into()),
            Quantity::PagesRead if is_identical => None,
            Quantity::IndexSize
                if differs_steadily && comparison.is_some_and(|it| it.ratio == 1.0) =>
            {
                Some("the indexes differ, though each side's rebuilds agree".into())
            }
            _ => comparison.and_then(in_words),
        };
        let direction = comparison.map_or(Direction::Neither, Comparison::direction);
        clauses.push(text.map(|text| Clause { direction, text }));
    }
    let mut clauses: Vec<Clause> = clauses.into_iter().flatten().collect();
    clauses.sort_by_key(|clause| clause.direction != Direction::Worse);
    clauses
}

/// A fault that both have is no trade-off, and has its warning.
fn correctness(baseline: &Variant, variant: &Variant) -> Option<Clause> {
    if baseline.fault().is_some() {
        None
    } else if !variant.index.as_ref()?.problems.is_empty() {
        worse("its index is damaged")
    } else if !variant.queries.as_ref()?.wrong.is_empty() {
        worse("its index gives wrong answers")
    } else {
        None
    }
}

fn unusable(baseline: &Variant, variant: &Variant) -> Option<Clause> {
    let (before, after) = (baseline.queries.as_ref()?, variant.queries.as_ref()?);
    if after.using_index() >= before.using_index() {
        return None;
    }
    let (unused, count) = (after.unused?, after.count);
    worse(format!("{unused} of {count} searches do not use its index"))
}

/// A search for nearest neighbours is judged by its recall, so that is told even if unchanged.
fn recall(
    comparison: Option<&Comparison>,
    variant: &Variant,
    baseline: &Variant,
) -> Option<String> {
    let recall = |side: &Variant| side.queries.as_ref()?.recall.map(units::share);
    let (before, after) = (recall(baseline)?, recall(variant)?);
    Some(match comparison.map(Comparison::direction) {
        Some(Direction::Worse) => format!("recall falls from {before} to {after}"),
        Some(Direction::Better) => format!("recall rises from {before} to {after}"),
        _ if before == after => format!("recall stays at {after}"),
        _ => format!("recall is {after} against {before}, which may be chance"),
    })
}

/// Several quantities are compared in one run, so of most only a clear change is told.
fn in_words(comparison: &Comparison) -> Option<String> {
    let (ratio, bounds) = (comparison.ratio, comparison.interval?);
    let definition = comparison.quantity.definition();
    let subject = definition.subject;
    let differs = comparison.verdict.is_difference();
    Some(match comparison.quantity {
        Quantity::IndexSize if differs => size_in_words(subject, ratio),
        Quantity::PagesRead if differs => {
            format!("queries read {} times as many pages", three_digits(ratio))
        }
        _ if comparison.direction() == Direction::Neither => return None,
        _ if matches!(definition.test, Test::Paired { .. }) => {
            let Difference { size, range } = difference(ratio, bounds, SAID_AS_FACTOR);
            format!("{subject} are {size} ({range})")
        }
        _ => size_in_words(subject, ratio),
    })
}

fn size_in_words(subject: &str, ratio: f64) -> String {
    if ratio >= SIZE_SAID_AS_FACTOR {
        return format!("{subject} is {} times as large", three_digits(ratio));
    }
    let word = if ratio < 1.0 { "smaller" } else { "larger" };
    format!(
        "{subject} is {}% {word}",
        three_digits(100.0 * (ratio - 1.0).abs())
    )
}
