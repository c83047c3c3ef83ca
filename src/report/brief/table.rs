//! The one table of a brief report: a row for each variant, and a column for what differs.

use super::fit::Part;
use super::numbers::{PatchNumbers, subject};
use crate::record::{Clock, Comparison, Direction, Quantity, Role, Run, Variant};
use crate::report::answer;
use crate::report::sections::{Section, Table, cell};
use crate::report::summary::step_of;
use crate::units;

const VERDICT: &str = "verdict";
const SUBJECT: &str = "subject";
/// The columns besides the build's time, with their headings.
const OTHERS: [(Quantity, &str); 6] = [
    (Quantity::Instructions, "instructions"),
    (Quantity::Recall, "recall"),
    (Quantity::QueryTime, "searches"),
    (Quantity::WriteTime, "writes"),
    (Quantity::IndexSize, "size"),
    (Quantity::PeakMemory, "memory"),
];

/// The shorter form cuts long subjects off, and the longer one wraps them.
pub fn times(run: &Run, numbers: &PatchNumbers, width: usize) -> Part {
    if run.variants.len() == 1 {
        return Part::default();
    }
    let is_series = !run.steps.is_empty();
    let others: Vec<_> = OTHERS.iter().filter(|it| is_shown(run, it.0)).collect();
    let subjects = subjects(run);
    let has_subjects = subjects.iter().any(|subject| !subject.is_empty());
    let row = |(variant, subject): (&Variant, String)| {
        let comparison = if is_series {
            step_of(run, variant)
        } else {
            run.time_comparison(&variant.name)
        };
        let mut row = vec![
            numbers.shown(&variant.name).to_string(),
            figure(run, variant, Quantity::BuildTime),
            cell(comparison, |it| units::change(it.ratio)),
            cell(comparison.and_then(|it| it.interval), answer::interval),
            numbers.in_text(&verdict(run, variant, comparison, has_subjects)),
        ];
        row.extend(others.iter().map(|it| figure(run, variant, it.0)));
        row.push(subject);
        row
    };
    let change = if is_series { "step" } else { "change" };
    let mut header = vec!["", clock(run), change, "95% interval", VERDICT];
    header.extend(others.iter().map(|it| it.1));
    header.push(SUBJECT);
    let mut table = Table::untitled(header, run.variants.iter().zip(subjects).map(row));
    if !has_subjects {
        table = table.narrowed(width, &["memory", VERDICT]);
    }
    let cut = Table {
        ends_in_code: has_subjects,
        ..table.clone()
    };
    Part::in_forms([cut, table].map(|table| vec![Section::Table(table)]))
}

fn clock(run: &Run) -> &'static str {
    let first = run.comparisons.all(Quantity::BuildTime).next();
    match first.and_then(|comparison| comparison.clock) {
        Some(clock @ (Clock::Cpu | Clock::Wall)) => answer::clock_name(clock),
        _ => "time",
    }
}

/// Instructions were asked for, and recall is what a search for nearest neighbours is judged by.
fn is_shown(run: &Run, quantity: Quantity) -> bool {
    let mut comparisons = run.comparisons.all(quantity);
    match quantity {
        Quantity::Instructions | Quantity::Recall => true,
        _ => comparisons.any(|it| it.direction() != Direction::Neither),
    }
}

fn figure(run: &Run, variant: &Variant, quantity: Quantity) -> String {
    if quantity == Quantity::Instructions {
        let comparison = run.comparisons.of(quantity, &variant.name);
        return cell(comparison, |it| units::change(it.ratio));
    }
    cell(run.shown_value(variant, quantity), |it| {
        quantity.in_units(it)
    })
}

/// Empty for the baseline's own commit, and where the name says it already.
fn subjects(run: &Run) -> Vec<String> {
    let base = subject(run.baseline());
    let own = |variant: &Variant| {
        let subject =
            subject(variant).filter(|it| Some(it) != base.as_ref() && *it != variant.name);
        subject.unwrap_or_default()
    };
    run.variants.iter().map(own).collect()
}

/// Beside subjects there is little room, so a sign stands for "faster" or "slower".
fn verdict(
    run: &Run,
    variant: &Variant,
    comparison: Option<&Comparison>,
    has_subjects: bool,
) -> String {
    if variant.error.is_some() {
        return "failed".into();
    }
    let Some(comparison) = comparison else {
        return String::new();
    };
    let name = comparison.verdict.name();
    if !run.steps.is_empty() && !run.are_neighbours(comparison) {
        format!("{name}, since {}", comparison.against)
    } else if variant.role == Role::Probe {
        format!("{name}, probe")
    } else if has_subjects && comparison.verdict.is_difference() {
        String::new()
    } else {
        name.into()
    }
}
