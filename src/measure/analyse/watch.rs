//! The record of a build that someone else ran. It is stored as a run of one variant and no rounds,
//! so that every report and export opens it.

use super::{profiles, timeline, warnings};
use crate::measure::diagnose::{Basis, DiagnosisInput};
use crate::measure::outcome::{SortSize, TriedFixes, VariantOutcome};
use crate::record::{
    Blocker, Comparisons, Metadata, Phase, Role, Run, Schedule, Variant, Warning, Watched,
    WatchedBuild, Workers, WorkloadInfo, without_repeats,
};

/// What was seen of one index's build.
pub struct WatchOutcome {
    /// What a sentence calls it.
    pub label: String,
    /// Of this index alone.
    pub seconds: f64,
    pub began_unseen: bool,
    pub ended_unseen: bool,
    pub workload: WorkloadInfo,
    pub watched: Watched,
    /// Its facts and its samples.
    pub seen: VariantOutcome,
    pub phases: Vec<Phase>,
    pub is_slowing: bool,
    pub most_workers: u32,
    pub most_temp_bytes: u64,
    pub most_memory_bytes: Option<u64>,
    /// All that it waited for at any time.
    pub blockers: Vec<Blocker>,
}

/// `longest` is the one of `all` whose samples and timeline are kept.
pub fn analyse_watch(all: &[WatchOutcome], longest: &WatchOutcome, metadata: Metadata) -> Run {
    let (outcome, seen) = (longest, &longest.seen);
    let name = &WatchOutcome::variant_name(outcome.watched.pid);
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
        peak_memory_bytes: outcome.most_memory_bytes,
        temp_bytes: Some(outcome.most_temp_bytes).filter(|bytes| *bytes > 0),
        workers: Some(outcome.workers()).filter(|workers| workers.started > 0),
        waits: timeline.as_ref().map(|it| it.leader.waits.clone()),
        timeline,
        server: seen.facts.server.clone(),
        ..Variant::default()
    };
    let mut all_warnings = metadata.warnings.clone();
    all_warnings.extend(warnings::assertions(&variant));
    for outcome in all {
        all_warnings.extend_from_slice(&outcome.seen.facts.remarks.warnings);
        all_warnings.extend(outcome.blockers.iter().map(|blocker| Warning::Blocked {
            variant: outcome.label.clone(),
            blocker: blocker.who(),
        }));
    }
    let mut workload = outcome.workload.clone();
    // One table's rows are not those of the job.
    if all.iter().any(|other| other.workload.name != workload.name) {
        workload.rows = 0;
    }
    let mut by_length = Vec::from_iter(all);
    by_length.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let diagnoses = |it: &WatchOutcome| it.diagnosis_input().diagnoses(&TriedFixes::default());
    Run {
        metadata: Metadata {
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
        workload,
        variants: vec![variant],
        comparisons: Comparisons::default(),
        steps: Vec::new(),
        diagnoses: by_length.into_iter().flat_map(diagnoses).collect(),
        legs: Vec::new(),
        watched: Some(outcome.watched.clone()),
        builds: all.iter().map(WatchOutcome::listed).collect(),
    }
}

impl WatchOutcome {
    pub fn variant_name(pid: i32) -> String {
        format!("pid-{pid}")
    }

    /// A concurrent `REINDEX` of a table comes back to each index. The longer visit stands for both.
    pub fn with_later_visit(mut self, later: WatchOutcome) -> WatchOutcome {
        let (seconds, began_unseen) = (self.seconds + later.seconds, self.began_unseen);
        self.watched.state = later.watched.state;
        let longer = if self.seconds > later.seconds {
            self
        } else {
            later
        };
        WatchOutcome {
            seconds,
            began_unseen,
            ..longer
        }
    }

    fn listed(&self) -> WatchedBuild {
        WatchedBuild {
            index: self.label.clone(),
            pid: self.watched.pid,
            seconds: self.seconds,
            began_unseen: self.began_unseen,
            ended_unseen: self.ended_unseen,
            state: self.watched.state,
        }
    }

    fn workers(&self) -> Workers {
        Workers {
            requested: self.most_workers,
            started: self.most_workers,
        }
    }

    fn diagnosis_input(&self) -> DiagnosisInput<'_> {
        let stats = self.seen.facts.stats.as_ref();
        // Workers hand their rows over in files, even when all of them fit in memory.
        let in_memory = match stats {
            Some(stats) if self.most_workers > 0 => stats.memory_bytes,
            _ => 0,
        };
        let sort = SortSize {
            setting_bytes: None,
            is_on_disk: true,
            temp_bytes: self.most_temp_bytes,
            memory_bytes: None,
        };
        DiagnosisInput {
            name: &self.label,
            basis: Basis::Watched {
                is_slowing: self.is_slowing,
            },
            stats,
            seconds: Some(self.seconds),
            workers: Some(self.workers()),
            spilled_bytes: Some(self.most_temp_bytes).filter(|bytes| *bytes > in_memory),
            blockers: &self.blockers,
            queued: &self.watched.queued,
            memory_needed: stats.and_then(|stats| stats.memory_needed(sort, stats.rows)),
            stacks: self.seen.samples().map(|recording| &recording.stacks),
            ..DiagnosisInput::default()
        }
    }
}
