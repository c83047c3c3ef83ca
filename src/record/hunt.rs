//! The record of `hunt`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::{Kind, Metadata, Record};
use super::{Interval, Quantity};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Hunt {
    #[serde(flatten)]
    pub metadata: Metadata,
    /// The baseline comes first.
    pub variants: Vec<String>,
    /// How many shapes were measured.
    pub tried: usize,
    /// Each was confirmed on fresh rounds. The worst comes first.
    pub losses: Vec<Loss>,
    /// How many suspicions were measured again and did not hold.
    pub dismissed: usize,
    /// What looked like a loss, but fresh rounds left it open, or there was no time for them.
    pub unconfirmed: Vec<Suspicion>,
    /// Shapes on which no side could be measured.
    pub skipped: Vec<SkippedShape>,
    /// The values that the tried shapes had for each of their parts.
    pub covered: BTreeMap<String, Vec<String>>,
    /// What was compared.
    pub metrics: BTreeSet<LossKind>,
}

impl Record for Hunt {
    const KIND: Kind = Kind::Hunt;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }
}

/// A way in which a variant can lose.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(untagged)]
pub enum LossKind {
    Worse(Quantity),
    Fault(FaultKind),
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum FaultKind {
    /// A wrong answer, or a damaged index.
    Answers,
    /// An error, a crash, or work that does not end.
    Failure,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Loss {
    pub shape: String,
    /// The side that loses. For `answers` and `failure` it may be the baseline.
    pub variant: String,
    pub metric: LossKind,
    /// Variant divided by baseline. Left out for `answers` and `failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<f64>,
    #[serde(flatten)]
    pub interval: Option<Interval>,
    /// What went wrong, for `answers` and `failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// The `.sql` file in the hunt's folder that repeats it.
    pub workload: String,
    /// The functions that grew beyond sampling noise, in the build or in one pass over the queries.
    pub functions: Vec<GrownFunction>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GrownFunction {
    pub symbol: String,
    pub before_ms: f64,
    pub after_ms: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Suspicion {
    pub shape: String,
    pub variant: String,
    pub metric: LossKind,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SkippedShape {
    pub shape: String,
    pub why: String,
}

impl LossKind {
    pub fn name(self) -> &'static str {
        match self {
            LossKind::Worse(quantity) => quantity.name(),
            LossKind::Fault(FaultKind::Answers) => "right answers",
            LossKind::Fault(FaultKind::Failure) => "failures",
        }
    }
}
