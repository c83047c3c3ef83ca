//! One comparison of two commits. It looks at a few layouts, and doubles them until it can decide.

use crate::error::Result;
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
pub fn timed_look(run: &Run) -> TimedLook {
    let [older, newer] = [0, 1].map(|at| run.variants[at].samples.iter().copied());
    TimedLook {
        schedule: run.schedule,
        seconds: older.zip(newer).map(<[f64; 2]>::from).collect(),
        layout_allowance: run
            .comparisons
            .first()
            .and_then(|found| found.layout_allowance),
        warnings: run.warnings.clone(),
    }
}

pub struct Finding {
    pub outcome: ProbeOutcome,
    pub ratio: f64,
    pub interval: Option<Interval>,
    pub layouts: usize,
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

/// `threshold` is a share.
pub fn probe(
    prober: &mut dyn Prober,
    commits: [usize; 2],
    threshold: f64,
    most_layouts: usize,
) -> Result<Probed> {
    let looks = layouts_after_each_look(most_layouts);
    let mut blocks: Vec<Vec<Pair>> = Vec::new();
    let mut schedule = None;
    let mut allowance: f64 = 0.0;
    let mut finding = Finding {
        outcome: ProbeOutcome::Unclear,
        ratio: 1.0,
        interval: None,
        layouts: 0,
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
        finding.warnings.extend(look.warnings);
        finding.outcome = decide(ratio.value, finding.interval, threshold);
        if finding.outcome != ProbeOutcome::Unclear {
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
