//! What is said about a search through commits.

use super::answer;
use super::document::warnings;
use super::sections::{Section, Table, cell};
use crate::record::bisection::{Bisection, CommitEffect, Probe, ProbeOutcome};
use crate::text::joined_lines;
use crate::units::{change, plural};

fn short(hash: &str) -> String {
    hash.chars().take(10).collect()
}

fn range(from: &str, to: &str) -> String {
    format!("{}..{}", short(from), short(to))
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
        .map(|skipped| vec![short(&skipped.commit), joined_lines(&skipped.why)]);
    let tables = [
        effects("Slower than its parent", &found.culprits),
        effects("Faster than its parent", &found.speedups),
        Table::new("Undecided", ["commits", "why"], undecided),
        Table::new("Skipped", ["commit", "why"], skipped),
        probes(&found.probes),
    ];
    sections.extend(tables.into_iter().filter_map(Table::into_section));
    if let Some(culprit) = found.culprits.first() {
        let commit = short(&culprit.commit);
        sections.push(Section::Note(format!(
            "to see in which functions a commit loses its time, run `spgbench build` \
             with `--git {commit}~..{commit}`"
        )));
    }
    sections
}

fn lead(found: &Bisection) -> String {
    let mut lead = match (&found.culprits[..], found.probes.first()) {
        ([only], _) => format!(
            "{} made the build slower by {} (95% interval {}): {}.",
            short(&only.commit),
            change(only.ratio).trim_start_matches('+'),
            answer::interval(only.interval),
            only.subject.trim_end_matches('.')
        ),
        ([_, _, ..], _) => format!(
            "{} made the build slower.",
            plural(found.culprits.len(), "commit")
        ),
        ([], Some(whole)) if whole.outcome == ProbeOutcome::Same => format!(
            "The bad commit is within {}% of the good one, so there is nothing to search for.",
            found.threshold_percent
        ),
        ([], _) => "No commit was shown to make the build slower.".into(),
    };
    match found.undecided.len() {
        0 => {}
        1 => lead += " One range stays undecided.",
        ranges => lead += &format!(" {ranges} ranges stay undecided."),
    }
    lead
}

fn effects(title: &str, effects: &[CommitEffect]) -> Table {
    let row = |effect: &CommitEffect| {
        vec![
            short(&effect.commit),
            change(effect.ratio),
            answer::interval(effect.interval),
            effect.subject.clone(),
        ]
    };
    Table::new(
        title,
        ["commit", "change", "95% interval", "subject"],
        effects.iter().map(row),
    )
}

fn probes(probes: &[Probe]) -> Table {
    let row = |probe: &Probe| {
        let outcome = match probe.outcome {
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
                if probe.is_confirmation {
                    ", timed again"
                } else {
                    ""
                }
            ),
        ]
    };
    let header = ["commits", "layouts", "change", "95% interval", "outcome"];
    Table::new("All comparisons", header, probes.iter().map(row))
}
