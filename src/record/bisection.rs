//! The contents of `bisect.json`, and of the file from which an interrupted search goes on.

use serde::{Deserialize, Serialize};

use super::comparison::Interval;
use super::run::Schedule;

pub const BISECTION_FILE: &str = "bisect.json";
pub const PROGRESS_FILE: &str = "bisect-progress.json";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bisection {
    pub tool: String,
    pub command: String,
    pub workload: String,
    /// The ends of the range.
    pub good: String,
    pub bad: String,
    /// How many commits follow `good`, up to and with `bad`.
    pub commits: usize,
    /// Two commits count as the same if they are shown to differ by less than this.
    pub threshold_percent: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    pub warnings: Vec<String>,
    /// Commits that are slower than their parents, oldest first.
    pub culprits: Vec<CommitEffect>,
    /// Commits that are faster than their parents, and so can hide a culprit.
    pub speedups: Vec<CommitEffect>,
    pub skipped: Vec<SkippedCommit>,
    pub undecided: Vec<UndecidedStretch>,
    /// Every comparison that was made, in order. The first is of `bad` against `good`.
    pub probes: Vec<Probe>,
}

/// From the confirming comparison, which had no part in picking the commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommitEffect {
    pub commit: String,
    pub subject: String,
    /// Its time divided by its parent's.
    pub ratio: f64,
    #[serde(flatten)]
    pub interval: Interval,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SkippedCommit {
    pub commit: String,
    pub why: String,
}

/// The commits after `from`, up to and with `to`, may hold a culprit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UndecidedStretch {
    pub from: String,
    pub to: String,
    pub why: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub from: String,
    pub to: String,
    pub is_confirmation: bool,
    pub layouts: usize,
    /// The time of `to` divided by that of `from`.
    pub ratio: f64,
    /// 95% for all the looks that a probe may take.
    #[serde(flatten)]
    pub interval: Option<Interval>,
    pub outcome: ProbeOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProbeOutcome {
    Slower,
    Faster,
    Same,
    /// More layouts are needed.
    Unclear,
}

/// All that was measured so far. The search is a pure function of it, so running the search again
/// over these looks leads to where it was stopped.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct BisectProgress {
    /// The digest of what is being searched for.
    pub key: String,
    pub looks: Vec<Look>,
}

/// One run of two commits on fresh layouts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Look {
    Timed(TimedLook),
    /// One of the two did not compile, or its build failed.
    Unusable {
        position: usize,
        why: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TimedLook {
    pub schedule: Schedule,
    /// For each layout, the seconds of the older commit and of the newer.
    pub seconds: Vec<[f64; 2]>,
    /// Where the code could not be linked in several layouts.
    pub layout_allowance: Option<f64>,
    /// The two commits compile to the same code.
    pub is_same_code: bool,
    /// The seconds are CPU time, and the commits differ in what that leaves out.
    pub misses_waiting: bool,
    pub warnings: Vec<String>,
}
