//! The tables of what one build did and used.

use super::tables::{by_figure, by_variant, figure_row};
use crate::record::counters::{CHOOSE_CALLS, COSTS, TID_SORT_BYTES};
use crate::record::{Run, Schedule, Variant};
use crate::report::sections::{Table, cell};
use crate::units;

/// The phases of all variants, in the order in which they first appear.
pub fn phase_names(run: &Run) -> Vec<&str> {
    let mut names = Vec::new();
    for phase in run.variants.iter().flat_map(|variant| &variant.phases) {
        if !names.contains(&phase.name.as_str()) {
            names.push(&phase.name);
        }
    }
    names
}

pub fn phases(run: &Run) -> Table {
    let mut rows = Vec::new();
    // One phase only repeats the time of the build.
    let names = Some(phase_names(run)).filter(|names| names.len() > 1);
    for name in names.unwrap_or_default() {
        rows.push(figure_row(name, run, |variant| {
            let phase = variant.phases.iter().find(|phase| phase.name == name)?;
            Some(units::seconds(run.shown_part(variant, phase.seconds)))
        }));
    }
    rows.push(figure_row("concurrent / plain", run, |variant| {
        variant.concurrent_over_plain.map(units::three_digits)
    }));
    rows.push(figure_row("TID sort memory", run, |variant| {
        Some(units::bytes(*variant.counters.get(TID_SORT_BYTES)?))
    }));
    by_figure("Phases", "phase", run, rows)
}

pub fn resources(run: &Run) -> Table {
    // Builds that shared a core have no wall time of their own.
    let is_paired = run.schedule == Schedule::Paired && run.baseline().server.is_some();
    let wall = if is_paired {
        "wall, in warm-up"
    } else {
        "wall"
    };
    let header = [
        wall,
        "CPU",
        "memory",
        "of that shared",
        "WAL",
        "temp files",
        "workers",
    ];
    let title = match run.watched {
        Some(_) => "Resources while it was watched",
        None => "Resources for one build",
    };
    by_variant(title, run, header, |variant| {
        // Without a wall time beside it, the CPU time only repeats the table of times.
        let cpu_seconds = variant.wall_seconds.and(variant.cpu_seconds);
        let of_timed_builds = |seconds| units::seconds(run.shown_part(variant, seconds));
        Some([
            if is_paired {
                cell(variant.wall_seconds, units::seconds)
            } else {
                cell(variant.wall_seconds, of_timed_builds)
            },
            cell(cpu_seconds, of_timed_builds),
            cell(variant.peak_memory_bytes, units::bytes),
            cell(
                variant.shared_memory_bytes.filter(|bytes| *bytes > 0),
                units::bytes,
            ),
            cell(variant.wal_bytes, units::bytes),
            cell(variant.temp_bytes, units::bytes),
            cell(variant.workers, |workers| workers.started.to_string()),
        ])
    })
}

/// The counters that tell the variants apart, and the choose calls that give them a scale.
pub fn counters(run: &Run) -> Table {
    let was_counted = |variant: &&Variant| !variant.counters.is_empty();
    let counted: Vec<&Variant> = run.variants.iter().filter(was_counted).collect();
    let mut header = vec!["variant".to_string()];
    let mut rows: Vec<Vec<String>> = counted.iter().map(|v| vec![v.name.clone()]).collect();
    for name in COSTS {
        // A counter that stayed at zero is not recorded.
        let count = |variant: &&Variant| variant.counters.get(*name).copied().unwrap_or(0);
        let counts: Vec<u64> = counted.iter().map(count).collect();
        let differs = counts.iter().any(|count| *count != counts[0]);
        let gives_scale = *name == CHOOSE_CALLS && counts.iter().any(|count| *count > 0);
        if differs || gives_scale {
            header.push(name.replace('_', " "));
            for (row, count) in rows.iter_mut().zip(counts) {
                row.push(units::count(count));
            }
        }
    }
    Table::new("Exact counts for one build", header, rows)
}
