//! Turns an `Outcome` or a `WatchOutcome` into the record. It is pure, and the only maker of a `Run`.

mod code;
mod comparisons;
mod profiles;
mod queueing;
mod timeline;
mod variant;
mod waiting;
mod warnings;
mod watch;
mod work;

use crate::record::{Metadata, without_repeats};
pub use comparisons::{Awaited, awaited};
pub use watch::{WatchOutcome, analyse_watch};

use super::diagnose::{DiagnosisInput, defer_to_variants};
use super::outcome::{BudgetCut, Grouping, Outcome};
use crate::profile::sample::ENOUGH_SAMPLES;
use crate::record::{Clock, Comparison, Comparisons, Leg, Quantity, Run, Schedule, Variant};
use crate::spec::Spec;

pub fn analyse(spec: &Spec, outcome: &Outcome, metadata: Metadata) -> Run {
    let plan = outcome.plan.as_ref();
    let clock = plan.map_or(Clock::Wall, |plan| plan.clock);
    let mut variants = summarise_all(spec, outcome);
    comparisons::add_those_of_builds(spec, outcome, &mut variants);
    let comparisons = comparisons::against_baseline(spec, outcome, &variants);
    let input = |at: usize| DiagnosisInput::of_variant(&spec.variants[at].name, outcome, at);
    let mut run = Run {
        metadata: Metadata {
            stopped: outcome.stopped.as_ref().map(ToString::to_string),
            warnings: without_repeats(warnings::collect(spec, outcome, &variants, &comparisons)),
            notes: without_repeats(notes(spec, outcome, &variants)),
            ..metadata
        },
        schedule: plan.map_or(Schedule::InTurn, |plan| plan.schedule),
        schedule_reason: plan.map(|plan| plan.reason.clone()).unwrap_or_default(),
        workload: outcome.workload.info.clone(),
        steps: comparisons::with_identity(comparisons::of_steps(spec, outcome), &variants),
        legs: legs(outcome, clock),
        variants,
        comparisons,
        diagnoses: Vec::new(),
        watched: None,
        builds: Vec::new(),
    };
    for (at, variant) in spec.variants.iter().enumerate() {
        for mut diagnosis in input(at).diagnoses(&outcome.variants[at].tried_fixes) {
            defer_to_variants(&mut diagnosis, &variant.name, &run);
            run.diagnoses.push(diagnosis);
        }
    }
    work::explain(&mut run, outcome);
    run
}

fn summarise_all(spec: &Spec, outcome: &Outcome) -> Vec<Variant> {
    let clock = outcome.plan.as_ref().map_or(Clock::Wall, |plan| plan.clock);
    let summary = |at: usize| variant::summarise(&spec.variants[at], outcome, at, clock);
    (0..spec.variants.len()).map(summary).collect()
}

/// Those that the record would have if the run ended here, but for counts that miss workers.
pub fn comparisons_so_far(spec: &Spec, outcome: &Outcome) -> Comparisons {
    let variants = summarise_all(spec, outcome);
    let had_workers = variants.iter().any(Variant::had_workers);
    let all = comparisons::against_baseline(spec, outcome, &variants);
    let is_judged = |it: &&Comparison| !(had_workers && it.quantity == Quantity::Instructions);
    all.iter().filter(is_judged).cloned().collect()
}

fn notes(spec: &Spec, outcome: &Outcome, variants: &[Variant]) -> Vec<String> {
    let mut notes = Vec::from_iter(note_on_budget(outcome));
    notes.extend_from_slice(&outcome.workload.remarks.notes);
    for (variant, measured) in spec.variants.iter().zip(&outcome.variants) {
        notes.extend_from_slice(&measured.facts.remarks.notes);
        let samples = spec.collect.samples.unwrap_or(ENOUGH_SAMPLES);
        notes.extend(profiles::notes(&variant.name, measured, Some(samples)));
        notes.extend(work::note(&variant.name, measured));
        notes.extend(variant::note_on_phases(measured));
        notes.extend(queueing::note(outcome, measured, &variant.name));
    }
    notes.extend(variants.iter().filter_map(variant::note_on_shared_memory));
    notes.extend(comparisons::note_on_counts(outcome));
    notes
}

fn note_on_budget(outcome: &Outcome) -> Option<String> {
    let name = |cut: &BudgetCut| match cut {
        BudgetCut::Profiles => "profiles",
        BudgetCut::Fixes => "trying fixes",
        BudgetCut::Counts => "counting calls",
    };
    let cuts: Vec<&str> = outcome.cut_by_budget.iter().map(name).collect();
    (!cuts.is_empty()).then(|| format!("--budget left no time for {}", cuts.join(" or ")))
}

/// Where rounds are the groups, the variants' samples say all that legs would.
fn legs(outcome: &Outcome, clock: Clock) -> Vec<Leg> {
    if outcome
        .plan
        .as_ref()
        .is_none_or(|plan| plan.grouping == Grouping::Rounds)
    {
        return Vec::new();
    }
    let mut legs = Vec::new();
    for (number, round) in outcome.rounds.iter().enumerate() {
        for leg in &round.legs {
            let timings = leg.timings.iter();
            legs.push(Leg {
                round: number,
                layout: leg.group,
                rows: leg.rows.unwrap_or(outcome.workload.info.rows as usize),
                seconds: timings
                    .map(|timing| Some(timing.as_ref()?.seconds(clock)))
                    .collect(),
            });
        }
    }
    legs
}
