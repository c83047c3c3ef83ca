//! Causes from sampled time alone. Each sample counts for the innermost of its functions that both
//! sides have, so a function that was renamed, inlined or replaced is one change at its caller.

use std::collections::BTreeMap;

use super::{Cause, Pair, Scope};
use crate::profile::compare::Change;
use crate::profile::names::libc_routine;

/// With fewer, the error of a share cannot be estimated.
const FEWEST_SAMPLES: u64 = 50;

/// A function's time, with that of the callees which only this side has.
#[derive(Default)]
struct Share<'a> {
    percent: f64,
    only_here: BTreeMap<&'a str, f64>,
}

impl Share<'_> {
    /// The one-sided callee with the most time, if it has a real part in `change` points.
    fn main_callee(&self, change: f64) -> Option<String> {
        let main = self.only_here.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        (*main.1 >= change.abs() / 2.0).then(|| main.0.to_string())
    }
}

/// `None` without stacks, or without the number of samples that tells noise from change.
pub fn causes(pair: &Pair) -> Option<Vec<Cause>> {
    let mut shares: BTreeMap<&str, [Share; 2]> = BTreeMap::new();
    for (side, profile) in pair.profiles.into_iter().enumerate() {
        let stacks = profile
            .stacks
            .as_ref()
            .filter(|_| profile.samples.is_some())?;
        let other = &pair.graphs[1 - side];
        let percent_per_weight = 100.0 / stacks.total();
        for (frames, weight) in stacks.iter() {
            let names: Vec<&str> = frames
                .iter()
                .map(|it| libc_routine(stacks.name(*it)))
                .collect();
            let is_common = |name: &&str| other.nodes.contains_key(name);
            let Some(common) = names.iter().rposition(is_common) else {
                continue;
            };
            let share = &mut shares.entry(names[common]).or_default()[side];
            share.percent += weight * percent_per_weight;
            if let Some(callee) = names.get(common + 1) {
                *share.only_here.entry(callee).or_default() += weight * percent_per_weight;
            }
        }
    }
    let [before, after] = pair.profiles;
    if before.samples.min(after.samples) < Some(FEWEST_SAMPLES) {
        return Some(Vec::new());
    }
    let mut changes: Vec<(f64, Cause)> = Vec::new();
    for (symbol, [was, is]) in shares {
        let change = Change::of_shares(symbol, (before, was.percent), (after, is.percent));
        if change.within_noise != Some(false) {
            continue;
        }
        let points = is.percent - was.percent;
        let mut callees = [was, is].into_iter().flat_map(|it| it.main_callee(points));
        let cause = match callees.next() {
            Some(callee) => Cause {
                symbol: callee,
                caller: Some(symbol.into()),
                scope: Scope::Calls,
                replaced_by: callees.next(),
                ..Cause::default()
            },
            None => Cause {
                symbol: symbol.into(),
                caller: pair.main_caller(symbol),
                ..Cause::default()
            },
        };
        let ms = change.before_ms.map(|_| change.delta);
        changes.push((change.delta.abs(), Cause { ms, ..cause }));
    }
    changes.sort_by(|a, b| b.0.total_cmp(&a.0));
    Some(changes.into_iter().map(|(_, cause)| cause).collect())
}
