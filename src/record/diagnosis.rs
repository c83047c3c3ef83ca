//! Why a build is slow, and what to do about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    /// The earliest runs lack it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<DiagnosisKind>,
    pub finding: String,
    pub advice: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// Left out if the cure was not tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried: Option<TriedCure>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum DiagnosisKind {
    RowOrder,
    Spill,
    Workers,
    MemoryCliff,
    FewDistinct,
    Function,
    Collation,
    Bloat,
    Lossy,
    Blocked,
}

/// A build with the cure, beside one without. In a forecast, both are of a sample.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct TriedCure {
    pub seconds_before: f64,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_bytes_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_bytes: Option<u64>,
    /// By all the queries together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_pages_read: Option<u64>,
}

impl TriedCure {
    pub fn speedup(&self) -> f64 {
        self.seconds_before / self.seconds
    }
}

/// The user's own index, of which another is built.
#[derive(Debug, Clone)]
pub struct LiveIndex {
    /// With its schema, as SQL.
    pub name: String,
    pub bytes: u64,
}
