//! One comparison of two commits. It looks at a few layouts, and doubles them until it can decide.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::measure::Outcome;
use crate::record::bisection::ProbeOutcome;
use crate::record::{Interval, Quantity, Run, Schedule, Warning};
use crate::stats::{Pair, compare};

const FIRST_LAYOUTS: usize = 8;

#[derive(Debug)]
pub struct BatchRequest {
    /// Positions in the range: the older commit, and the newer.
    pub commits: [usize; 2],
    pub layouts: usize,
    /// The schedule of the probe's first batch, so that all its batches use one clock.
    pub schedule: Option<Schedule>,
}

/// One run of two commits on fresh layouts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Batch {
    Timed(TimedBatch),
    /// One of the two did not compile, or its build failed.
    Unusable {
        position: usize,
        why: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TimedBatch {
    pub schedule: Schedule,
    /// For each layout, the seconds of the older commit and of the newer.
    pub seconds: Vec<[f64; 2]>,
    /// Where the code could not be linked in several layouts.
    pub layout_allowance: Option<f64>,
    /// The two commits compile to the same code.
    pub is_same_code: bool,
    /// The seconds are CPU time, and the commits differ in what that leaves out.
    pub misses_waiting: bool,
    pub warnings: Vec<Warning>,
}

pub trait PairTimer {
    /// Times the two commits on layouts that no earlier batch has had.
    fn batch(&mut self, request: &BatchRequest) -> Result<Batch>;
}

/// What a whole run of two commits adds to a probe.
pub fn timed_batch(run: &Run, outcome: &Outcome) -> TimedBatch {
    let [older, newer] = [0, 1].map(|at| run.variants[at].samples.iter().copied());
    let [older_code, newer_code] = [0, 1].map(|at| outcome.variants[at].facts.code.code);
    let time = run.comparisons.all(Quantity::BuildTime).next();
    TimedBatch {
        schedule: run.schedule,
        seconds: older.zip(newer).map(<[f64; 2]>::from).collect(),
        layout_allowance: time.and_then(|time| time.layout_allowance),
        is_same_code: older_code.is_some() && older_code == newer_code,
        misses_waiting: time.is_some_and(|time| time.missed_waiting().is_some()),
        warnings: run.metadata.warnings.clone(),
    }
}

pub struct Finding {
    pub outcome: ProbeOutcome,
    pub ratio: f64,
    pub interval: Option<Interval>,
    pub layouts: usize,
    /// The code cannot be relinked, and the allowance for that exceeds the threshold.
    pub is_limited_by_layout: bool,
    pub warnings: Vec<Warning>,
}

pub enum Probed {
    Found(Finding),
    Unusable { position: usize, why: String },
}

/// The number of layouts after each batch.
fn layouts_after_each_batch(most: usize) -> Vec<usize> {
    let doubling = std::iter::successors(Some(FIRST_LAYOUTS), |layouts| Some(2 * layouts));
    // A batch needs two layouts at least, or it would have no groups of its own.
    doubling
        .take_while(|layouts| layouts + 1 < most)
        .chain([most])
        .collect()
}

/// `threshold` is a share. Without a `schedule`, the first batch chooses one.
pub fn probe(
    timer: &mut dyn PairTimer,
    commits: [usize; 2],
    threshold: f64,
    most_layouts: usize,
    mut schedule: Option<Schedule>,
) -> Result<Probed> {
    let batches = layouts_after_each_batch(most_layouts);
    let mut groups: Vec<Vec<Pair>> = Vec::new();
    let mut allowance: f64 = 0.0;
    let mut finding = Finding {
        outcome: ProbeOutcome::Unclear,
        ratio: 1.0,
        interval: None,
        layouts: 0,
        is_limited_by_layout: false,
        warnings: Vec::new(),
    };
    for total in &batches {
        let layouts = total - finding.layouts;
        let batch = match timer.batch(&BatchRequest {
            commits,
            layouts,
            schedule,
        })? {
            Batch::Timed(batch) => batch,
            Batch::Unusable { position, why } => return Ok(Probed::Unusable { position, why }),
        };
        if batch.misses_waiting {
            let by_wall_time = Some(Schedule::InTurn);
            return probe(timer, commits, threshold, most_layouts, by_wall_time);
        }
        schedule = Some(batch.schedule);
        allowance = allowance.max(batch.layout_allowance.unwrap_or(0.0));
        groups.extend(
            batch
                .seconds
                .iter()
                .map(|&[against, variant]| vec![Pair { variant, against }]),
        );
        // Every batch is a chance to be wrong, so the interval holds for all of them together.
        let ratio = compare(&groups, batches.len()).with_allowance(allowance);
        finding.ratio = ratio.value;
        finding.interval = ratio.interval().map(Interval::from);
        finding.layouts = *total;
        if batch.is_same_code {
            finding.outcome = ProbeOutcome::Same;
            break;
        }
        finding.warnings.extend(batch.warnings);
        finding.is_limited_by_layout = allowance >= threshold;
        finding.outcome = decide(ratio.value, finding.interval, threshold);
        // Within the allowance, no number of rounds would decide.
        let is_hopeless = finding.is_limited_by_layout && (ratio.value - 1.0).abs() < allowance;
        if finding.outcome != ProbeOutcome::Unclear || is_hopeless {
            break;
        }
    }
    Ok(Probed::Found(finding))
}

/// A difference of under half the threshold is followed until it is shown to be within it.
fn decide(ratio: f64, interval: Option<Interval>, threshold: f64) -> ProbeOutcome {
    let Some(Interval { low, high }) = interval else {
        return ProbeOutcome::Unclear;
    };
    let limit = 1.0 + threshold;
    if high < limit && low > 1.0 / limit {
        ProbeOutcome::Same
    } else if low > 1.0 && ratio > limit.sqrt() {
        ProbeOutcome::Slower
    } else if high < 1.0 && ratio < 1.0 / limit.sqrt() {
        ProbeOutcome::Faster
    } else {
        ProbeOutcome::Unclear
    }
}
