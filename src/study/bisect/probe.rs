//! One comparison of two commits, which goes on until it can be set against the threshold.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::measure::against_threshold;
use crate::record::bisection::ProbeOutcome;
use crate::record::{Comparison, Interval, Schedule, Verdict, Warning};

#[derive(Debug)]
pub struct PairRequest {
    /// Positions in the range: the older commit, and the newer.
    pub commits: [usize; 2],
    /// `None` to have the warm-up builds choose.
    pub schedule: Option<Schedule>,
}

pub trait PairTimer {
    /// Times the two commits on layouts that no earlier run has had.
    fn time(&mut self, request: &PairRequest) -> Result<Probed>;
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Probed {
    Found(Finding),
    /// One of the two did not compile, or its build failed.
    Unusable {
        position: usize,
        why: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    pub ratio: f64,
    pub interval: Option<Interval>,
    pub layouts: usize,
    /// Where the code could not be linked in several layouts.
    pub layout_allowance: Option<f64>,
    /// The two commits compile to the same code.
    pub is_same_code: bool,
    /// The ratio is of CPU time, and the commits differ in what that leaves out.
    pub misses_waiting: bool,
    pub warnings: Vec<Warning>,
}

impl Finding {
    /// `time` compares the build times.
    pub fn of(time: &Comparison, layouts: usize, is_same_code: bool, warnings: &[Warning]) -> Self {
        Finding {
            ratio: time.ratio,
            interval: time.interval,
            layouts,
            layout_allowance: time.layout_allowance,
            is_same_code,
            misses_waiting: time.missed_waiting().is_some(),
            // Commits that change no code are common in a range, and nothing to warn of.
            warnings: if is_same_code { &[] } else { warnings }.to_vec(),
        }
    }

    /// `threshold` is a share.
    pub fn outcome(&self, threshold: f64) -> ProbeOutcome {
        let verdict = |interval| against_threshold(self.ratio, interval, threshold);
        match self.interval.map(verdict) {
            _ if self.is_same_code => ProbeOutcome::Same,
            Some(Verdict::Same) => ProbeOutcome::Same,
            Some(Verdict::Slower) => ProbeOutcome::Slower,
            Some(Verdict::Faster) => ProbeOutcome::Faster,
            _ => ProbeOutcome::Unclear,
        }
    }

    /// The code cannot be relinked, and the allowance for that exceeds the threshold.
    pub fn is_limited_by_layout(&self, threshold: f64) -> bool {
        self.layout_allowance.is_some_and(|it| it >= threshold)
    }
}

/// Commits that differ in their waiting are timed again, by the wall clock.
pub fn probe(timer: &mut dyn PairTimer, commits: [usize; 2]) -> Result<Probed> {
    let mut request = PairRequest {
        commits,
        schedule: None,
    };
    match timer.time(&request)? {
        Probed::Found(finding) if finding.misses_waiting => {
            request.schedule = Some(Schedule::InTurn);
            timer.time(&request)
        }
        probed => Ok(probed),
    }
}
