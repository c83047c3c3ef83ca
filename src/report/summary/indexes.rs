//! The tables about the indexes that were built.

use std::collections::BTreeMap;

use super::tables::by_variant;
use crate::record::{Queries, Run, Variant};
use crate::report::sections::{Section, Table, cell};
use crate::units::{self, three_digits};

pub fn sizes(run: &Run) -> Table {
    let mut title = "Index".to_string();
    if let Some(queries) = run.variants.iter().find_map(|found| found.queries.as_ref()) {
        let noun = if queries.count == 1 {
            "query"
        } else {
            "queries"
        };
        title += &format!(", and its pages read by {} {noun}", queries.count);
    }
    let header = [
        "size",
        "pages",
        "depth",
        "pages read",
        "table pages",
        "results against a scan",
    ];
    let table = by_variant(title, run, header, |variant| {
        let index = variant.index.as_ref();
        let depth = index.and_then(|index| index.depth);
        let queries = variant.queries.as_ref();
        Some([
            cell(index, |index| units::bytes(index.bytes)),
            cell(index, |index| range(index.pages, &index.rebuilt_pages)),
            cell(depth, |depth| units::count(depth.into())),
            cell(queries, pages_read),
            cell(
                queries.and_then(|queries| queries.heap_pages_read),
                units::count,
            ),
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
    if queries.using_index() == 0 {
        return String::new();
    }
    range(queries.pages_read, &queries.rebuilt_pages_read)
}

fn results(queries: &Queries) -> String {
    if !queries.wrong.is_empty() {
        return format!("WRONG in {}", queries.wrong.len());
    }
    if queries.using_index() == 0 {
        return "index not used".into();
    }
    if queries.approximate.is_some() || queries.recall.is_some_and(|recall| recall < 1.0) {
        return "approximate".into();
    }
    let mut parts = vec![format!("{} agreed", units::count(queries.agreed()))];
    parts.extend(queries.unchecked.map(|n| format!("{n} not checked")));
    parts.extend(queries.unused.map(|n| format!("index not used in {n}")));
    parts.join(", ")
}

/// What is known of each index's soundness, and what is not. A fault has a warning.
pub fn checks(run: &Run) -> Vec<Section> {
    let searches = grouped(run, |variant| {
        let queries = variant.server.as_ref().and(variant.queries.as_ref())?;
        Some(queries.agreed()).filter(|agreed| *agreed > 0 && queries.wrong.is_empty())
    });
    let structures = grouped(run, |variant| {
        let index = variant.index.as_ref().filter(|it| it.problems.is_empty())?;
        // Only on a server can an index go without a check.
        variant.server.as_ref().map(|_| index.checked_by.clone())
    });
    let mut sentences = Vec::new();
    for (agreed, names) in searches {
        let noun = if agreed == 1 { "search" } else { "searches" };
        let each = if names.len() > 1 { "each of " } else { "" };
        sentences.push(format!(
            "{} {noun} agreed with a scan for {each}{}.",
            units::count(agreed),
            units::list(names, "and")
        ));
    }
    for (checker, names) in structures {
        let names = units::list(names, "or");
        sentences.push(match checker {
            Some(checker) => format!("{checker} found no damage in the index of {names}."),
            None => format!("There was no structural check of the index of {names}."),
        });
    }
    if sentences.is_empty() {
        return Vec::new();
    }
    vec![Section::Text(sentences.join(" "))]
}

/// The names of the variants that have each value.
fn grouped<T: Ord>(run: &Run, value: impl Fn(&Variant) -> Option<T>) -> BTreeMap<T, Vec<&str>> {
    let mut groups: BTreeMap<T, Vec<&str>> = BTreeMap::new();
    for variant in &run.variants {
        if let Some(value) = value(variant) {
            groups.entry(value).or_default().push(&variant.name);
        }
    }
    groups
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
