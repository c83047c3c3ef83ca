//! What was measured, before any of it is judged. It keeps whatever had finished when a run was
//! stopped or a variant failed.

use std::collections::BTreeMap;
use std::fs::File;

use serde::{Deserialize, Serialize};

use super::budget::AfterTiming;
use super::stats::TableStats;
use crate::error::Error;
use crate::profile::Recording;
use crate::profile::work::Work;
use crate::record::{
    Blocker, Clock, DiagnosisKind, Index, Phase, Queries, Schedule, ServerInfo, Source, Timeline,
    TriedFix, Warning, Workers, WorkloadInfo,
};
use crate::stats::Looks;

#[derive(Debug, Default)]
pub struct Outcome {
    pub workload: WorkloadFacts,
    /// `None` if the run ended before the timing was planned.
    pub plan: Option<Plan>,
    /// In the order of the spec's variants.
    pub variants: Vec<VariantOutcome>,
    /// Whole rounds only.
    pub rounds: Vec<Round>,
    /// Whether the timing and its checks came to their end, whatever became of the profiles.
    pub is_timed: bool,
    /// What the budget left no time for.
    pub cut_by_budget: Vec<BudgetCut>,
    /// Why the run ended early.
    pub stopped: Option<Error>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BudgetCut {
    Profiles,
    Fixes,
    Counts,
}

#[derive(Debug, Default)]
pub struct WorkloadFacts {
    pub info: WorkloadInfo,
    pub remarks: Remarks,
}

#[derive(Debug, Clone, Default)]
pub struct Remarks {
    /// What may make the result wrong.
    pub warnings: Vec<Warning>,
    pub notes: Vec<String>,
}

/// The kind of timing and its limits, which are fixed before any of it is done.
#[derive(Debug, Clone)]
pub struct Plan {
    pub schedule: Schedule,
    /// Why this schedule was chosen.
    pub reason: String,
    pub clock: Clock,
    /// The rounds after which the timing ends if the answer is clear. There are no more than the
    /// last.
    pub looks: Looks,
    pub time_limit: Option<TimeLimit>,
    pub grouping: Grouping,
    /// The forecast for one round.
    pub round_seconds: f64,
    pub after_timing: AfterTiming,
}

/// No round begins that would end after this much timing, once there are the fewest.
#[derive(Debug, Clone, Copy)]
pub struct TimeLimit {
    pub seconds: f64,
    pub fewest_rounds: usize,
}

impl Plan {
    /// The forecast for all that is left of the run, if the answer never becomes clear.
    pub fn longest_seconds(&self) -> f64 {
        let seconds_of = |rounds: usize| rounds as f64 * self.round_seconds;
        let limit = self.time_limit.map_or(f64::INFINITY, |limit| {
            limit.seconds.max(seconds_of(limit.fewest_rounds))
        });
        seconds_of(self.looks.last).min(limit) + self.after_timing.total()
    }
}

/// Which timings are independent of each other. Those of one group share their luck.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    /// Each round is a group. Every variant has one code layout.
    Rounds,
    /// Each of the engine's compiled copies is a group, and there can be no more than these.
    EngineCopies(usize),
    /// Each of this many link orders of the servers is a group.
    Layouts(usize),
}

impl Grouping {
    /// The group of a round that is not cut into legs.
    pub fn group_of(self, round: usize) -> usize {
        match self {
            Grouping::Rounds => round,
            Grouping::EngineCopies(count) | Grouping::Layouts(count) => round % count,
        }
    }
}

/// One whole build by every variant that has not failed.
#[derive(Debug, Clone)]
pub struct Round {
    pub legs: Vec<TimedLeg>,
}

/// The part of a round that lies in one group.
#[derive(Debug, Clone)]
pub struct TimedLeg {
    pub group: usize,
    /// `None` for all rows.
    pub rows: Option<usize>,
    /// In the order of the variants. `None` for one that has failed.
    pub timings: Vec<Option<Timing>>,
}

