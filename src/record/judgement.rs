//! What the gate answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Interval, Run, Variant};

/// Ordered from best to worst.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Inconclusive,
    Fail,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Pass => "PASS",
            Status::Inconclusive => "INCONCLUSIVE",
            Status::Fail => "FAIL",
        }
    }

    /// A rule fails only if the whole interval breaks it, and passes only if none of it does.
    pub fn of_ceiling(interval: Option<Interval>, ceiling: f64) -> Status {
        match interval {
            Some(Interval { low, .. }) if low > ceiling => Status::Fail,
            Some(Interval { high, .. }) if high <= ceiling => Status::Pass,
            _ => Status::Inconclusive,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub status: Status,
    pub rule: String,
    pub evidence: String,
}

impl Line {
    pub fn against_baseline(
        status: Status,
        rule: &str,
        run: &Run,
        variant: &Variant,
        evidence: &[String],
    ) -> Line {
        Line::new(status, rule, sides(run, variant) + &evidence.join("; "))
    }

    /// For a reader who knows that it is about this variant and the baseline.
    pub fn without_sides(self, run: &Run, variant: &Variant) -> Line {
        match self.evidence.strip_prefix(&sides(run, variant)) {
            Some(rest) => Line::new(self.status, &self.rule, rest),
            None => self,
        }
    }

    pub fn new(status: Status, rule: &str, evidence: impl Into<String>) -> Line {
        Line {
            status,
            rule: rule.to_string(),
            evidence: evidence.into(),
        }
    }
}

fn sides(run: &Run, variant: &Variant) -> String {
    format!("{} against {}: ", variant.name, run.baseline().name)
}

/// What `gate --json` prints.
#[derive(Debug, Clone, Serialize)]
pub struct Judgement {
    /// The worst of the rules'.
    pub status: Status,
    pub rules: Vec<Line>,
}

impl Judgement {
    pub fn of(lines: Vec<Line>) -> Judgement {
        let worst = lines.iter().map(|line| line.status).max();
        Judgement {
            status: worst.unwrap_or(Status::Inconclusive),
            rules: lines,
        }
    }
}
