//! How a run stands against the limits on its losses.

use super::analyse::{Awaited, comparisons_so_far};
use super::outcome::Outcome;
use crate::record::judgement::{FAR_PAST_THE_RULE, Status};
use crate::record::{Comparison, Quantity};
use crate::spec::{Goal, LossLimit, Spec};

pub struct Standing(Vec<JudgedLimit>);

struct JudgedLimit {
    limit: LossLimit,
    status: Status,
}

impl Standing {
    /// It leaves out a limit on what the run does not measure, which no round would decide.
    pub fn of(spec: &Spec, outcome: &Outcome) -> Standing {
        if spec.loss_limits.is_empty() {
            return Standing(Vec::new());
        }
        let comparisons = comparisons_so_far(spec, outcome);
        let judged = |&limit: &LossLimit| {
            let of = |quantity| comparisons.of(quantity, &spec.variants[limit.variant].name);
            let comparison = of(limit.quantity)?;
            let status = match (limit.quantity, of(Quantity::Instructions)) {
                (Quantity::BuildTime, Some(counts)) => with_counts(comparison, counts, limit.share),
                _ => comparison.status_within(limit.share),
            };
            Some(JudgedLimit { limit, status })
        };
        Standing(spec.loss_limits.iter().filter_map(judged).collect())
    }

    fn with(&self, status: Status) -> impl Iterator<Item = LossLimit> {
        let matching = self.0.iter().filter(move |it| it.status == status);
        matching.map(|it| it.limit)
    }

    pub fn all_hold(&self) -> bool {
        self.with(Status::Pass).count() == self.0.len()
    }

    /// One broken limit decides the whole, so then none is open.
    fn open(&self) -> impl Iterator<Item = LossLimit> {
        let is_broken = self.with(Status::Fail).next().is_some();
        self.with(Status::Inconclusive).filter(move |_| !is_broken)
    }

    /// Whether more rounds may decide an open limit on this time.
    pub fn waits_for(&self, time: &Awaited) -> bool {
        self.open().any(|limit| {
            (limit.quantity, limit.variant) == (time.quantity, time.variant)
                && !time.estimate.is_clear(Goal::Limit(limit.share))
        })
    }

    /// Whether a limit is open that is judged build by build, as one on size or recall is.
    pub fn waits_for_rebuilds(&self) -> bool {
        self.open().any(|limit| !limit.quantity.is_time())
    }
}

/// Counts miss the caches, so their pass ends the timing only once that rules out a large loss.
fn with_counts(time: &Comparison, counts: &Comparison, limit: f64) -> Status {
    let by_both = time
        .status_within(limit)
        .with_counts(Some(time), counts, limit);
    let far_past = (1.0 + limit) * FAR_PAST_THE_RULE - 1.0;
    by_both.max(time.status_within(far_past))
}
