//! The tables about the indexes that were built.

use super::tables::by_variant;
use crate::record::{Queries, Run};
use crate::report::answer::queries_using_index;
use crate::report::blocks::{Table, cell};
use crate::units::{self, three_digits};

pub fn sizes(run: &Run) -> Table {
    let mut title = "Index".to_string();
    if let Some(queries) = run.variants.iter().find_map(|found| found.queries.as_ref()) {
        title += &format!(", and its pages read by {} queries", queries.count);
    }
    let header = ["size", "pages", "depth", "pages read", "results"];
    let table = by_variant(title, run, header, |variant| {
        let index = variant.index.as_ref();
        let depth = index.and_then(|index| index.depth);
        let queries = variant.queries.as_ref();
        Some([
            cell(index, |index| units::bytes(index.bytes)),
            cell(index, |index| range(index.pages, &index.rebuilt_pages)),
            cell(depth, |depth| units::count(depth.into())),
            cell(queries, pages_read),
            cell(queries, results),
        ])
    });
    collapse_equal_indexes(run, table)
}

/// From the least to the most among the rebuilds, where there were any.
fn range(single: u64, rebuilt: &[u64]) -> String {
    let least = *rebuilt.iter().min().unwrap_or(&single);
    let most = *rebuilt.iter().max().unwrap_or(&single);
    if least == most {
        return units::count(least);
    }
    format!("{} to {}", units::count(least), units::count(most))
}

fn pages_read(queries: &Queries) -> String {
    if queries_using_index(queries) == 0 {
        return String::new();
    }
    range(queries.pages_read, &queries.rebuilt_pages_read)
}

fn results(queries: &Queries) -> String {
    if !queries.wrong.is_empty() {
        return format!("WRONG in {}", queries.wrong.len());
    }
    match (queries_using_index(queries), queries.unused.unwrap_or(0)) {
        (0, _) => "index not used".into(),
        (_, 0) => "right".into(),
        (used, unused) => format!("right in {used}, index not used in {unused}"),
    }
}

pub fn shapes(run: &Run) -> Table {
    let header = [
        "mean depth",
        "fan-out",
        "leaf fill",
        "inner tuples",
        "allTheSame",
    ];
    let table = by_variant("Shape of the tree", run, header, |variant| {
        let shape = variant.index.as_ref()?.shape.as_ref()?;
        Some([
            three_digits(shape.mean_depth),
            three_digits(shape.fan_out),
            format!("{:.0}%", shape.leaf_fill_percent),
            units::count(shape.inner_tuples),
            units::count(shape.all_the_same_tuples),
        ])
    });
    collapse_equal_indexes(run, table)
}

fn collapse_equal_indexes(run: &Run, mut table: Table) -> Table {
    let digest = run.baseline().digest();
    let are_identical = digest.is_some() && run.variants.iter().all(|v| v.digest() == digest);
    let rows = &mut table.rows;
    if are_identical && rows.len() > 1 && rows.iter().all(|row| row[1..] == rows[0][1..]) {
        rows.truncate(1);
        rows[0][0] = "every one".into();
    }
    table
}
