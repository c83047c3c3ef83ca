//! What is said about a run: the answer, then the evidence, then the advice.

use std::collections::BTreeSet;

use super::blocks::{Block, Table, cell};
use super::{answer, functions};
use crate::record::Verdict;
use crate::record::counters::COSTS;
use crate::record::{Metric, Opened, Role, Run, Schedule, Variant};
use crate::units::{self, three_digits};

/// For the terminal.
pub fn brief(opened: &Opened) -> Vec<Block> {
    [
        opening(&opened.run),
        evidence(opened, 10),
        advice(&opened.run),
    ]
    .concat()
}

pub fn full(opened: &Opened) -> Vec<Block> {
    [
        opening(&opened.run),
        evidence(opened, 15),
        advice(&opened.run),
        details(&opened.run),
    ]
    .concat()
}

pub fn opening(run: &Run) -> Vec<Block> {
    let stopped = run
        .stopped
        .iter()
        .map(|why| format!("the run ended early, and shows what had finished: {why}"));
    let warnings = stopped
        .chain(run.warnings.iter().cloned())
        .map(Block::Warning);
    let workload = &run.workload;
    let order = workload
        .order
        .as_ref()
        .map_or(String::new(), |order| format!(", {order}"));
    let schedule = match run.schedule {
        Schedule::LockStep => "in lock step",
        Schedule::InTurn => "in turn",
        Schedule::Paired => "paired on one core",
    };
    let rounds = units::plural(run.baseline().samples.len(), "round");
    let how = format!(
        "{}: {}{order}. {rounds} {schedule}: {}.",
        workload.name,
        units::plural(workload.rows, "row"),
        run.schedule_reason
    );
    [Block::Lead(answer::sentence(run))]
        .into_iter()
        .chain(warnings)
        .chain([Block::Text(how)])
        .collect()
}

pub fn evidence(opened: &Opened, most_functions: usize) -> Vec<Block> {
    let run = &opened.run;
    let tables = [
        times(run),
        instructions(run),
        phases(run),
        indexes(run),
        resources(run),
    ];
    let subject = answer::subject(run).and_then(|variant| opened.profile(&variant.name).ok());
    let profiles = match (opened.baseline_profile(), subject) {
        (Some(before), Some(after)) => functions::changed(before, after, most_functions),
        (Some(only), None) | (None, Some(only)) => functions::hottest(only, most_functions)
            .into_iter()
            .collect(),
        (None, None) => Vec::new(),
    };
    tables
        .into_iter()
        .filter_map(Table::into_block)
        .chain(profiles)
        .collect()
}

pub fn advice(run: &Run) -> Vec<Block> {
    let diagnoses = run.diagnoses.iter().flat_map(|diagnosis| {
        let text = Block::Text(format!(
            "Diagnosis: {} {}",
            diagnosis.finding, diagnosis.advice
        ));
        [text]
            .into_iter()
            .chain(diagnosis.sql.clone().map(Block::Sql))
    });
    let notices = run.variants.iter().flat_map(|variant| {
        variant
            .notices
            .iter()
            .map(|notice| format!("{}'s server said: {notice}", variant.name))
    });
    notices
        .chain(run.notes.iter().cloned())
        .map(Block::Note)
        .chain(diagnoses)
        .collect()
}

pub fn details(run: &Run) -> Vec<Block> {
    let machine = &run.machine;
    let tables = [counters(run), shapes(run), servers(run)]
        .into_iter()
        .filter_map(Table::into_block);
    let provenance = format!(
        "Measured by {} on {} with {}, {}: {}",
        run.tool,
        machine.processor,
        units::plural(machine.cores, "core"),
        machine.kernel,
        run.command
    );
    tables
        .chain([
            Block::Sql(format!("{};", run.workload.statement)),
            Block::Text(provenance),
        ])
        .collect()
}

fn by_variant<const N: usize>(
    title: impl Into<String>,
    run: &Run,
    header: [&str; N],
    cells: impl Fn(&Variant) -> [String; N],
) -> Table {
    let row = |variant: &Variant| {
        [variant.name.clone()]
            .into_iter()
            .chain(cells(variant))
            .collect()
    };
    Table::new(
        title,
        ["variant"].into_iter().chain(header),
        run.variants.iter().map(row),
    )
}

