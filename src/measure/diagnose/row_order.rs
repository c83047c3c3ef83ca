//! Rows in order can turn a tree that is built by inserting them into a chain, or leave its pages
//! almost empty.

use super::input::share_saved;
use super::{Check, DiagnosisInput, Finding, Fix};
use crate::measure::stats::PAGE_BYTES;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::RowOrder,
    fix,
    judge,
};

/// Shuffling must save this much of the time, or of the size, to be worth advising.
const WORTHWHILE_TIME: f64 = 0.5;
const WORTHWHILE_SHRINKING: u64 = 3;
const FEWEST_BYTES_SAVED: u64 = 16 * PAGE_BYTES;
/// A tree that is this many times deeper than it needs to be is suspect.
const SUSPECT_DEPTH: f64 = 4.0;

/// The levels that halving down to single pages takes.
fn depth_needed(leaf_pages: u64) -> f64 {
    (leaf_pages as f64).log2().ceil().max(0.0) + 1.0
}

/// `None` if its pages were not read.
fn is_too_deep(input: &DiagnosisInput) -> Option<bool> {
    let shape = input.index?.shape.as_ref()?;
    Some(shape.mean_depth > SUSPECT_DEPTH * depth_needed(shape.leaf_pages))
}

fn is_inserted(input: &DiagnosisInput) -> bool {
    input
        .stats
        .is_some_and(|stats| ["gist", "spgist"].contains(&stats.method.as_str()))
}

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    let is_suspect = is_too_deep(input).unwrap_or(is_inserted(input));
    is_suspect.then_some(Fix::ShuffledRows)
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let evidence = match tried {
        Some(tried) if tried.unfinished => return None,
        Some(tried) => [slower(input, tried), larger(input, tried)]
            .into_iter()
            .flatten()
            .reduce(|time, size| format!("{time} {size}"))?,
        None => slowing(input)?,
    };
    let table = input.stats.map_or("t", |stats| &stats.table);
    Some(Finding {
        evidence,
        advice: "Load the table in random order, and index that.".into(),
        sql: Some(format!(
            "CREATE TABLE shuffled AS SELECT * FROM {table} ORDER BY random();"
        )),
    })
}

fn slower(input: &DiagnosisInput, tried: &TriedFix) -> Option<String> {
    share_saved(tried).filter(|share| *share >= WORTHWHILE_TIME)?;
    let name = input.name;
    let cause = match input
        .index
        .and_then(|index| index.depth.zip(index.shape.as_ref()))
    {
        Some((depth, shape)) => format!(
            "The tree of {name} is {} levels deep where a balanced one needs about {}: rows in \
             this order make it a chain, so the work grows with the square of the rows.",
            units::count(depth.into()),
            depth_needed(shape.leaf_pages),
        ),
        None => format!(
            "The order of the rows unbalances the tree of {name}, so that each insert has further \
             to go."
        ),
    };
    Some(cause + &input.gain("Shuffled", Some(tried)))
}

fn larger(input: &DiagnosisInput, tried: &TriedFix) -> Option<String> {
    let (before, after) = tried.index_bytes_before.zip(tried.index_bytes)?;
    if before < WORTHWHILE_SHRINKING * after || before - after < FEWEST_BYTES_SAVED {
        return None;
    }
    Some(format!(
        "The order of the rows leaves the pages of {}'s index almost empty: {} took {}, and \
         shuffled {}.",
        input.name,
        input.tense("the rows", "a sample"),
        units::plural(before / PAGE_BYTES, "page"),
        units::count(after / PAGE_BYTES)
    ))
}

/// For a build that we can only watch.
fn slowing(input: &DiagnosisInput) -> Option<String> {
    const NEARLY_ALL: f64 = 0.9;
    let is_slowing = input.basis == super::Basis::Watched { is_slowing: true };
    let waits_for_pages =
        input.share_under(|frame| frame.ends_with("readv") || frame == "FlushBuffer");
    let descending = input.share_under(|frame| frame == "spgdoinsert")?;
    if !is_slowing || descending < NEARLY_ALL || waits_for_pages? > 1.0 - NEARLY_ALL {
        return None;
    }
    Some(format!(
        "{} gets slower as it goes, though it hardly reads or writes: each insert has further to \
         go down the tree. Rows in sorted order do that to SP-GiST.",
        input.name
    ))
}
