//! The contents of `bisect.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comparison::Interval;
use super::document::{Kind, Metadata, Record};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Bisection {
    #[serde(flatten)]
    pub metadata: Metadata,
    pub workload: String,
    /// The ends of the range.
    pub good: String,
    pub bad: String,
    /// How many commits follow `good`, up to and with `bad`.
    pub commits: usize,
    /// Two commits count as the same if they are shown to differ by less than this.
    pub threshold_percent: f64,
    /// Commits that are slower than their parents, oldest first.
    pub culprits: Vec<CommitEffect>,
    /// Commits that are faster than their parents, and so can hide a culprit.
    pub speedups: Vec<CommitEffect>,
    pub skipped: Vec<SkippedCommit>,
    pub undecided: Vec<UndecidedRange>,
    /// Every comparison that was made, in order. The first is of `bad` against `good`.
    pub probes: Vec<Probe>,
}

impl Record for Bisection {
    const KIND: Kind = Kind::Bisect;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }
}

/// From the confirming comparison, which had no part in picking the commit.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CommitEffect {
    pub commit: String,
    pub subject: String,
    /// Its time divided by its parent's.
    pub ratio: f64,
    #[serde(flatten)]
    pub interval: Interval,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SkippedCommit {
    pub commit: String,
    pub why: String,
}

/// The commits after `from`, up to and with `to`, may hold a culprit.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UndecidedRange {
    pub from: String,
    pub to: String,
    pub why: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Probe {
    pub from: String,
    pub to: String,
    pub is_confirmation: bool,
    pub layouts: usize,
    /// The time of `to` divided by that of `from`.
    pub ratio: f64,
    /// 95% for all the batches that a probe may take.
    #[serde(flatten)]
    pub interval: Option<Interval>,
    pub outcome: ProbeOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProbeOutcome {
    Slower,
    Faster,
    Same,
    /// More layouts are needed.
    Unclear,
}