fn times(run: &Run) -> Table {
    let metric = run
        .comparisons
        .iter()
        .map(|comparison| comparison.metric)
        .find(|metric| *metric != Metric::Instructions);
    let title = metric.map_or("Time", |metric| {
        if metric == Metric::Cpu {
            "CPU time"
        } else {
            "Wall time"
        }
    });
    by_variant(
        title,
        run,
        ["median", "change", "95% interval", "verdict"],
        |variant| {
            let comparison = run.time_comparison(&variant.name);
            let verdict = cell(comparison, |comparison| {
                let settle = cell(comparison.rounds_to_settle, |rounds| {
                    format!(" (try {rounds} runs)")
                });
                format!(
                    "{}{settle}{}",
                    comparison.verdict.name(),
                    if variant.role == Role::Probe {
                        ", probe"
                    } else {
                        ""
                    }
                )
            });
            let change = cell(comparison, |comparison| units::change(comparison.ratio));
            [
                cell(variant.seconds, units::seconds),
                change,
                cell(
                    comparison.and_then(|comparison| comparison.interval),
                    answer::interval,
                ),
                verdict,
            ]
        },
    )
}

fn instructions(run: &Run) -> Table {
    by_variant(
        "Instructions (not time: they miss cache effects)",
        run,
        ["instructions", "change", "verdict"],
        |variant| {
            let comparison = run.instruction_comparison(&variant.name);
            let word = |verdict| match verdict {
                Verdict::Faster => "fewer",
                Verdict::Slower => "more",
                other => other.name(),
            };
            [
                cell(variant.instructions, units::count),
                cell(comparison, |found| units::change(found.ratio)),
                cell(comparison, |found| word(found.verdict).into()),
            ]
        },
    )
}

/// A table with a column for each variant and a row for each named figure.
fn by_figure<'a>(
    title: &str,
    first: &str,
    run: &'a Run,
    names: impl IntoIterator<Item = &'a str>,
    figure: impl Fn(&Variant, &str) -> Option<String>,
) -> Table {
    let row = |name: &str| {
        [name.to_string()]
            .into_iter()
            .chain(
                run.variants
                    .iter()
                    .map(|variant| figure(variant, name).unwrap_or_default()),
            )
            .collect::<Vec<_>>()
    };
    let rows = names
        .into_iter()
        .map(row)
        .filter(|row| row[1..].iter().any(|cell| !cell.is_empty()));
    Table::new(
        title,
        [first]
            .into_iter()
            .chain(run.variants.iter().map(|variant| variant.name.as_str())),
        rows,
    )
}

pub fn phase_names(run: &Run) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    run.variants
        .iter()
        .flat_map(|variant| &variant.phases)
        .map(|phase| phase.name.as_str())
        .filter(|name| seen.insert(*name))
        .collect()
}

fn phases(run: &Run) -> Table {
    const RATIO: &str = "concurrent / plain";
    const MEMORY: &str = "TID sort memory";
    by_figure(
        "Phases",
        "phase",
        run,
        phase_names(run).into_iter().chain([RATIO, MEMORY]),
        |variant, name| match name {
            RATIO => variant.concurrent_over_plain.map(three_digits),
            MEMORY => variant
                .counters
                .get("tid_sort_bytes")
                .copied()
                .map(units::bytes),
            _ => variant
                .phases
                .iter()
                .find(|phase| phase.name == name)
                .map(|phase| units::seconds(phase.seconds)),
        },
    )
}

