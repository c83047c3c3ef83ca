//! What is said about a search through commits.

use super::answer::{self, Difference};
use super::document::warnings;
use super::sections::{Section, Table, cell};
use crate::record::Interval;
use crate::record::bisection::{Bisection, CommitEffect, Probe, ProbeOutcome};
use crate::text::joined_lines;
use crate::units::{change, plural, short_commit};

fn range(from: &str, to: &str) -> String {
    format!("{}..{}", short_commit(from), short_commit(to))
}

pub fn describe(found: &Bisection) -> Vec<Section> {
    let mut sections = vec![Section::Lead(lead(found))];
    sections.extend(warnings(&found.metadata, "the search ended early"));
    sections.push(Section::Text(format!(
        "{}: {} in {}. Two commits count as the same within {}%.",
        found.workload,
        plural(found.commits, "commit"),
        range(&found.good, &found.bad),
        found.threshold_percent
    )));
    let undecided = found
        .undecided
        .iter()
        .map(|open| vec![range(&open.from, &open.to), open.why.clone()]);
    let skipped = found
        .skipped
        .iter()
        .map(|skipped| vec![short_commit(&skipped.commit), joined_lines(&skipped.why)]);
    let tables = [
        effects("Slower than its parent", &found.culprits),
        effects("Faster than its parent", &found.speedups),
        Table::new("Undecided", ["commits", "why"], undecided),
        Table::new("Skipped", ["commit", "why"], skipped),
        probes(found),
    ];
    sections.extend(tables.into_iter().filter_map(Table::into_section));
    if let Some(effect) = found.culprits.first().or(found.speedups.first()) {
        let commit = short_commit(&effect.commit);
        sections.push(Section::Note(format!(
            "to see in which functions a commit changes the time, run `spgbench build` \
             with `--git {commit}~..{commit}`"
        )));
    }
    sections
}

fn lead(found: &Bisection) -> String {
    let whole = found.probes.first();
    let mut sentences = [
        finding(&found.culprits, "slower"),
        finding(&found.speedups, "faster"),
    ];
    if whole.is_some_and(|whole| whole.outcome == ProbeOutcome::Faster) {
        sentences.reverse();
    }
    let mut lead = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    if lead.is_empty() {
        lead = match whole.map(|whole| (whole.outcome, whole.ratio, whole.interval)) {
            Some((ProbeOutcome::Same, ..)) => format!(
                "The bad commit is within {}% of the good one, so there is nothing to search for.",
                found.threshold_percent
            ),
            Some((ProbeOutcome::Faster | ProbeOutcome::Slower, ratio, Some(interval))) => {
                let Difference { size, range } =
                    answer::difference(ratio, interval, answer::SAID_AS_FACTOR);
                format!(
                    "The range makes the build {size} (95% interval {range}), but no commit was \
                     shown to do so."
                )
            }
            _ => "No commit was shown to make the build slower.".into(),
        };
    }
    match found.undecided.len() {
        0 => {}
        1 => lead += " One range stays undecided.",
        ranges => lead += &format!(" {ranges} ranges stay undecided."),
    }
    lead
}

/// `way` is `slower` or `faster`.
fn finding(effects: &[CommitEffect], way: &str) -> Option<String> {
    match effects {
        [] => None,
        [only] => {
            let Difference { size, range } =
                answer::difference(only.ratio, only.interval, answer::SAID_AS_FACTOR);
            let subject = only.subject.trim_end_matches('.');
            let commit = short_commit(&only.commit);
            Some(format!(
                "{commit} made the build {size} (95% interval {range}): {subject}."
            ))
        }
        _ => Some(format!("{} commits made the build {way}.", effects.len())),
    }
}

/// The lead has said all of a single commit.
fn effects(title: &str, effects: &[CommitEffect]) -> Table {
    let row = |effect: &CommitEffect| {
        vec![
            short_commit(&effect.commit),
            change(effect.ratio),
            answer::interval(effect.interval),
            effect.subject.clone(),
        ]
    };
    Table::new(
        title,
        ["commit", "change", "95% interval", "subject"],
        effects.iter().filter(|_| effects.len() > 1).map(row),
    )
}

fn probes(found: &Bisection) -> Table {
    let threshold = found.threshold_percent / 100.0;
    let row = |probe: &Probe| {
        let is_within = |it: Interval| it.high - 1.0 <= threshold && 1.0 - it.low <= threshold;
        let outcome = match probe.outcome {
            ProbeOutcome::Same if !probe.interval.is_some_and(is_within) => "same code",
            ProbeOutcome::Slower => "slower",
            ProbeOutcome::Faster => "faster",
            ProbeOutcome::Same => "same",
            ProbeOutcome::Unclear => "unclear",
        };
        vec![
            range(&probe.from, &probe.to),
            probe.layouts.to_string(),
            change(probe.ratio),
            cell(probe.interval, answer::interval),
            format!(
                "{outcome}{}",
                if probe.is_confirmation { ", again" } else { "" }
            ),
        ]
    };
    let header = ["commits", "layouts", "change", "95% interval", "outcome"];
    Table::new("All comparisons", header, found.probes.iter().map(row))
}
