//! What the gate answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Comparison, Interval, Run, Variant, Verdict};

/// Counts miss waiting and I/O. So they cannot vouch for a build whose measured time is more than
/// this factor past the rule, however uncertain that time is.
pub const FAR_PAST_THE_RULE: f64 = 1.1;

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

    /// For the status of a build's `time` against the share `limit`. A clear pass by the time or by
    /// the instructions stands unless the other fails.
    pub fn with_counts(self, time: Option<&Comparison>, counts: &Comparison, limit: f64) -> Status {
        let ceiling = 1.0 + limit;
        let can_vouch = |time: &Comparison| {
            let is_seen_past_the_rule = time.verdict == Verdict::Slower && time.ratio > ceiling;
            let with_waiting = counts.ratio + time.extra_waiting.unwrap_or(0.0);
            let is_near = time.ratio <= ceiling * FAR_PAST_THE_RULE;
            is_near && !is_seen_past_the_rule && with_waiting <= ceiling
        };
        match (self, counts.status_within(limit)) {
            (Status::Pass, Status::Inconclusive) => Status::Pass,
            (Status::Inconclusive, Status::Pass) if time.is_some_and(can_vouch) => Status::Pass,
            (_, by_counts) => self.max(by_counts),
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
