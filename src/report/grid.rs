//! A sweep's cells, laid out with its last axis across and the others down.

use std::iter::once;

use super::sections::{Table, cell};
use crate::record::sweep::{Cell, CellValues, Sweep, all_cells, cell_name};
use crate::record::{Comparison, Quantity};
use crate::units;

/// The text of a square whose variant failed before it was timed.
pub const NO_RESULT: &str = "failed";

pub struct Grid<'a> {
    pub title: String,
    /// The first is that of the rows' names.
    pub header: Vec<String>,
    pub rows: Vec<GridRow<'a>>,
    pub heat: Heat,
}

/// What the ratio that colours a square compares its time with.
#[derive(Clone, Copy)]
pub enum Heat {
    AgainstBaseline,
    AgainstFastestCell,
}

pub struct GridRow<'a> {
    pub name: String,
    pub squares: Vec<Square<'a>>,
}

pub struct Square<'a> {
    pub text: String,
    /// The ratio to colour it by. `None` where no difference was shown.
    pub heat: Option<f64>,
    pub cell: Option<&'a Cell>,
    /// What failed in the cell, or why it could not be measured.
    pub faults: &'a [String],
}

/// One for each variant and each kind of time, or one of seconds if nothing was compared.
pub fn grids(sweep: &Sweep) -> Vec<Grid<'_>> {
    let mut grids = Vec::new();
    for quantity in Quantity::times() {
        let mut shown: Vec<&str> = Vec::new();
        for first in sweep
            .cells
            .iter()
            .flat_map(|cell| cell.comparisons.all(quantity))
        {
            let Comparison {
                variant, against, ..
            } = first;
            if !shown.contains(&variant.as_str()) {
                shown.push(variant);
                let title = format!("Change in {}: {variant} against {against}", quantity.name());
                grids.push(lay_out(sweep, title, Heat::AgainstBaseline, |cell| {
                    change(cell, quantity, variant)
                }));
            }
        }
    }
    if grids.is_empty() && !sweep.cells.is_empty() {
        let fastest = sweep
            .cells
            .iter()
            .flat_map(|cell| cell.seconds)
            .fold(f64::MAX, f64::min);
        grids.push(lay_out(
            sweep,
            "Median build time".into(),
            Heat::AgainstFastestCell,
            |found| Square {
                text: cell(found.seconds, units::seconds),
                heat: found.seconds.map(|seconds| seconds / fastest),
                cell: Some(found),
                faults: &found.faults,
            },
        ));
    }
    grids
}

fn change<'a>(cell: &'a Cell, quantity: Quantity, variant: &str) -> Square<'a> {
    let comparison = cell.comparisons.of(quantity, variant);
    let difference = comparison.filter(|found| found.verdict.is_difference());
    let text = match (difference, comparison) {
        (Some(found), _) => units::change(found.ratio),
        (None, Some(found)) => format!("~ {}", units::change(found.ratio)),
        (None, None) if cell.faults.is_empty() => String::new(),
        (None, None) => NO_RESULT.into(),
    };
    Square {
        text,
        heat: difference.map(|found| found.ratio),
        cell: Some(cell),
        faults: &cell.faults,
    }
}

fn lay_out<'a>(
    sweep: &'a Sweep,
    title: String,
    heat: Heat,
    square: impl Fn(&'a Cell) -> Square<'a>,
) -> Grid<'a> {
    // A single axis goes down, since a page has more room that way.
    let (down, across) = sweep.axes.split_at((sweep.axes.len() - 1).max(1));
    let columns = all_cells(across);
    let square_at = |row: &CellValues, column: &CellValues| {
        let values: CellValues = row.clone().into_iter().chain(column.clone()).collect();
        match sweep.cells.iter().find(|cell| cell.values == values) {
            Some(cell) => square(cell),
            None => Square {
                text: "missing".into(),
                heat: None,
                cell: None,
                faults: sweep
                    .missing
                    .iter()
                    .find(|missing| missing.values == values)
                    .map_or(&[], |missing| missing.why.as_slice()),
            },
        }
    };
    let row = |values: &CellValues| GridRow {
        name: cell_name(down, values),
        squares: columns
            .iter()
            .map(|column| square_at(values, column))
            .collect(),
    };
    let header = match across {
        [axis] => once(format!("{} =", axis.name))
            .chain(axis.values.clone())
            .collect(),
        _ => vec!["cell".into(), "result".into()],
    };
    Grid {
        title,
        header,
        heat,
        rows: all_cells(down).iter().map(row).collect(),
    }
}

impl Grid<'_> {
    pub fn table(&self) -> Table {
        let row = |row: &GridRow| {
            let texts = row.squares.iter().map(|square| square.text.clone());
            once(row.name.clone()).chain(texts).collect()
        };
        Table::new(&self.title, &self.header, self.rows.iter().map(row))
    }
}
