//! The calls that one function makes more or less often, and which of them are one change.

use std::collections::BTreeSet;

use super::{Cause, Pair, Scope};
use crate::profile::names::is_libc_routine;
use crate::profile::work::{CallGraph, Edge};

/// The calls of one function by another, before and after.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub callee: &'a str,
    pub edges: [Edge<'a>; 2],
}

impl<'a> Call<'a> {
    pub fn all_by(caller: &str, graphs: &[&CallGraph<'a>; 2]) -> Vec<Call<'a>> {
        let nodes = graphs.iter().filter_map(|graph| graph.nodes.get(caller));
        let callees: BTreeSet<&str> = nodes.flat_map(|it| it.callees.keys().copied()).collect();
        let call = |callee: &'a str| Call {
            callee,
            edges: graphs.each_ref().map(|graph| graph.edge(caller, callee)),
        };
        callees.into_iter().map(call).collect()
    }

    pub fn added_calls(&self) -> f64 {
        self.edges[1].calls as f64 - self.edges[0].calls as f64
    }

    /// The added calls that do not merely follow from how often the caller itself is called.
    pub fn own_added_calls(&self, caller_calls: [u64; 2]) -> f64 {
        own_change(self.edges.map(|edge| edge.calls), caller_calls)
    }

    /// What the added calls cost, each at the average of the side that makes more. That is never
    /// more than all the calls changed by, since those that came or went may be the cheap ones.
    /// Nobody edits the C library, so any change in it is that of its caller's arguments.
    pub fn added_instructions(&self) -> f64 {
        let edge = self.edges[usize::from(self.added_calls() > 0.0)];
        let average = edge.instructions as f64 / edge.calls.max(1) as f64;
        let change = self.edges[1].instructions as f64 - self.edges[0].instructions as f64;
        if is_libc_routine(self.callee) {
            return change;
        }
        within(self.added_calls() * average, change)
    }

    /// The part of that which does not merely follow from how often the caller itself is called.
    pub fn own_added_instructions(&self, caller_calls: [u64; 2]) -> f64 {
        if is_libc_routine(self.callee) {
            return own_change(self.edges.map(|edge| edge.instructions), caller_calls);
        }
        let share = self.own_added_calls(caller_calls).abs() / self.added_calls().abs().max(1.0);
        share * self.added_instructions()
    }
}

/// Brings a value to between zero and `limit`.
fn within(value: f64, limit: f64) -> f64 {
    value.clamp(limit.min(0.0), limit.max(0.0))
}

fn own_change(counts: [u64; 2], caller_calls: [u64; 2]) -> f64 {
    let [before, after] = counts.map(|count| count as f64);
    let growth = caller_calls[1].max(1) as f64 / caller_calls[0].max(1) as f64;
    within(after - before * growth, after - before)
}

/// Calls of one caller that are shown as one cause.
pub struct Group<'a> {
    /// It gives the cause its name.
    pub main: Call<'a>,
    pub replaced_by: Option<&'a str>,
    /// With `main`.
    pub calls: Vec<Call<'a>>,
}

/// `changed` has the largest first. A caller that makes some calls in place of others has one
/// change, since the new calls alone would read as a loss. Otherwise each call is a change.
pub fn grouped<'a>(changed: &[Call<'a>], before: &CallGraph) -> Vec<Group<'a>> {
    let is_fewer = |call: &Call| call.added_calls() < 0.0;
    let Some(main) = changed.iter().find(|call| is_fewer(call)) else {
        return changed.iter().map(Group::of).collect();
    };
    // A function that was inlined leaves its own calls to its caller.
    let is_inherited = |call: &Call| before.edge(main.callee, call.callee).calls > 0;
    let is_new = |call: &Call| call.edges[0].calls == 0;
    let (calls, others): (Vec<Call>, Vec<Call>) = changed
        .iter()
        .partition(|it| is_fewer(it) || is_new(it) || is_inherited(it));
    if calls.iter().all(is_fewer) {
        return changed.iter().map(Group::of).collect();
    }
    // Inlining cannot make the calls of a function cost more than the function did.
    let is_own = |call: &Call| {
        !is_inherited(call) || call.edges[1].instructions > main.edges[0].instructions
    };
    let replacement = calls.iter().find(|call| is_new(call) && is_own(call));
    let exchange = Group {
        main: *main,
        replaced_by: replacement.map(|call| call.callee),
        calls,
    };
    [exchange]
        .into_iter()
        .chain(others.iter().map(Group::of))
        .collect()
}

impl<'a> Group<'a> {
    pub fn of(call: &Call<'a>) -> Group<'a> {
        Group {
            main: *call,
            replaced_by: None,
            calls: vec![*call],
        }
    }

    /// Without instructions.
    pub fn to_cause(&self, caller: &str, pair: &Pair) -> Cause {
        let [before, after] = self.main.edges;
        let percent = |graph: &CallGraph| {
            let edges = self
                .calls
                .iter()
                .map(|call| graph.edge(caller, call.callee));
            edges.map(|edge| edge.percent).sum()
        };
        let cause = Cause {
            symbol: self.main.callee.into(),
            caller: Some(caller.into()),
            scope: Scope::Calls,
            replaced_by: self.replaced_by.map(String::from),
            calls_before: Some(before.calls),
            calls_after: Some(after.calls),
            ms: pair.milliseconds(percent),
            ..Cause::default()
        };
        cause.at(if after.calls > before.calls {
            after.at
        } else {
            before.at
        })
    }
}
