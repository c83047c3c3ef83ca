//! What the driver and the analysis know of a run's request, as plain data. It names no server,
//! commit or toggle of the engine, so both are tested without any.

use serde::Serialize;

use crate::record::{Quantity, Role, Schedule};

#[derive(Debug, Clone)]
pub struct Spec {
    /// The first is the baseline.
    pub variants: Vec<VariantSpec>,
    /// Each of these three is chosen from a warm-up build if it is `None`.
    pub rounds: Option<u32>,
    pub layouts: Option<u32>,
    pub schedule: Option<Schedule>,
    pub collect: Collect,
    pub stopping: Stopping,
    /// The times whose comparisons must be clear before the timing ends by itself.
    pub awaited: Vec<Quantity>,
    /// Each must be shown to hold before the timing ends by itself, unless one is broken.
    pub loss_limits: Vec<LossLimit>,
    /// For how many sets of comparisons the intervals must hold together. A run has one set.
    pub judged_together: usize,
    /// The settings that any variant asks for.
    pub setting_names: Vec<String>,
}

impl Spec {
    /// Counts can decide a limit, and so end the timing.
    pub fn counts_first(&self) -> bool {
        self.collect.instructions && !self.loss_limits.is_empty()
    }
}

/// When the timing ends, where its rounds and layouts are not given.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Stopping {
    pub goal: Goal,
    /// The most that the run may take, apart from compiling.
    pub budget_seconds: Option<f64>,
    /// A limit that takes the place of the default one of time.
    pub most_rounds: Option<u32>,
}

/// What every comparison must reach. The numbers are shares.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub enum Goal {
    /// A settled verdict, with an interval that is narrow for the size of the change.
    #[default]
    Verdict,
    /// An interval that reaches no further than this to each side.
    Precision(f64),
    /// Knowing whether the change is within this.
    Threshold(f64),
    /// Knowing whether the variant loses more than this.
    Limit(f64),
    /// Nothing beyond deciding the `loss_limits`.
    OnlyLimits,
}

/// The most that one variant may lose against the baseline.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct LossLimit {
    pub quantity: Quantity,
    pub variant: usize,
    /// A negative one asks for a gain.
    pub share: f64,
}

#[derive(Debug, Clone, Default)]
pub struct VariantSpec {
    pub name: String,
    pub role: Role,
    pub toggles: Vec<String>,
    pub toggle_effects: Vec<String>,
    /// From `--index`.
    pub statement: Option<String>,
    /// On servers: the position of the first variant with the same folders, address or commit.
    pub source: Option<usize>,
    /// On servers: the position of the first variant with the same settings and index.
    pub set_up: Option<usize>,
    /// The position of the variant that this one is a step from, in a series of commits.
    pub predecessor: Option<usize>,
}

/// What is wanted besides times.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Collect {
    /// Intervals that are worth stating. The engine then cuts a round into legs.
    pub intervals: bool,
    /// The index's shape, and the queries through it.
    pub index_facts: bool,
    /// No queries after all, though `index_facts` would have them.
    pub skips_queries: bool,
    /// Why a build is slow, with further builds that try the fixes.
    pub diagnoses: bool,
    pub profiles: bool,
    /// No profiles after all, if every one of the `loss_limits` holds.
    pub explains_only_losses: bool,
    /// How many samples each profile gets, if not the default.
    pub samples: Option<u64>,
    /// No exact work after all, though `profiles` would have it.
    pub skips_counts: bool,
    pub query_profiles: bool,
    pub instructions: bool,
    pub index_files: bool,
    /// The run is of no use once any variant has failed, and ends there.
    pub needs_all_variants: bool,
}
