//! One comparison of two commits. It looks at a few layouts, and doubles them until it can decide.

use crate::error::Result;
use crate::measure::Outcome;
use crate::record::bisection::{Look, ProbeOutcome, TimedLook};
use crate::record::{Interval, Run, Schedule};
use crate::stats::{Pair, compare};

const FIRST_LAYOUTS: usize = 8;

pub struct LookRequest {
    /// Positions in the range: the older commit, and the newer.
    pub commits: [usize; 2],
    pub layouts: usize,
    /// That of the probe's first look, so that all its looks use one clock.
    pub schedule: Option<Schedule>,
}

pub trait Prober {
    /// Times the two commits on layouts that no earlier look has had.
    fn look(&mut self, request: &LookRequest) -> Result<Look>;
}

/// What a whole run of two commits adds to a probe.
pub fn timed_look(run: &Run, outcome: &Outcome) -> TimedLook {
    let [older, newer] = [0, 1].map(|at| run.variants[at].samples.iter().copied());
    let [older_code, newer_code] = [0, 1].map(|at| outcome.variants[at].facts.code.code);
    let time = run.comparisons.first();
    TimedLook {
        schedule: run.schedule,
        seconds: older.zip(newer).map(<[f64; 2]>::from).collect(),
        layout_allowance: time.and_then(|time| time.layout_allowance),
        is_same_code: older_code.is_some() && older_code == newer_code,
        misses_waiting: time.is_some_and(|time| time.missed_waiting().is_some()),
        warnings: run.warnings.clone(),
    }
}

pub struct Finding {
    pub outcome: ProbeOutcome,
    pub ratio: f64,
    pub interval: Option<Interval>,
    pub layouts: usize,
    /// The code cannot be relinked, and the allowance for that exceeds the threshold.
    pub is_limited_by_layout: bool,
    pub warnings: Vec<String>,
}

pub enum Probed {
    Found(Finding),
    Unusable { position: usize, why: String },
}

/// The number of layouts after each look.
fn layouts_after_each_look(most: usize) -> Vec<usize> {
    let doubling = std::iter::successors(Some(FIRST_LAYOUTS), |layouts| Some(2 * layouts));
    // A look needs two layouts at least, or it would have no blocks of its own.
    doubling
        .take_while(|layouts| layouts + 1 < most)
        .chain([most])
        .collect()
}

/// `threshold` is a share. Without a `schedule`, the first look chooses one.
pub fn probe(
    prober: &mut dyn Prober,
    commits: [usize; 2],
    threshold: f64,
    most_layouts: usize,
    mut schedule: Option<Schedule>,
) -> Result<Probed> {
    let looks = layouts_after_each_look(most_layouts);
    let mut blocks: Vec<Vec<Pair>> = Vec::new();
    let mut allowance: f64 = 0.0;
    let mut finding = Finding {
        outcome: ProbeOutcome::Unclear,
        ratio: 1.0,
        interval: None,
        layouts: 0,
        is_limited_by_layout: false,
        warnings: Vec::new(),
    };
    for total in &looks {
        let layouts = total - finding.layouts;
        let look = match prober.look(&LookRequest {
            commits,
            layouts,
            schedule,
        })? {
            Look::Timed(look) => look,
            Look::Unusable { position, why } => return Ok(Probed::Unusable { position, why }),
        };
        if look.misses_waiting {
            let by_wall_time = Some(Schedule::InTurn);
            return probe(prober, commits, threshold, most_layouts, by_wall_time);
        }
        schedule = Some(look.schedule);
        allowance = allowance.max(look.layout_allowance.unwrap_or(0.0));
        blocks.extend(
            look.seconds
                .iter()
                .map(|&[against, variant]| vec![Pair { variant, against }]),
        );
        // Every look is a chance to be wrong, so the interval holds for all of them together.
        let ratio = compare(&blocks, looks.len()).with_allowance(allowance);
        finding.ratio = ratio.value;
        finding.interval = ratio.interval().map(Interval::from);
        finding.layouts = *total;
        if look.is_same_code {
            finding.outcome = ProbeOutcome::Same;
            break;
        }
        finding.warnings.extend(look.warnings);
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
