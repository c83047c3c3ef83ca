//! What `watch` adds to a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::units;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Watched {
    pub pid: i32,
    pub state: BuildState,
    /// Since the statement began.
    pub running_seconds: f64,
    pub watched_seconds: f64,
    /// Left out where the server reports none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// The connections that it is still waiting for.
    pub blockers: Vec<Blocker>,
    /// The connections that have waited for it at any time.
    #[serde(default)]
    pub queued: Vec<Blocker>,
}

/// One index that was seen being built, with all its partitions.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WatchedBuild {
    /// Its name, or words for it where neither the statement nor the server gives one.
    pub index: String,
    pub pid: i32,
    pub seconds: f64,
    /// Whether it began before the watching, at a time that no view tells, so that it took longer.
    pub began_unseen: bool,
    /// Whether it may have gone on for over a fifth of `seconds` after it was last seen.
    #[serde(default)]
    pub ended_unseen: bool,
    pub state: BuildState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BuildState {
    Running,
    /// Its table has a new valid index, or its statement went on to the next.
    Built,
    /// It ended, and its table has no new valid index.
    NoIndex,
    /// It ended, and the catalogs cannot tell how.
    Ended,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    /// The partitions are indexed one by one, each with all the phases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Partitions>,
    pub phase: String,
    /// The progress of the phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// The time left of the phase. Left out while the rate is falling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_left: Option<f64>,
    /// Whether the build may yet become far slower, as HNSW does when it outgrows its memory.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub left_is_lower_bound: bool,
    /// For all partitions together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_left_in_all: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Partitions {
    pub done: u64,
    pub total: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub unit: WorkUnit,
    pub per_second: f64,
    /// The earlier rate, if this one is much lower.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallen_from: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorkUnit {
    Pages,
    Rows,
}

/// Another connection that holds a build up, or that a build holds up.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Blocker {
    /// 0 for a prepared transaction.
    pub pid: i32,
    pub user: String,
    pub application: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// For how long its transaction has been open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction_seconds: Option<f64>,
    /// Left out if the build waits for its transaction to end, and not for a table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    pub waited_seconds: f64,
}

/// What `watch` prints when nothing is being built.
#[derive(Debug, Clone, Serialize)]
pub struct NoBuild {
    /// Always false, so that a script can tell this from a run.
    pub is_building: bool,
    /// A standby shows none of its primary's builds, and cannot tell their indexes from failed ones.
    pub is_standby: bool,
    pub invalid_indexes: Vec<InvalidIndex>,
    /// The connections whose statements this user may not see.
    pub hidden_connections: u64,
    /// Always empty.
    pub builds: Vec<WatchedBuild>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InvalidIndex {
    /// With its schema, as SQL.
    pub name: String,
    pub table: String,
    pub slows_writes: bool,
}

impl Blocker {
    pub fn longest_of(all: &[Blocker]) -> Option<&Blocker> {
        all.iter()
            .max_by(|a, b| a.waited_seconds.total_cmp(&b.waited_seconds))
    }

    pub fn who(&self) -> String {
        let Blocker {
            pid,
            user,
            application,
            ..
        } = self;
        match pid {
            0 => "a prepared transaction".into(),
            _ => format!("process {pid} (user {user:?}, application {application:?})"),
        }
    }

    pub fn with_table(&self) -> String {
        match &self.table {
            Some(table) => format!("a lock on {table}, behind {}", self.who()),
            None => self.who(),
        }
    }
}

impl std::fmt::Display for Progress {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(Partitions { done, total }) = self.partitions {
            write!(out, "at partition {} of {total}, ", total.min(done + 1))?;
        }
        write!(out, "in the phase {:?}", self.phase)?;
        if let Some(percent) = self.percent {
            write!(out, ", {:.0}% done", percent.floor())?;
        }
        if let Some(rate) = self.rate {
            let unit = match rate.unit {
                WorkUnit::Pages => "pages",
                WorkUnit::Rows => "rows",
            };
            write!(
                out,
                ", at {} {unit} a second",
                units::amount(rate.per_second)
            )?;
            if let Some(earlier) = rate.fallen_from {
                let earlier = units::amount(earlier);
                write!(
                    out,
                    "; that has fallen from {earlier}, so the time left cannot be told"
                )?;
            }
        }
        let about = if self.left_is_lower_bound {
            "at least"
        } else {
            "about"
        };
        if let Some(seconds) = self.seconds_left.map(units::seconds) {
            write!(out, ", with {about} {seconds} of the phase left")?;
        }
        if let Some(seconds) = self.seconds_left_in_all.map(units::seconds) {
            write!(out, ", and {about} {seconds} left for all partitions")?;
        }
        Ok(())
    }
}
