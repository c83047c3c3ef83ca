//! Functions whose time clearly changed although their work did not.

use super::{Cause, Pair};
use crate::profile::compare::changes;
use crate::profile::names::libc_routine;

/// Counts that differ by less than this share are the same work.
const SAME_WITHIN: f64 = 0.02;

fn is_same(before: Option<u64>, after: Option<u64>) -> bool {
    let [before, after] = [before, after].map(|count| count.unwrap_or(0) as f64);
    (after - before).abs() <= SAME_WITHIN * before
}

pub fn find(pair: &Pair, causes: &[Cause]) -> Vec<Cause> {
    let [before, after] = pair.profiles;
    if before.seconds.is_none() || after.seconds.is_none() {
        return Vec::new();
    }
    let mut shifted = Vec::new();
    for change in changes(before, after) {
        if change.within_noise != Some(false) {
            continue;
        }
        let symbol = libc_routine(&change.symbol);
        let [was, is] = pair
            .profiles
            .map(|profile| profile.work.as_ref()?.function(symbol));
        let entry = Cause {
            symbol: change.symbol.clone(),
            caller: pair.main_caller(symbol),
            calls_before: was.map(|function| function.calls),
            calls_after: is.map(|function| function.calls),
            instructions_before: was.and_then(|function| function.instructions),
            instructions_after: is.and_then(|function| function.instructions),
            ms: Some(change.delta),
            ..Cause::default()
        };
        let is_a_cause = |cause: &Cause| cause.function() == symbol || cause.symbol == symbol;
        if is_same(entry.calls_before, entry.calls_after)
            && is_same(entry.instructions_before, entry.instructions_after)
            && !causes.iter().any(is_a_cause)
        {
            shifted.push(entry);
        }
    }
    shifted
}