#[derive(Debug, Clone, Default)]
pub struct Timing {
    pub wall: f64,
    /// With all threads and processes that worked for the build. `None` if they cannot be seen.
    pub cpu: Option<f64>,
    pub phases: Vec<Phase>,
    /// How much of the phases' time a plain build would not have spent.
    pub validation_seconds: f64,
    pub server: Option<ServerUsage>,
    /// On servers: each statement that was measured.
    pub steps: Vec<StepTiming>,
    /// The seconds of each pass over all queries, through the index that this build made.
    pub query_passes: Vec<f64>,
    pub writes: Option<WriteCost>,
    /// For the baseline only.
    pub writes_without_index: Option<WriteCost>,
}

#[derive(Debug, Clone, Copy)]
pub struct StepTiming {
    pub wall: f64,
    /// The backend's alone.
    pub cpu: Option<f64>,
}

impl StepTiming {
    pub fn seconds(self, clock: Clock) -> f64 {
        self.cpu
            .filter(|_| clock == Clock::Cpu)
            .unwrap_or(self.wall)
    }
}

/// An index that a script builds, with the time of one build.
#[derive(Debug, Clone)]
pub struct ListedBuild {
    pub index: String,
    pub rows: u64,
    pub seconds: f64,
    pub is_measured: bool,
}

/// One run of the statements of `--writes`.
#[derive(Debug, Clone, Copy)]
pub struct WriteCost {
    pub seconds: f64,
    pub wal_bytes: Option<u64>,
    /// Both are of the index.
    pub growth_bytes: u64,
    pub bytes_after: u64,
}

impl Timing {
    pub fn seconds(&self, clock: Clock) -> f64 {
        match self.cpu {
            Some(cpu) if clock == Clock::Cpu => cpu,
            _ => self.wall,
        }
    }

    /// What a server's build would take with this many cores to itself, from the CPU time of its
    /// processes. The leader does as much as a worker, and the rest alone.
    pub fn on_idle_machine(&self, cores: usize) -> f64 {
        let Some((cpu, usage)) = self.cpu.zip(self.server.as_ref()) else {
            return self.wall;
        };
        let workers = f64::from(usage.workers.started);
        let each = usage.workers_cpu / workers.max(1.0);
        let alone = (cpu - usage.workers_cpu - each).max(0.0);
        let together = each * ((workers + 1.0) / cores as f64).max(1.0);
        (alone + together).min(self.wall)
    }

    /// How long the build was ready to run and had no core. The engine waits for nothing else.
    pub fn queueing(&self) -> f64 {
        match &self.server {
            Some(usage) => usage.queued,
            None => self.cpu.map_or(0.0, |cpu| (self.wall - cpu).max(0.0)),
        }
    }

    /// How long a server's build neither ran nor queued for a core: it slept, or waited for I/O or
    /// a lock.
    pub fn waiting(&self) -> Option<f64> {
        let queued = self.server.as_ref()?.queued;
        Some((self.wall - self.cpu? - queued).max(0.0))
    }
}

/// What one build used and said on a server.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ServerUsage {
    /// The backend's time in the queue for a core.
    pub queued: f64,
    /// At most this much of its waiting was a virtual machine's host running something else.
    pub stolen: f64,
    pub workers_cpu: f64,
    pub memory: Option<PeakMemory>,
    /// Each index or partition that it built, in turn.
    pub indexes: Vec<IndexUsage>,
    pub wal_bytes: Option<u64>,
    pub temp_bytes: u64,
    pub workers: Workers,
    pub sorted_on_disk: bool,
    /// The memory of a sort that needed no disk.
    pub sort_bytes: Option<u64>,
    /// How many rows an HNSW graph had when it outgrew the memory.
    pub graph_overflowed_at: Option<u64>,
    pub blockers: Vec<Blocker>,
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IndexUsage {
    /// Without its schema or quotes.
    pub name: String,
    pub seconds: f64,
    pub temp_bytes: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct PeakMemory {
    /// The private memory of the backend and its workers together.
    pub private_bytes: u64,
    /// The dynamic shared memory that was set aside for them.
    pub shared_bytes: u64,
}

impl PeakMemory {
    pub fn total_bytes(self) -> u64 {
        self.private_bytes + self.shared_bytes
    }
}

/// What shows how large a build's largest sort was.
#[derive(Debug, Clone, Copy, Default)]
pub struct SortSize {
    /// Whether the files are known to be those of a sort.
    pub is_on_disk: bool,
    /// Its `maintenance_work_mem`, if that was not the table's.
    pub setting_bytes: Option<u64>,
    pub temp_bytes: u64,
    /// The memory of a sort that needed no disk.
    pub memory_bytes: Option<u64>,
}

impl ServerUsage {
    /// The files of one partition are gone before the next is indexed.
    pub fn peak_temp_bytes(&self) -> u64 {
        let each = self.indexes.iter().map(|index| index.temp_bytes);
        each.max().unwrap_or(self.temp_bytes)
    }

    pub fn sort_size(&self) -> SortSize {
        SortSize {
            temp_bytes: self.peak_temp_bytes(),
            memory_bytes: self.sort_bytes,
            is_on_disk: self.sorted_on_disk,
            setting_bytes: None,
        }
    }
}

/// A variant's untimed first build, which had the machine to itself.
#[derive(Debug, Clone)]
pub struct WarmupBuild {
    pub timing: Timing,
    /// Whether we started the server, and so may move its processes to one core.
    pub is_own_server: bool,
    pub layouts: LayoutSupply,
}

/// How many code layouts a variant can be run in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LayoutSupply {
    One,
    /// The user compiled this many.
    Pooled(usize),
    /// We link it anew for each.
    Unlimited,
}

