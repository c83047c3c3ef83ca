//! How a run stands against the limits on its losses, as the gate would judge it now.

use super::analyse::{Awaited, comparisons_so_far};
use super::outcome::Outcome;
use crate::record::Quantity;
use crate::record::judgement::Status;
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
            let mut status = comparison.status_within(limit.share);
            if let (Quantity::BuildTime, Some(counts)) =
                (limit.quantity, of(Quantity::Instructions))
            {
                status = status.with_counts(Some(comparison), counts, limit.share);
            }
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
