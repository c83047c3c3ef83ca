//! What is said about a sweep: its worst cell, and then all of them.

use std::collections::BTreeMap;

use super::answer::{self, Difference, difference};
use super::blocks::{Block, Table, cell};
use super::grid::grids;
use super::worth::SAID_AS_FACTOR;
use crate::record::sweep::{Cell, Sweep, WorseIndex};
use crate::record::{Comparison, Verdict, Work};
use crate::text::joined_lines;
use crate::units::{self, plural};

const MOST_LISTED: usize = 10;

pub fn describe(sweep: &Sweep) -> Vec<Block> {
    let mut blocks = opening(sweep);
    for grid in grids(sweep) {
        blocks.extend(grid.table().into_block());
    }
    blocks.extend(closing(sweep));
    blocks
}

pub(super) fn opening(sweep: &Sweep) -> Vec<Block> {
    let mut blocks = vec![Block::Lead(lead(sweep))];
    blocks.extend(warnings(sweep).into_iter().map(Block::Warning));
    blocks.extend(tally(sweep).map(Block::Text));
    blocks
}

pub(super) fn closing(sweep: &Sweep) -> Vec<Block> {
    let mut blocks = Vec::new();
    if sweep.cells.iter().any(|cell| cell.worst().is_some()) {
        let legend = "~ marks a change that was not shown to be a difference.";
        blocks.push(Block::Text(legend.into()));
        blocks.extend(worst_cells(sweep).into_block());
        blocks.extend(worse_indexes(sweep).into_block());
    }
    if let Some(worst) = sweep.cells.first() {
        blocks.push(Block::Text(format!(
            "The worst cell's own run is in {}.",
            worst.run
        )));
    }
    blocks.push(Block::Text(format!(
        "Measured by {}: {}",
        sweep.tool, sweep.command
    )));
    blocks
}

fn lead(sweep: &Sweep) -> String {
    let Some(worst) = sweep.cells.first() else {
        return "No cell was measured.".into();
    };
    let finding = match (worst.faults.first(), worst.worst()) {
        (Some(fault), _) => joined_lines(fault),
        (None, _) if let Some(index) = worst.worst_index() => index_in_words(index),
        (None, Some((work, comparison))) => change_in_words(work, comparison),
        (None, None) => format!("the build takes {}", cell(worst.seconds, units::seconds)),
    };
    let among = if sweep.missing.is_empty() {
        "The worst cell".into()
    } else {
        format!(
            "Of {} measured, the worst",
            plural(sweep.cells.len(), "cell")
        )
    };
    format!("{among} is {}: {finding}.", sweep.name_of(&worst.values))
}

fn index_in_words(index: &WorseIndex) -> String {
    format!(
        "{} changes the index's {} by {}",
        index.variant,
        index.metric.name(),
        units::change(index.ratio)
    )
}

fn change_in_words(work: Work, comparison: &Comparison) -> String {
    let Comparison {
        variant,
        against,
        ratio,
        ..
    } = comparison;
    let verb = match work {
        Work::Build => "builds",
        Work::Queries => "searches",
        Work::Writes => "writes",
    };
    let change = units::change(*ratio);
    let Some(bounds) = comparison.interval else {
        return format!(
            "{variant} differs from {against} by {change}, with too little work for an interval"
        );
    };
    let interval = answer::interval(bounds);
    match comparison.verdict {
        Verdict::Faster | Verdict::Slower => {
            let Difference { size, range } = difference(*ratio, bounds, SAID_AS_FACTOR);
            format!("{variant} {verb} {size} than {against} (95% interval {range})")
        }
        Verdict::Same => {
            format!("{variant} takes the same time as {against} (95% interval {interval})")
        }
        Verdict::Unclear => format!(
            "it is unclear whether {variant} differs from {against} ({change}, 95% interval {interval})"
        ),
    }
}

fn warnings(sweep: &Sweep) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(why) = &sweep.stopped {
        warnings.push(format!("the sweep ended early: {}", joined_lines(why)));
    }
    let mut not_tried = Vec::new();
    for missing in &sweep.missing {
        let name = sweep.name_of(&missing.values);
        match &missing.why {
            Some(why) => warnings.push(format!(
                "{name} could not be measured: {}",
                joined_lines(why)
            )),
            None => not_tried.push(name),
        }
    }
    if !not_tried.is_empty() {
        warnings.push(format!("these cells are missing: {}", not_tried.join("; ")));
    }
    let mut places: BTreeMap<&String, Vec<&Cell>> = BTreeMap::new();
    for cell in &sweep.cells {
        for warning in cell.faults.iter().chain(&cell.warnings) {
            places.entry(warning).or_default().push(cell);
        }
    }
    for (warning, cells) in places {
        let place = match cells[..] {
            [only] => sweep.name_of(&only.values),
            _ => plural(cells.len(), "cell"),
        };
        warnings.push(format!("in {place}: {}", joined_lines(warning)));
    }
    warnings
}

fn tally(sweep: &Sweep) -> Option<String> {
    let builds: Vec<&Comparison> = sweep
        .cells
        .iter()
        .flat_map(|cell| cell.times(Work::Build))
        .collect();
    let mut counts = Vec::new();
    for verdict in [
        Verdict::Slower,
        Verdict::Faster,
        Verdict::Same,
        Verdict::Unclear,
    ] {
        match builds
            .iter()
            .filter(|found| found.verdict == verdict)
            .count()
        {
            0 => {}
            count => counts.push(format!("{count} {}", verdict.name())),
        }
    }
    if counts.is_empty() {
        return None;
    }
    Some(format!(
        "The verdicts on the builds: {}. The intervals hold for all {} together.",
        counts.join(", "),
        plural(sweep.cells.len() + sweep.missing.len(), "cell")
    ))
}

/// A table has the names once, in its heading, so that it fits in a mail.
fn axis_names(sweep: &Sweep) -> String {
    let names: Vec<&str> = sweep.axes.iter().map(|axis| axis.name.as_str()).collect();
    names.join(", ")
}

fn values_of(sweep: &Sweep, cell: &Cell) -> String {
    let values = sweep
        .axes
        .iter()
        .filter_map(|axis| cell.values.get(&axis.name));
    values.cloned().collect::<Vec<_>>().join(", ")
}

fn worst_cells(sweep: &Sweep) -> Table {
    let row = |found: &Cell| {
        let (work, comparison) = found.worst()?;
        Some(vec![
            values_of(sweep, found),
            comparison.variant.clone(),
            work.time_name().into(),
            units::change(comparison.ratio),
            cell(comparison.interval, answer::interval),
        ])
    };
    let header = [
        &axis_names(sweep),
        "variant",
        "in",
        "change",
        "95% interval",
    ];
    Table::new(
        "The times of the worst cells",
        header,
        sweep.cells.iter().filter_map(row).take(MOST_LISTED),
    )
}

fn worse_indexes(sweep: &Sweep) -> Table {
    let mut rows = Vec::new();
    for found in &sweep.cells {
        for index in &found.worse_indexes {
            rows.push(vec![
                values_of(sweep, found),
                index.variant.clone(),
                index.metric.name().into(),
                units::change(index.ratio),
            ]);
        }
    }
    let title = format!("Larger indexes and lower recall ({} in all)", rows.len());
    let header = [&axis_names(sweep), "variant", "in", "change"];
    Table::new(title, header, rows.into_iter().take(MOST_LISTED))
}
