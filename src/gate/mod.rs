//! Rules over a run's record, each giving one line with its evidence. It reads no clock and builds nothing.

mod history;
mod rules;

use crate::error::Result;
use crate::record::Interval;
use crate::record::{Opened, Run};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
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
    fn of_ceiling(interval: Option<Interval>, ceiling: f64) -> Status {
        match interval {
            Some(Interval { low, .. }) if low > ceiling => Status::Fail,
            Some(Interval { high, .. }) if high <= ceiling => Status::Pass,
            _ => Status::Inconclusive,
        }
    }
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Line {
    pub status: Status,
    pub rule: String,
    pub evidence: String,
}

/// `NAME=PERCENT`.
#[derive(Debug, Clone)]
pub struct Bound {
    pub name: String,
    pub percent: f64,
}

#[derive(Debug, Default)]
pub struct Rules {
    pub older: Option<Run>,
    pub max_slowdown: Option<f64>,
    pub speedups: Vec<Bound>,
    pub shares: Vec<Bound>,
}

pub fn judge(opened: &Opened, rules: &Rules) -> Result<Vec<Line>> {
    let run = &opened.run;
    let mut lines = rules::correctness(run);
    match (&rules.older, rules.max_slowdown) {
        (Some(older), limit) => lines.extend(history::compare(run, older, limit)?),
        (None, Some(limit)) => lines.extend(rules::slowdowns(run, limit)),
        (None, None) => {}
    }
    for speedup in &rules.speedups {
        lines.push(rules::speedup(run, speedup)?);
    }
    for share in &rules.shares {
        lines.extend(rules::shares(opened, share)?);
    }
    Ok(lines)
}
