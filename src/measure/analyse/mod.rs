//! Turns an `Outcome` into the record. It is pure, and the only maker of a `Run`.

mod code;
mod comparisons;
mod profiles;
mod queueing;
mod timeline;
mod variant;
mod waiting;
mod warnings;

use std::collections::HashSet;

use super::diagnose::Case;
use super::outcome::{Blocking, Outcome};
use crate::record::{FORMAT, Leg, Machine, Metric, Run, Schedule, TOOL, Variant, Work};
use crate::spec::Spec;

/// When, where and by which command a run was made.
#[derive(Debug, Clone)]
pub struct Occasion {
    pub command: String,
    pub started: String,
    pub machine: Machine,
}

pub fn analyse(spec: &Spec, outcome: &Outcome, occasion: Occasion) -> Run {
    let plan = outcome.plan.as_ref();
    let metric = plan.map_or(Metric::Wall, |plan| plan.metric);
    let variants: Vec<Variant> = (0..spec.variants.len())
        .map(|at| variant::summarise(&spec.variants[at], outcome, at, metric))
        .collect();
    let build_times = comparisons::of_times(spec, outcome, Work::Build);
    let mut comparisons = comparisons::with_identity(build_times, &variants);
    comparisons.extend(comparisons::of_instructions(spec, outcome));
    let case = |at: usize| Case::of_variant(spec.variants[at].name(), outcome, at);
    let diagnoses = (0..variants.len())
        .flat_map(|at| case(at).diagnoses(&outcome.variants[at].cures))
        .collect();
    Run {
        format: FORMAT,
        tool: TOOL.into(),
        command: occasion.command,
        started: occasion.started,
        machine: occasion.machine,
        schedule: plan.map_or(Schedule::InTurn, |plan| plan.schedule),
        schedule_reason: plan.map(|plan| plan.reason.clone()).unwrap_or_default(),
        stopped: outcome.stopped.as_ref().map(ToString::to_string),
        warnings: without_repeats(warnings::collect(spec, outcome, &variants, &comparisons)),
        notes: without_repeats(notes(spec, outcome)),
        workload: outcome.workload.info.clone(),
        query_comparisons: comparisons::of_times(spec, outcome, Work::Queries),
        write_comparisons: comparisons::of_times(spec, outcome, Work::Writes),
        steps: comparisons::with_identity(comparisons::of_steps(spec, outcome), &variants),
        legs: legs(outcome, metric),
        variants,
        comparisons,
        diagnoses,
        watched: outcome.watched.clone(),
        files: Vec::new(),
    }
}

fn notes(spec: &Spec, outcome: &Outcome) -> Vec<String> {
    let mut notes = outcome.workload.remarks.notes.clone();
    for (variant, measured) in spec.variants.iter().zip(&outcome.variants) {
        notes.extend_from_slice(&measured.facts.remarks.notes);
        notes.extend(profiles::notes(
            variant.name(),
            measured,
            outcome.watched.is_some(),
        ));
        notes.extend(variant::note_on_phases(measured));
        notes.extend(queueing::note(outcome, measured, variant.name()));
    }
    notes.extend(comparisons::note_on_counts(outcome));
    notes
}

fn without_repeats(mut remarks: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    remarks.retain(|remark| seen.insert(remark.clone()));
    remarks
}

/// Where rounds are the blocks, the variants' samples say all that legs would.
fn legs(outcome: &Outcome, metric: Metric) -> Vec<Leg> {
    if outcome
        .plan
        .as_ref()
        .is_none_or(|plan| plan.blocking == Blocking::Rounds)
    {
        return Vec::new();
    }
    let mut legs = Vec::new();
    for (number, round) in outcome.rounds.iter().enumerate() {
        for leg in &round.legs {
            let timings = leg.timings.iter();
            legs.push(Leg {
                round: number,
                layout: leg.block,
                rows: leg.rows.unwrap_or(outcome.workload.info.rows as usize),
                seconds: timings
                    .map(|timing| Some(timing.as_ref()?.seconds(metric)))
                    .collect(),
            });
        }
    }
    legs
}
