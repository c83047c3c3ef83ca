//! What is recorded of a variant's index, and of its use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shape;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Index {
    pub pages: u64,
    pub bytes: u64,
    /// SP-GiST: the most inner tuples on one path. Btree: levels of pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<u32>,
    /// A digest of the pages, without LSNs, checksums and unused bytes. On a server, the first of
    /// `rebuilt_digests`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// On a server: what looked for problems, `amcheck` or `spgbench`. Left out if nothing did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_by: Option<String>,
    /// On a server, whose builds may make random choices: the pages of each build that was looked
    /// at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rebuilt_pages: Vec<u64>,
    /// On a server: `digest` for each of the first builds, up to one that differs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rebuilt_digests: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Queries {
    pub count: u64,
    /// Index pages read by all of them together.
    pub pages_read: u64,
    /// On a server: the table's pages that they read, where a bitmap scan tells the two apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_pages_read: Option<u64>,
    /// On a server: the time to execute all of them once, as a median over the rounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// The share of the true nearest neighbours that they found, as a mean over `rebuilt_recall`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recall: Option<f64>,
    /// The queries whose result differs from a sequential scan's.
    pub wrong: Vec<String>,
    /// How many did not use the index, and so say nothing about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unused: Option<u64>,
    /// How many results differ from a scan's, as an approximate index allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approximate: Option<u64>,
    /// How many results change from one scan to the next, and so cannot be checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<u64>,
    /// On a server: `pages_read` for each build that was looked at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rebuilt_pages_read: Vec<u64>,
    /// The recall of each build that was looked at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rebuilt_recall: Vec<f64>,
    /// On a server: the default searches that were checked against a scan and not timed. They are
    /// no part of `count`, and those that disagreed are in `wrong`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untimed: Vec<UntimedSearches>,
}

/// The searches of one form.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UntimedSearches {
    /// Such as `k ~~ $1`.
    pub condition: String,
    /// How many gave a sequential scan's result through the index.
    pub agreed: u64,
}

/// What the statements of `--writes` cost, as medians over the rounds.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Writes {
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal_bytes: Option<u64>,
    /// The growth of the index.
    pub growth_bytes: u64,
    /// The index's size after the writes, in each round.
    pub bytes_after: Vec<u64>,
    /// For the baseline: the same statements on the table without the index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_without_index: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal_bytes_without_index: Option<u64>,
}

impl Queries {
    pub fn using_index(&self) -> u64 {
        self.count.saturating_sub(self.unused.unwrap_or(0))
    }

    /// How many searches, timed or not, gave a scan's result through the index, if none is `wrong`.
    pub fn agreed(&self) -> u64 {
        let excused = self.approximate.unwrap_or(0) + self.unchecked.unwrap_or(0);
        let untimed: u64 = self.untimed.iter().map(|form| form.agreed).sum();
        self.using_index().saturating_sub(excused) + untimed
    }
}
