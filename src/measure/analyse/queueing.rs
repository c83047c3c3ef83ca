//! Whether a wall time tells of a busy machine more than of the build.

use crate::measure::outcome::{Outcome, Timing, VariantOutcome};
use crate::record::{Clock, Schedule, Variant, Warning};
use crate::units;

/// From this share on, a build takes half as long again as on a quiet machine.
const NOTEWORTHY_SHARE: f64 = 1.0 / 3.0;

/// The kernel's figure also holds the queueing just before and after a statement, which outweighs a
/// shorter build.
const SHORTEST_SECONDS: f64 = 0.02;

/// The share of these builds' wall time that was spent in the queue for a core, if it is large.
fn large_share<'a>(builds: impl Iterator<Item = &'a Timing>) -> Option<f64> {
    let (mut queueing, mut wall) = (0.0, 0.0);
    for build in builds.filter(|build| build.wall >= SHORTEST_SECONDS) {
        queueing += build.queueing();
        wall += build.wall;
    }
    Some(queueing / wall).filter(|share| (NOTEWORTHY_SHARE..1.0).contains(share))
}

/// For a run whose result is in wall time.
pub fn warning(outcome: &Outcome, at: usize, variant: &Variant) -> Option<Warning> {
    outcome
        .plan
        .as_ref()
        .filter(|plan| plan.clock == Clock::Wall)?;
    let share = large_share(outcome.timings(at))?;

    Some(Warning::Queueing {
        variant: variant.name.clone(),
        queued: share,
        quiet_seconds: (1.0 - share) * variant.seconds?,
    })
}

/// For a run whose result is in CPU time, and which shows the warm-up's wall time beside it.
pub fn note(outcome: &Outcome, measured: &VariantOutcome, name: &str) -> Option<String> {
    outcome
        .plan
        .as_ref()
        .filter(|plan| plan.schedule == Schedule::Paired)?;
    let share = large_share(measured.warmup.iter().map(|warmup| &warmup.timing))?;
    Some(format!(
        "{} of the wall time of {name}'s warm-up was spent in the queue for a core; the verdict is \
         in CPU time, which leaves that out",
        units::share(share)
    ))
}
