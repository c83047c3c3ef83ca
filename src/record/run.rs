//! The contents of `run.json`. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::{Kind, Metadata, Record};
use super::folder::is_plain_name;
use super::{
    Comparison, Comparisons, Diagnosis, Index, Line, Quantity, Queries, ServerInfo, Source,
    TimelineSummary, Wait, Watched, WatchedBuild, Writes,
};
use crate::error::{Result, unknown_name};
use crate::profile::leads::Lead;
use crate::profile::work::FunctionWork;

/// One run of `spgbench build` or `spgbench watch`. A key that does not apply is left out.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    #[serde(flatten)]
    pub metadata: Metadata,
    pub schedule: Schedule,
    pub schedule_reason: String,
    pub workload: WorkloadInfo,
    /// The baseline comes first.
    pub variants: Vec<Variant>,
    #[serde(flatten)]
    pub comparisons: Comparisons,
    /// For a series of commits or patches: the time of each against the one before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Comparison>,
    pub diagnoses: Vec<Diagnosis>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub legs: Vec<Leg>,
    /// From `watch`: how the longest build stood when it was last seen. The variant is that build too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched: Option<Watched>,
    /// From `watch`: every build that was seen, in the order in which they ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds: Vec<WatchedBuild>,
}

impl Record for Run {
    const KIND: Kind = Kind::Run;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }

    fn damage(&self) -> Option<&'static str> {
        let mut files = self.variants.iter().flat_map(Variant::data_files);
        let is_damaged = self.variants.is_empty() || !files.all(|file| is_plain_name(file));
        is_damaged.then_some("it has no variants, or names a file outside its folder")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// Engine: the variants take turns at slices of about a millisecond.
    LockStep,
    /// Whole builds, one after another in random order.
    InTurn,
    /// Servers: all builds at once on one core.
    Paired,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct WorkloadInfo {
    pub name: String,
    pub rows: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// A digest of the rows.
    pub digest: String,
    /// What is measured, as SQL.
    pub statement: String,
    /// What set the table up on a server, without the rows of COPY.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// The query that spgbench made up, with `$1` for a value from the table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Baseline,
    /// The baseline again, to show the noise.
    Control,
    /// Micro-optimizations, which must leave the index unchanged.
    #[default]
    Optimization,
    Probe,
    /// Builds another tree.
    Algorithm,
    /// Another server or setting.
    Server,
}

impl Role {
    /// The control and the probes are there to explain, not to be judged.
    pub fn is_judged(self) -> bool {
        !matches!(self, Role::Control | Role::Probe)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Variant {
    pub name: String,
    pub role: Role,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub toggles: Vec<String>,
    /// What each of `toggles` does, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub toggle_effects: Vec<String>,
    /// From `--index`: what it builds in place of the workload's statement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statement: Option<String>,
    /// Why this variant was given up. The rounds that it finished are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The median of `samples`. Left out if no round finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// Seconds per round, by the clock that the comparisons name.
    pub samples: Vec<f64>,
    /// Left out where builds share a core, as they do in lock step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_seconds: Option<f64>,
    /// With other threads and parallel workers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_seconds: Option<f64>,
    /// Every index that a script builds, in its order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds: Vec<ScriptBuild>,
    /// Exact counts for one build.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<Phase>,
    /// The whole concurrent build divided by its first phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrent_over_plain: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<u64>,
    /// The share by which a second count of the same build differed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions_spread: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Index>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queries: Option<Queries>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes: Option<Writes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<ProfileSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<WorkSummary>,
    /// With `work`: where a known kind of small change would save some, largest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leads: Option<Vec<Lead>>,
    /// The median of `rebuilt_peak_memory_bytes`. Format 1 left shared memory out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_memory_bytes: Option<u64>,
    /// For each timed build: the private memory of the backend and its workers, and the dynamic
    /// shared memory between them. `shared_buffers` is no part of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rebuilt_peak_memory_bytes: Vec<u64>,
    /// The part of `peak_memory_bytes` that is shared, and lies in `/dev/shm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_memory_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temp_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers: Option<Workers>,
    /// What the leader waited for in the build of `timeline`, longest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<Vec<Wait>>,
    /// On servers: of the untimed first build, or of the one that was watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<TimelineSummary>,
    /// What the server said during the build.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<ServerInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ScriptBuild {
    pub index: String,
    pub rows: u64,
    /// Its part of the variant's `seconds` if it is measured, and otherwise the wall time of one build.
    pub seconds: f64,
    pub is_measured: bool,
    /// Where several builds are measured: its time against the baseline's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Phase {
    pub name: String,
    pub seconds: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ProfileSummary {
    /// Folded stacks, weighted in samples.
    pub file: String,
    pub samples: u64,
    /// The rate achieved.
    pub hz: f64,
    /// Every function with 0.1% or more.
    pub top: Vec<Share>,
    /// Where there is debug information. The most self time comes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Line>,
    /// The source text around `lines`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_file: Option<String>,
    /// The machine code of the hottest functions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_file: Option<String>,
}

/// The exact calls and instructions of one build that was not timed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WorkSummary {
    /// It also has the call sites, the lines and the stacks.
    pub file: String,
    /// The rows of that build, which are fewer than the workload's if it was cut short.
    pub rows: u64,
    /// Left out where only calls were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<u64>,
    /// Every function with 0.01% or more of the instructions, its callees' included.
    pub functions: Vec<FunctionWork>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub symbol: String,
    pub self_percent: f64,
    /// The standard error of that share between code layouts, or else between builds, in points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout_error: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Workers {
    pub requested: u32,
    pub started: u32,
}

/// What all variants built in one code layout: a range of rows in the engine, or a round on
/// servers.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Leg {
    pub round: usize,
    /// The compiled copy of the hot path, or the link order of the server.
    pub layout: usize,
    pub rows: usize,
    /// In the order of `variants`. Null for a variant that had failed by then.
    pub seconds: Vec<Option<f64>>,
}

impl Run {
    pub fn baseline(&self) -> &Variant {
        &self.variants[0]
    }

