//! The tables of times and instruction counts.

use super::tables::by_variant;
use crate::record::{Clock, Comparison, Quantity, Role, Run, Variant, Verdict};
use crate::report::answer;
use crate::report::sections::{Table, cell};
use crate::units;

pub fn times(run: &Run) -> Table {
    let first = run.comparisons.all(Quantity::BuildTime).next();
    let title = match first.and_then(|comparison| comparison.clock) {
        Some(Clock::Cpu) => "CPU time",
        Some(_) => "Wall time",
        None => "Time",
    };
    let header = ["time", "change", "95% interval", "verdict"];
    by_variant(title, run, header, |variant| {
        let comparison = run.time_comparison(&variant.name);
        Some([
            time(run, variant, Quantity::BuildTime),
            change(comparison),
            interval(comparison),
            verdict(variant, comparison),
        ])
    })
}

pub fn queries(run: &Run) -> Table {
    let mut title = "Query time".to_string();
    let queries = run.variants.iter().find_map(|found| found.queries.as_ref());
    if let Some(queries) = queries.filter(|queries| queries.count > 1) {
        title += &format!(", for all {} together", queries.count);
    }
    let header = ["time", "change", "95% interval", "verdict", "recall"];
    by_variant(title, run, header, |variant| {
        let queries = variant.queries.as_ref()?;
        let comparison = run.comparisons.of(Quantity::QueryTime, &variant.name);
        Some([
            time(run, variant, Quantity::QueryTime),
            change(comparison),
            interval(comparison),
            verdict(variant, comparison),
            cell(queries.recall, units::share),
        ])
    })
}

pub fn writes(run: &Run) -> Table {
    let mut rows = Vec::new();
    for variant in &run.variants {
        let Some(writes) = &variant.writes else {
            continue;
        };
        let comparison = run.comparisons.of(Quantity::WriteTime, &variant.name);
        rows.push(vec![
            variant.name.clone(),
            time(run, variant, Quantity::WriteTime),
            change(comparison),
            interval(comparison),
            verdict(variant, comparison),
            cell(writes.wal_bytes, units::bytes),
            units::bytes(writes.growth_bytes),
        ]);
    }
    if let Some(writes) = &run.baseline().writes
        && let Some(seconds) = writes.seconds_without_index
    {
        let nothing = String::new;
        rows.push(vec![
            "(no index)".into(),
            units::seconds(seconds),
            nothing(),
            nothing(),
            nothing(),
            cell(writes.wal_bytes_without_index, units::bytes),
            nothing(),
        ]);
    }
    let header = [
        "variant",
        "time",
        "change",
        "95% interval",
        "verdict",
        "WAL",
        "index growth",
    ];
    Table::new("Writes", header, rows)
}

/// For a series of commits or patches: what each adds to the one before it.
pub fn steps(run: &Run) -> Table {
    let title = format!(
        "Each commit's total against {}, and its own step",
        run.baseline().name
    );
    let header = ["total", "step", "95% interval", "verdict", "subject"];
    by_variant(title, run, header, |variant| {
        if run.steps.is_empty() || variant.name == run.baseline().name {
            return None;
        }
        let in_all = run.time_comparison(&variant.name);
        let step = step_of(run, variant);
        let mut verdict = match variant.error {
            Some(_) => "failed".into(),
            None => cell(step, |step| step.verdict.name().into()),
        };
        if let Some(step) = step.filter(|step| !run.are_neighbours(step)) {
            verdict += &format!(", since {}", step.against);
        }
        Some([
            change(in_all),
            change(step),
            interval(step),
            verdict,
            subject(variant),
        ])
    })
}

/// The first commit's step is its comparison with the baseline.
pub fn step_of<'a>(run: &'a Run, variant: &Variant) -> Option<&'a Comparison> {
    let step = run.steps.iter().find(|step| step.variant == variant.name);
    let in_all = run.time_comparison(&variant.name);
    step.or(in_all.filter(|found| run.are_neighbours(found)))
}

fn subject(variant: &Variant) -> String {
    let Some(source) = &variant.source else {
        return String::new();
    };
    let patch = source.patches.last().map(|patch| patch.file.as_str());
    let parts: Vec<&str> = source.subject.as_deref().into_iter().chain(patch).collect();
    parts.join(" + ")
}

fn time(run: &Run, variant: &Variant, quantity: Quantity) -> String {
    cell(run.shown_seconds(variant, quantity), units::seconds)
}

fn change(comparison: Option<&Comparison>) -> String {
    cell(comparison, |found| units::change(found.ratio))
}

fn interval(comparison: Option<&Comparison>) -> String {
    let interval = comparison.and_then(|found| found.interval);
    cell(interval, answer::interval)
}

fn verdict(variant: &Variant, comparison: Option<&Comparison>) -> String {
    let mut parts = Vec::new();
    if let Some(comparison) = comparison {
        let name = comparison.verdict.name();
        parts.push(match answer::to_settle(comparison) {
            Some(more) => format!("{name} (try {})", more.in_table),
            None => name.to_string(),
        });
        if variant.role == Role::Probe {
            parts.push("probe".into());
        }
    }
    if variant.error.is_some() {
        parts.push("failed".into());
    }
    parts.join(", ")
}

pub fn instructions(run: &Run) -> Table {
    let title = "Instructions (not time: they miss cache effects)";
    let header = ["instructions", "change", "verdict"];
    let word = |comparison: &Comparison| match comparison.verdict {
        Verdict::Faster => "fewer",
        Verdict::Slower => "more",
        other => other.name(),
    };
    by_variant(title, run, header, |variant| {
        let comparison = run.comparisons.of(Quantity::Instructions, &variant.name);
        Some([
            cell(variant.instructions, units::count),
            change(comparison),
            cell(comparison, |found| word(found).into()),
        ])
    })
}

/// The changes that rebuilds show, in whatever is neither a time nor instructions.
pub fn other_changes(run: &Run) -> Table {
    let is_listed = |found: &&Comparison| found.clock.is_none() && found.verdict.is_difference();
    let row = |found: &Comparison| {
        let bounds = found.interval.filter(|bounds| bounds.low < bounds.high);
        vec![
            found.variant.clone(),
            found.quantity.name().into(),
            units::change(found.ratio),
            cell(bounds, answer::interval),
        ]
    };
    let header = ["variant", "in", "change", "99% interval"];
    Table::new(
        "Other changes",
        header,
        run.comparisons.iter().filter(is_listed).map(row),
    )
}