fn indexes(run: &Run) -> Table {
    let baseline = run.baseline();
    let title = cell(baseline.queries.as_ref(), |queries| {
        format!(", and its pages read by {} queries", queries.count)
    });
    let mut table = by_variant(
        format!("Index{title}"),
        run,
        ["size", "pages", "depth", "pages read", "results"],
        |variant| {
            let (index, queries) = (variant.index.as_ref(), variant.queries.as_ref());
            [
                cell(index, |index| units::bytes(index.bytes)),
                cell(index, |index| units::count(index.pages)),
                cell(index.and_then(|index| index.depth), |depth| {
                    units::count(depth.into())
                }),
                cell(queries, |queries| units::count(queries.pages_read)),
                cell(queries, |queries| {
                    if queries.wrong.is_empty() {
                        "right".into()
                    } else {
                        format!("WRONG in {}", queries.wrong.len())
                    }
                }),
            ]
        },
    );
    collapse_equal_indexes(run, &mut table);
    table
}

fn collapse_equal_indexes(run: &Run, table: &mut Table) {
    let digest = run.baseline().digest();
    if digest.is_some()
        && run.variants.len() > 1
        && run
            .variants
            .iter()
            .all(|variant| variant.digest() == digest)
        && table.rows.iter().all(|row| row[1..] == table.rows[0][1..])
    {
        table.rows.truncate(1);
        table.rows[0][0] = "every one".into();
    }
}

fn resources(run: &Run) -> Table {
    by_variant(
        "Resources for one build",
        run,
        ["wall", "CPU", "memory", "WAL", "temp files", "workers"],
        |variant| {
            [
                cell(variant.wall_seconds, units::seconds),
                cell(
                    variant.wall_seconds.and(variant.cpu_seconds),
                    units::seconds,
                ),
                cell(variant.peak_memory_bytes, units::bytes),
                cell(variant.wal_bytes, units::bytes),
                cell(variant.temp_bytes, units::bytes),
                cell(variant.workers, |workers| workers.started.to_string()),
            ]
        },
    )
}

/// Only the counters that tell the variants apart, after the choose calls that they are measured against.
fn counters(run: &Run) -> Table {
    let count = |variant: &Variant, name: &str| variant.counters.get(name).copied().unwrap_or(0);
    let is_telling = |name: &&str| {
        run.variants
            .iter()
            .any(|variant| count(variant, name) != count(run.baseline(), name))
    };
    let names: Vec<&str> = COSTS
        .iter()
        .copied()
        .filter(|name| is_telling(name) || (*name == COSTS[0] && count(run.baseline(), name) > 0))
        .collect();
    let row = |variant: &Variant| {
        [variant.name.clone()]
            .into_iter()
            .chain(names.iter().map(|name| units::count(count(variant, name))))
            .collect()
    };
    Table::new(
        "Exact counts for one build",
        ["variant".to_string()]
            .into_iter()
            .chain(names.iter().map(|name| name.replace('_', " "))),
        run.variants.iter().map(row),
    )
}

fn shapes(run: &Run) -> Table {
    let mut table = by_variant(
        "Shape of the tree",
        run,
        [
            "mean depth",
            "fan-out",
            "leaf fill",
            "inner tuples",
            "allTheSame",
        ],
        |variant| {
            let Some(shape) = variant
                .index
                .as_ref()
                .and_then(|index| index.shape.as_ref())
            else {
                return Default::default();
            };
            let fill = format!("{:.0}%", shape.leaf_fill_percent);
            [
                three_digits(shape.mean_depth),
                three_digits(shape.fan_out),
                fill,
                units::count(shape.inner_tuples),
                units::count(shape.all_the_same_tuples),
            ]
        },
    );
    collapse_equal_indexes(run, &mut table);
    table
}

fn servers(run: &Run) -> Table {
    let settings: BTreeSet<&str> = run
        .variants
        .iter()
        .flat_map(|variant| &variant.server)
        .flat_map(|server| server.settings.keys())
        .map(String::as_str)
        .collect();
    by_figure(
        "Servers",
        "fact",
        run,
        ["version", "compiler", "flags", "assertions"]
            .into_iter()
            .chain(settings),
        |variant, name| {
            let server = variant.server.as_ref()?;
            match name {
                "version" => Some(server.version.clone()),
                "compiler" => Some(server.compiler.clone()),
                "flags" => server.flags.clone(),
                "assertions" => Some(if server.assertions { "on" } else { "off" }.into()),
                _ => server.settings.get(name).cloned(),
            }
        },
    )
}
