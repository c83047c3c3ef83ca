//! What must always hold, whichever rules were asked for.

use crate::record::judgement::{Line, Status};
use crate::record::{Queries, Role, Run, Variant};
use crate::text::joined_lines;
use crate::units;

pub fn check(run: &Run) -> Vec<Line> {
    let mut lines = Vec::new();
    for variant in &run.variants {
        lines.extend(failure(variant));
        lines.extend(damage(variant));
    }
    lines.extend(unchanged_index(run));
    lines.extend(query_results(run));
    if let Some(why) = &run.metadata.stopped {
        lines.push(Line::new(Status::Inconclusive, "run finished", why));
    }
    lines
}

fn failure(variant: &Variant) -> Option<Line> {
    let evidence = format!(
        "{} failed: {}",
        variant.name,
        joined_lines(variant.error.as_ref()?)
    );
    Some(Line::new(Status::Fail, "variant finished", evidence))
}

fn damage(variant: &Variant) -> Option<Line> {
    let (first, others) = variant.index.as_ref()?.problems.split_first()?;
    let mut evidence = format!("the index of {} is damaged: {first}", variant.name);
    if !others.is_empty() {
        evidence += &format!(" (and {} more)", others.len());
    }
    Some(Line::new(Status::Fail, "index sound", evidence))
}

/// Applies to the engine, whose builds repeat exactly.
fn unchanged_index(run: &Run) -> Option<Line> {
    const RULE: &str = "index unchanged";
    let baseline = run.baseline();
    let expected = baseline.digest().filter(|_| baseline.server.is_none())?;
    let describe = |variant: &Variant| {
        let digest = variant.digest().unwrap_or("none");
        let name = &variant.name;
        format!("{name} has digest {digest}, the baseline {expected}")
    };
    // A variant that failed or was stopped has no index, and has a line of its own.
    let changed = run.changed_indexes().filter(|found| found.index.is_some());
    let faults: Vec<String> = changed.map(describe).collect();
    if !faults.is_empty() {
        return Some(Line::new(Status::Fail, RULE, faults.join("; ")));
    }
    let was_compared = |variant: &Variant| {
        variant.index.is_some() && !matches!(variant.role, Role::Algorithm | Role::Server)
    };
    if !run.variants[1..].iter().any(was_compared) {
        return None;
    }
    let evidence = "no micro-optimization changes the baseline's pages";
    Some(Line::new(Status::Pass, RULE, evidence))
}

fn query_results(run: &Run) -> Option<Line> {
    const RULE: &str = "query results";
    let mut wrong = Vec::new();
    let mut untested = Vec::new();
    let mut unsearched = Vec::new();
    let mut excused = Vec::new();
    for variant in &run.variants {
        let name = &variant.name;
        let Some(queries) = &variant.queries else {
            if variant.server.is_some() && variant.index.is_some() {
                unsearched.push(name);
            }
            continue;
        };
        if let Some(query) = queries.wrong.first() {
            wrong.push(format!("{name} differs from a scan on {query}"));
        } else if queries.unused.unwrap_or(0) >= queries.count {
            untested.push(format!("no query used the index of {name}"));
        }
        if let Some(count) = queries.approximate {
            excused.push(format!(
                "{count} results of {name} are approximate, which --min-recall and --max-recall-loss judge"
            ));
        }
        if let Some(count) = queries.unchecked {
            excused.push(format!(
                "{count} results of {name} change between scans, and were not checked"
            ));
        }
    }
    if !unsearched.is_empty() {
        untested.push(format!(
            "no search checked the index of {}; leave out --no-queries, or give some with --queries",
            crate::units::list(unsearched, "or")
        ));
    }
    if !wrong.is_empty() {
        Some(Line::new(Status::Fail, RULE, wrong.join("; ")))
    } else if !untested.is_empty() {
        Some(Line::new(Status::Inconclusive, RULE, untested.join("; ")))
    } else if run.variants.iter().any(|variant| variant.queries.is_some()) {
        let evidence: Vec<String> = agreement(run)
            .into_iter()
            .chain(excused)
            .chain(unchecked_structure(run))
            .collect();
        Some(Line::new(Status::Pass, RULE, evidence.join("; ")))
    } else {
        None
    }
}

/// The count of the variant that had the fewest.
fn agreement(run: &Run) -> Option<String> {
    let all = run.variants.iter().flat_map(|variant| &variant.queries);
    let agreed = all
        .map(Queries::agreed)
        .min()
        .filter(|agreed| *agreed > 0)?;
    let noun = if agreed == 1 { "search" } else { "searches" };
    Some(format!(
        "{} {noun} agreed with a scan",
        units::count(agreed)
    ))
}

/// Searches see only a part of an index, so a pass says where nothing looked at the rest.
fn unchecked_structure(run: &Run) -> Option<String> {
    let is_unchecked = |variant: &&Variant| {
        let index = variant.index.as_ref();
        variant.server.is_some() && index.is_some_and(|index| index.checked_by.is_none())
    };
    let unchecked = run.variants.iter().filter(is_unchecked);
    let names: Vec<&str> = unchecked.map(|variant| variant.name.as_str()).collect();
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "there was no structural check of the index of {}",
        names.join(" or ")
    ))
}
