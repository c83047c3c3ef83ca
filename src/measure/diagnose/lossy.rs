//! An index whose searches read most of the table.

use super::{Check, DiagnosisInput, Finding, Fix};
use crate::measure::stats::TableStats;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Lossy,
    fix,
    judge,
};

/// Any search reads much of a smaller table.
const FEWEST_PAGES: u64 = 100;
const MOST_OF_THE_TABLE: f64 = 0.5;
/// Below this, the order of the rows has next to nothing to do with the key.
const UNRELATED: f64 = 0.1;

/// The share of the table that one search reads, from the pages that all of them read.
fn share_read(input: &DiagnosisInput, heap_pages: u64) -> Option<f64> {
    let pages = Some(input.stats?.pages).filter(|pages| *pages >= FEWEST_PAGES)?;
    let searches = Some(input.queries?.using_index()).filter(|searches| *searches > 0)?;
    Some((heap_pages as f64 / searches as f64 / pages as f64).min(1.0))
}

fn measured_share(input: &DiagnosisInput) -> Option<f64> {
    share_read(input, input.queries?.heap_pages_read?).filter(|share| *share >= MOST_OF_THE_TABLE)
}

/// These methods keep a summary, and so read pages on which no row matches.
fn summarises(stats: &TableStats) -> bool {
    ["brin", "bloom"].contains(&stats.method.as_str())
}

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    measured_share(input)?;
    summarises(input.stats?).then_some(Fix::Btree)
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let stats = input.stats?;
    // Such an index is for searches by its predicate, or for index-only scans, and the pages of a
    // bitmap scan by its keys say nothing of either.
    if !summarises(stats) && (stats.predicate.is_some() || stats.has_included_columns) {
        return None;
    }
    let mut evidence = match input.queries {
        Some(_) => format!(
            "Each search through the index of {} reads {} of the table's pages, so it does little \
             better than a scan.",
            input.name,
            units::share(measured_share(input)?)
        ),
        None => format!(
            "The order of the rows is unrelated to {} (correlation {:.2}). Unless equal values lie \
             together, each search through this BRIN index will read most of the table.",
            stats.keys.first()?,
            stats
                .correlation
                .filter(|found| found.abs() < UNRELATED && stats.pages >= FEWEST_PAGES)?
        ),
    };
    let with_btree = tried.and_then(|tried| share_read(input, tried.heap_pages_read?));
    if let Some(share) = with_btree {
        evidence += &format!(" Through a btree it read {}.", units::share(share));
    }
    let (advice, sql) = match with_btree {
        Some(share) if share < MOST_OF_THE_TABLE => (
            "Use a btree.",
            Some(format!("{};", stats.btree_statement())),
        ),
        None if summarises(stats) => (
            "A btree was not tried on these searches: compare one with build --index.",
            None,
        ),
        _ => (
            "No index helps a search that matches rows on most pages.",
            None,
        ),
    };
    Some(Finding {
        evidence,
        advice: advice.into(),
        sql,
    })
}
