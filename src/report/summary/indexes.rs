//! The tables about the indexes that were built.

use std::collections::BTreeMap;

use super::tables::by_variant;
use crate::record::{Queries, Run};
use crate::report::blocks::{Block, Table, cell};
use crate::units::{self, three_digits};

pub fn sizes(run: &Run) -> Table {
    let mut title = "Index".to_string();
    if let Some(queries) = run.variants.iter().find_map(|found| found.queries.as_ref()) {
        title += &format!(", and its pages read by {} queries", queries.count);
    }
    let header = [
        "size",
        "pages",
        "depth",
        "pages read",
        "table pages",
        "results",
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
    match (queries.using_index(), queries.unused.unwrap_or(0)) {
        (0, _) => "index not used".into(),
        _ if queries.approximate.is_some() => "approximate".into(),
        _ if let Some(unchecked) = queries.unchecked => format!("{unchecked} not checked"),
        (_, 0) if queries.recall.is_some_and(|recall| recall < 1.0) => "approximate".into(),
        (_, 0) => "right".into(),
        (used, unused) => format!("right in {used}, index not used in {unused}"),
    }
}

/// Which indexes were checked and found sound. A damaged one has a warning.
pub fn checks(run: &Run) -> Vec<Block> {
    let mut sound: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for variant in &run.variants {
        if let Some(index) = variant
            .index
            .as_ref()
            .filter(|index| index.problems.is_empty())
            && let Some(checker) = &index.checked_by
        {
            sound.entry(checker).or_default().push(&variant.name);
        }
    }
    let sentence = |(checker, names): (&str, Vec<&str>)| {
        Block::Text(format!(
            "{checker} found no damage in the index of {}.",
            names.join(" or ")
        ))
    };
    sound.into_iter().map(sentence).collect()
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
