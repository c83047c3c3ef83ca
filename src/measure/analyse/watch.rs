//! The record of a build that someone else ran. It is stored as a run of one variant and no rounds,
//! so that every report and export opens it.

use super::{profiles, timeline, warnings};
use crate::error::Error;
use crate::measure::diagnose::{Basis, DiagnosisInput};
use crate::measure::outcome::{SortSize, TriedFixes, VariantOutcome};
use crate::record::{
    Blocker, Comparisons, Metadata, Phase, Role, Run, Schedule, Variant, Warning, Watched, Workers,
    WorkloadInfo, without_repeats,
};

/// What was seen of the build.
pub struct WatchOutcome {
    pub name: String,
    pub workload: WorkloadInfo,
    pub watched: Watched,
    /// Its facts and its samples.
    pub seen: VariantOutcome,
    pub phases: Vec<Phase>,
    pub most_workers: u32,
    pub most_temp_bytes: u64,
    /// All that it waited for at any time.
    pub blockers: Vec<Blocker>,
    pub stopped: Option<Error>,
}

pub fn analyse_watch(outcome: &WatchOutcome, metadata: Metadata) -> Run {
    let WatchOutcome { name, seen, .. } = outcome;
    let timeline = seen
        .facts
        .timeline
        .as_ref()
        .and_then(|it| timeline::summary(name, it));
    let variant = Variant {
        name: name.clone(),
        role: Role::Baseline,
        wall_seconds: Some(outcome.watched.watched_seconds),
        phases: outcome.phases.clone(),
        profile: profiles::summary(name, seen),
        temp_bytes: Some(outcome.most_temp_bytes).filter(|bytes| *bytes > 0),
        workers: Some(outcome.workers()).filter(|workers| workers.started > 0),
        waits: timeline.as_ref().map(|it| it.leader.waits.clone()),
        timeline,
        server: seen.facts.server.clone(),
        ..Variant::default()
    };
    let mut all_warnings = seen.facts.remarks.warnings.clone();
    all_warnings.extend(warnings::assertions(&variant));
    let blocked = |blocker: &Blocker| Warning::Blocked {
        variant: name.clone(),
        blocker: blocker.who(),
    };
    all_warnings.extend(outcome.blockers.iter().map(blocked));
    Run {
        metadata: Metadata {
            stopped: outcome.stopped.as_ref().map(ToString::to_string),
            warnings: without_repeats(all_warnings),
            notes: [
                seen.facts.remarks.notes.clone(),
                profiles::notes(name, seen, None),
            ]
            .concat(),
            ..metadata
        },
        schedule: Schedule::InTurn,
        schedule_reason: String::new(),
        workload: outcome.workload.clone(),
        variants: vec![variant],
        comparisons: Comparisons::default(),
        steps: Vec::new(),
        diagnoses: outcome.diagnosis_input().diagnoses(&TriedFixes::default()),
        legs: Vec::new(),
        watched: Some(outcome.watched.clone()),
    }
}

impl WatchOutcome {
    fn workers(&self) -> Workers {
        Workers {
            requested: self.most_workers,
            started: self.most_workers,
        }
    }

    fn diagnosis_input(&self) -> DiagnosisInput<'_> {
        let stats = self.seen.facts.stats.as_ref();
        let rate = self
            .watched
            .progress
            .as_ref()
            .and_then(|progress| progress.rate);
        // Workers hand their rows over in files, even when all of them fit in memory.
        let in_memory = match stats {
            Some(stats) if self.most_workers > 0 => stats.memory_bytes,
            _ => 0,
        };
        let sort = SortSize {
            temp_bytes: self.most_temp_bytes,
            memory_bytes: None,
        };
        DiagnosisInput {
            name: &self.name,
            basis: Basis::Watched {
                is_slowing: rate.is_some_and(|rate| rate.fallen_from.is_some()),
            },
            stats,
            seconds: Some(self.watched.running_seconds),
            workers: Some(self.workers()),
            spilled_bytes: Some(self.most_temp_bytes).filter(|bytes| *bytes > in_memory),
            blockers: &self.blockers,
            memory_needed: stats.and_then(|stats| stats.memory_needed(sort, stats.rows)),
            stacks: self.seen.samples().map(|recording| &recording.stacks),
            ..DiagnosisInput::default()
        }
    }
}
