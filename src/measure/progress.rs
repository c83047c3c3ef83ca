//! Where the timing stands after a round: whether it ends, and what the user is shown meanwhile.

use std::fmt;

use super::analyse::{Awaited, awaited};
use super::loss_limits::Standing;
use super::outcome::{Grouping, Outcome, Plan};
use crate::record::Quantity;
use crate::spec::Spec;
use crate::units;

pub struct Progress<'a> {
    spec: &'a Spec,
    plan: &'a Plan,
    rounds: usize,
    /// That the rounds have taken.
    seconds: f64,
    /// The comparisons that are not clear yet. `None` before the first look.
    open: Option<Vec<Awaited>>,
    waits_for_rebuilds: bool,
}

impl<'a> Progress<'a> {
    pub fn of(spec: &'a Spec, outcome: &Outcome, plan: &'a Plan, seconds: f64) -> Progress<'a> {
        let rounds = outcome.rounds.len();
        let (mut open, mut waits_for_rebuilds) = (None, false);
        if plan.looks.are_several() && rounds >= plan.looks.first {
            let mut all = awaited(spec, outcome);
            let standing = Standing::of(spec, outcome);
            all.retain(|it| !it.estimate.is_clear(spec.stopping.goal) || standing.waits_for(it));
            waits_for_rebuilds = standing.waits_for_rebuilds();
            open = Some(all);
        }
        Progress {
            spec,
            plan,
            rounds,
            seconds,
            open,
            waits_for_rebuilds,
        }
    }

    pub fn has_ended(&self) -> bool {
        let are_times_clear = self.open.as_ref().is_some_and(Vec::is_empty);
        self.rounds_left() == 0 || (are_times_clear && !self.waits_for_rebuilds)
    }

    fn round_seconds(&self) -> f64 {
        self.seconds / self.rounds as f64
    }

    /// If the answer stays unclear.
    fn rounds_left(&self) -> usize {
        let most = self.plan.looks.last.saturating_sub(self.rounds);
        self.plan.time_limit.map_or(most, |limit| {
            let fitting = ((limit.seconds - self.seconds) / self.round_seconds()) as usize;
            let owed = limit.fewest_rounds.saturating_sub(self.rounds);
            fitting.max(owed).min(most)
        })
    }
}

/// It shows no interval before the first look, at which a stop would not be allowed for.
impl fmt::Display for Progress<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let noise = |it: &&Awaited| it.estimate.ratio.noise().unwrap_or(0.0);
        let open = self.open.iter().flatten();
        if let Some(widest) = open.max_by(|a, b| noise(a).total_cmp(&noise(b)))
            && let Some(interval) = widest.estimate.interval()
        {
            write!(out, "{} ", self.spec.variants[widest.variant].name)?;
            if widest.quantity != Quantity::BuildTime {
                write!(out, "{} ", widest.quantity.definition().name)?;
            }
            let change = units::change(widest.estimate.ratio.value);
            let interval = units::change_interval(interval.low, interval.high);
            write!(out, "{change} ({interval}), ")?;
        }
        let noun = match self.plan.grouping {
            Grouping::Layouts(_) => "layout",
            _ => "round",
        };
        let left = (self.rounds_left() as f64 * self.round_seconds()).ceil();
        let done = units::plural(self.rounds, noun);
        write!(
            out,
            "{done}, at most {} more",
            units::seconds(left.max(1.0))
        )
    }
}
