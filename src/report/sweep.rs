//! What is said about a sweep: its best settings or its worst cell, and then all of them.

use std::collections::BTreeMap;

use super::answer;
use super::best::Choice;
use super::grid::grids;
use super::sections::{Section, Table, cell};
use crate::record::sweep::{Cell, Sweep};
use crate::record::{Comparison, Quantity, Verdict};
use crate::text::joined_lines;
use crate::units::{self, plural};

const MOST_LISTED: usize = 10;

pub fn describe(sweep: &Sweep) -> Vec<Section> {
    let mut sections = opening(sweep);
    // Without variants to compare, a grid would repeat the build times of the choices' tables.
    if has_comparisons(sweep) || Choice::of_sweep(sweep).is_empty() {
        for grid in grids(sweep) {
            sections.extend(grid.table().into_section());
        }
    }
    sections.extend(closing(sweep));
    sections
}

pub(super) fn opening(sweep: &Sweep) -> Vec<Section> {
    let choices = Choice::of_sweep(sweep);
    let has_fault = sweep.cells.iter().any(|cell| !cell.faults.is_empty());
    let leading = choices.first().filter(|_| !has_fault);
    let lead = leading.map_or_else(|| worst_cell(sweep), Choice::sentence);
    let mut sections = vec![Section::Lead(lead)];
    sections.extend(leading.and_then(Choice::sql));
    sections.extend(warnings(sweep).into_iter().map(Section::Warning));
    for (at, choice) in choices.iter().enumerate() {
        if at > 0 || leading.is_none() {
            sections.push(Section::Text(choice.sentence()));
            sections.extend(choice.sql());
        }
        sections.extend(choice.table().into_section());
    }
    if leading.is_some() && has_comparisons(sweep) {
        sections.push(Section::Text(worst_cell(sweep)));
    }
    sections.extend(tally(sweep).map(Section::Text));
    sections.extend(worse_indexes(sweep).into_section());
    sections
}

fn has_comparisons(sweep: &Sweep) -> bool {
    sweep.cells.iter().any(|cell| cell.worst().is_some())
}

pub(super) fn closing(sweep: &Sweep) -> Vec<Section> {
    let mut sections = Vec::new();
    if has_comparisons(sweep) {
        let mut all = sweep.cells.iter().flat_map(|cell| cell.comparisons.iter());
        if all.any(|it| it.quantity.is_time() && !it.verdict.is_difference()) {
            let legend = "~ marks a change that was not shown to be a difference.";
            sections.push(Section::Text(legend.into()));
        }
        sections.extend(worst_cells(sweep).into_section());
    }
    let names_worst = has_comparisons(sweep) || Choice::of_sweep(sweep).is_empty();
    if let Some(worst) = sweep.cells.first().filter(|_| names_worst) {
        sections.push(Section::Text(format!(
            "The worst cell's own run is in {}.",
            worst.run
        )));
    }
    sections.push(Section::Text(format!(
        "Measured by {}: {}",
        sweep.metadata.tool, sweep.metadata.command
    )));
    sections
}

fn worst_cell(sweep: &Sweep) -> String {
    let Some(worst) = sweep.cells.first() else {
        return "No cell was measured.".into();
    };
    let finding = match (worst.faults.first(), worst.worst()) {
        (Some(fault), _) => joined_lines(fault),
        (None, Some(comparison)) => answer::in_words(comparison),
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

fn warnings(sweep: &Sweep) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(why) = &sweep.metadata.stopped {
        warnings.push(format!("the sweep ended early: {}", joined_lines(why)));
    }
    warnings.extend(sweep.metadata.warnings.iter().map(ToString::to_string));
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
    let mut places: BTreeMap<String, Vec<&Cell>> = BTreeMap::new();
    for cell in &sweep.cells {
        let warnings = cell.warnings.iter().map(ToString::to_string);
        for warning in cell.faults.iter().cloned().chain(warnings) {
            places.entry(warning).or_default().push(cell);
        }
    }
    for (warning, cells) in places {
        let place = match cells[..] {
            [only] => sweep.name_of(&only.values),
            _ => plural(cells.len(), "cell"),
        };
        warnings.push(format!("in {place}: {}", joined_lines(&warning)));
    }
    warnings
}

fn tally(sweep: &Sweep) -> Option<String> {
    let builds: Vec<&Comparison> = sweep
        .cells
        .iter()
        .flat_map(|cell| cell.comparisons.all(Quantity::BuildTime))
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
    let mut text = format!("The verdicts on the builds: {}.", counts.join(", "));
    if sweep.cells.len() + sweep.missing.len() > 1 {
        text += " The intervals hold for all cells together.";
    }
    Some(text)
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
        let comparison = found
            .ranked()
            .into_iter()
            .find(|it| it.quantity.is_time())?;
        Some(vec![
            values_of(sweep, found),
            comparison.variant.clone(),
            comparison.quantity.name().into(),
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
                index.quantity.name().into(),
                units::change(index.ratio),
            ]);
        }
    }
    let title = format!("Losses other than in time ({} in all)", rows.len());
    let header = [&axis_names(sweep), "variant", "in", "change"];
    Table::new(title, header, rows.into_iter().take(MOST_LISTED))
}
