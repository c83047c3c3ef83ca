//! Why a build is slow, and what to do about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub kind: DiagnosisKind,
    pub finding: String,
    /// Empty if another diagnosis of the same result has the advice.
    pub advice: String,
    /// Left out if the fix was tried and did not clearly gain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// Left out if the fix was not tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried: Option<TriedFix>,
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
    Blocking,
    Toast,
    MemoryGrowth,
    SharedMemory,
    WillFail,
}

impl DiagnosisKind {
    pub fn is_failure(self) -> bool {
        matches!(self, DiagnosisKind::WillFail | DiagnosisKind::SharedMemory)
    }
}

/// A build with the fix, beside one without. In a forecast, both are of a sample.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct TriedFix {
    pub seconds_before: f64,
    pub seconds: f64,
    /// The build with the fix was so slow that it was ended after `seconds`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_bytes_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_bytes: Option<u64>,
    /// By all the queries together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_pages_read: Option<u64>,
}

impl TriedFix {
    /// One build beside another can differ by less than this for no reason.
    pub const CLEAR_SPEEDUP: f64 = 1.15;

    pub fn speedup(&self) -> f64 {
        self.seconds_before / self.seconds
    }
}

/// The user's own index, of which another is built.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LiveIndex {
    /// With its schema, as SQL.
    pub name: String,
    pub bytes: u64,
}
