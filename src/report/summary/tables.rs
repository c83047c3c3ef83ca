//! The two shapes of a table about a run's variants. Rows without a figure are left out.

use std::iter::once;

use crate::record::{Run, Variant};
use crate::report::sections::Table;

/// A row for each variant.
pub fn by_variant<const N: usize>(
    title: impl Into<String>,
    run: &Run,
    header: [&str; N],
    cells: impl Fn(&Variant) -> Option<[String; N]>,
) -> Table {
    let row = |variant: &Variant| Some(once(variant.name.clone()).chain(cells(variant)?).collect());
    let rows = run.variants.iter().filter_map(row);
    let rows = rows.filter(|row: &Vec<String>| has_figure(row));
    Table::new(title, once("variant").chain(header), rows)
}

/// A column for each variant, and a row for each figure.
pub fn by_figure(title: &str, corner: &str, run: &Run, rows: Vec<Vec<String>>) -> Table {
    let names = run.variants.iter().map(|variant| variant.name.as_str());
    let rows = rows.into_iter().filter(|row| has_figure(row));
    Table::new(title, once(corner).chain(names), rows)
}

/// A row for `by_figure`.
pub fn figure_row(
    name: &str,
    run: &Run,
    figure: impl Fn(&Variant) -> Option<String>,
) -> Vec<String> {
    let cells = run.variants.iter().map(figure);
    let cells = cells.map(Option::unwrap_or_default);
    once(name.to_string()).chain(cells).collect()
}

fn has_figure(row: &[String]) -> bool {
    row[1..].iter().any(|cell| !cell.is_empty())
}