    pub fn variant(&self, name: &str) -> Result<&Variant> {
        let found = self.variants.iter().find(|variant| variant.name == name);
        found.ok_or_else(|| {
            unknown_name(
                "variant of this run",
                name,
                self.variants.iter().map(|variant| variant.name.as_str()),
            )
        })
    }

    pub fn time_comparison(&self, variant: &str) -> Option<&Comparison> {
        self.comparisons.of(Quantity::BuildTime, variant)
    }

    /// Without those of the control and the probes.
    pub fn judged_comparisons(&self) -> Comparisons {
        let is_judged = |it: &&Comparison| self.variant(&it.variant).is_ok_and(Variant::is_judged);
        self.comparisons.iter().filter(is_judged).cloned().collect()
    }

    /// A step of a series may pass over a commit that failed.
    pub fn are_neighbours(&self, step: &Comparison) -> bool {
        let mut pairs = self.variants.windows(2);
        pairs.any(|pair| pair[0].name == step.against && pair[1].name == step.variant)
    }

    /// Engine variants that should have built the baseline's index and did not.
    pub fn changed_indexes(&self) -> impl Iterator<Item = &Variant> {
        self.variants
            .iter()
            .filter(|variant| variant.strays_from(self.baseline()))
    }
}

impl Variant {
    pub fn is_judged(&self) -> bool {
        self.role.is_judged()
    }

    /// The files that hold what was measured of it.
    pub fn data_files(&self) -> impl Iterator<Item = &String> {
        let of_profile = self.profile.iter();
        let of_profile = of_profile.flat_map(|it| {
            let further = it.source_file.iter().chain(&it.code_file);
            [&it.file].into_iter().chain(further)
        });
        let of_timeline = self.timeline.iter().map(|timeline| &timeline.file);
        of_profile
            .chain(of_timeline)
            .chain(self.work.iter().map(|work| &work.file))
    }

    pub fn had_workers(&self) -> bool {
        self.workers.is_some_and(|workers| workers.started > 0)
    }

    /// Whether it is of the engine, should have built the baseline's index, and did not.
    pub fn strays_from(&self, baseline: &Variant) -> bool {
        let must_match = matches!(self.role, Role::Control | Role::Optimization | Role::Probe);
        must_match && self.digest() != baseline.digest()
    }

    /// The engine's builds repeat exactly, so one of them tells all. A server's need not.
    pub fn repeats_exactly(&self) -> bool {
        self.server.is_none() && self.role != Role::Server
    }

    /// The first thing that is wrong with it, with its index or with the answers through that.
    pub fn fault(&self) -> Option<String> {
        if let Some(error) = &self.error {
            return Some(format!("failed: {error}"));
        }
        if let Some(problem) = self.index.as_ref().and_then(|index| index.problems.first()) {
            return Some(format!("built a damaged index: {problem}"));
        }
        let query = self.queries.as_ref()?.wrong.first()?;
        Some(format!("gave a wrong answer to {query}"))
    }

    /// `None` too where its rebuilds differ, as no digest then stands for its index.
    pub fn digest(&self) -> Option<&str> {
        let index = self.index.as_ref().filter(|index| !index.varies())?;
        index.digest.as_deref()
    }
}

pub fn hex_digest(digest: u64) -> String {
    format!("{digest:016x}")
}