#[derive(Debug, Default)]
pub struct VariantOutcome {
    /// Why it was given up.
    pub error: Option<Error>,
    pub warmup: Option<WarmupBuild>,
    pub facts: Facts,
    pub recording: Option<Recording>,
    pub instructions: Option<Instructions>,
    pub tried_fixes: TriedFixes,
}

pub type TriedFixes = BTreeMap<DiagnosisKind, TriedFix>;

/// What is known of a variant besides its times.
#[derive(Debug, Default)]
pub struct Facts {
    pub index: Option<Index>,
    pub queries: Option<Queries>,
    pub counters: BTreeMap<String, u64>,
    pub server: Option<ServerInfo>,
    pub source: Option<Source>,
    pub code: CodeIdentity,
    pub stats: Option<TableStats>,
    pub builds: Vec<ListedBuild>,
    /// The timeline of the first build, as far as it came.
    pub timeline: Option<Timeline>,
    /// What the server said during set-up.
    pub notices: Vec<String>,
    pub remarks: Remarks,
    /// The pages for `--keep-index`, in a file that has no name.
    pub index_file: Option<File>,
    /// The samples of the first build, which stand in for a profile if the run gets no further.
    pub first_build: Option<Recording>,
    /// Its `seconds` are those of one pass over the queries.
    pub query_samples: Option<Recording>,
}

/// Which code a server variant ran. A digest is `None` where the binaries cannot be read.
#[derive(Debug, Clone, Copy, Default)]
pub struct CodeIdentity {
    /// Differs between two layouts of the same code.
    pub binary: Option<u64>,
    /// Equal for the same code in any layout.
    pub code: Option<u64>,
    /// How many different layouts were timed.
    pub layouts: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Instructions {
    pub count: u64,
    /// The share by which a second count of the same build differed.
    pub spread: f64,
}

impl Outcome {
    /// The positions of the variants that have not failed.
    pub fn live_variants(&self) -> Vec<usize> {
        (0..self.variants.len())
            .filter(|at| self.variants[*at].error.is_none())
            .collect()
    }

    pub fn legs(&self) -> impl Iterator<Item = &TimedLeg> {
        self.rounds.iter().flat_map(|round| &round.legs)
    }

    pub fn timings(&self, variant: usize) -> impl Iterator<Item = &Timing> {
        self.legs()
            .filter_map(move |leg| leg.timings[variant].as_ref())
    }

    /// The warm-up's timing, and then the timed ones.
    pub fn all_builds(&self, variant: usize) -> impl Iterator<Item = &Timing> {
        let warmup = self.variants[variant]
            .warmup
            .iter()
            .map(|warmup| &warmup.timing);
        warmup.chain(self.timings(variant))
    }
}

impl VariantOutcome {
    /// The profile, or the first build's samples if the run never got to profiling this variant.
    pub fn samples(&self) -> Option<&Recording> {
        let recording = self.recording.as_ref().or(self.facts.first_build.as_ref());
        recording.filter(|recording| recording.stacks.distinct() > 0)
    }

    pub fn work(&self) -> Option<&Work> {
        self.recording.as_ref()?.work.as_ref()
    }
}
