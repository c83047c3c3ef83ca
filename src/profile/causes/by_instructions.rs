//! Causes from exact instructions.
//!
//! A function's own change is that of its body, plus what the calls that it added cost, minus what
//! the added calls of it cost. So a function that is merely called more often has none, nor has one
//! that runs on one side only, and the own changes of all functions add up to the whole change.

use std::collections::BTreeMap;

use super::changed_calls::{Call, Group, grouped};
use super::{Cause, Pair, Scope};
use crate::profile::lines::SourceLine;
use crate::profile::work::{CallGraph, Work};

/// Below both of these, a change is not listed. Two clusters differ in their catalogs and in the
/// state of the allocator, which moves a count by some ten thousand instructions.
const SMALLEST_SHARE: f64 = 2e-3;
const FEWEST_INSTRUCTIONS: f64 = 1e5;
const SMALLEST_WHOLE_CHANGE: f64 = 0.01;
/// A function that was only renamed is listed if it has this share of the work.
const SMALLEST_RENAMED_SHARE: f64 = 0.01;
/// Where builds draw random numbers, a change must be this many times that of the function between
/// two counts of one side, and of any function. One repeat says little of the spread.
const TIMES_ITS_NOISE: f64 = 8.0;
const TIMES_ANY_NOISE: f64 = 2.0;
/// Calls that cost less than this share of a function's largest changed call are part of its body.
const SMALLEST_PART: f64 = 0.1;

fn own_changes<'a>(graphs: &[&CallGraph<'a>; 2]) -> BTreeMap<&'a str, f64> {
    let mut changes: BTreeMap<&str, f64> = BTreeMap::new();
    for (graph, sign) in graphs.iter().zip([-1.0, 1.0]) {
        for (symbol, node) in &graph.nodes {
            *changes.entry(symbol).or_default() += sign * node.instructions as f64;
        }
    }
    for caller in Vec::from_iter(changes.keys().copied()) {
        for call in Call::all_by(caller, graphs) {
            let added = call.added_instructions();
            *changes.entry(caller).or_default() += added;
            *changes.entry(call.callee).or_default() -= added;
        }
    }
    changes
}

/// How large each function's own change is between two counts of the same build.
fn noise(sides: [&Work; 2]) -> BTreeMap<&str, f64> {
    let mut noise: BTreeMap<&str, f64> = BTreeMap::new();
    for work in sides {
        let Some(repeat) = &work.repeat else {
            continue;
        };
        for (symbol, change) in own_changes(&[work, repeat].map(CallGraph::of_work).each_ref()) {
            let largest = noise.entry(symbol).or_default();
            *largest = largest.max(change.abs());
        }
    }
    noise
}

/// Another tool's file has no rows, and may be of a very small program.
fn fewest_instructions(work: &Work) -> f64 {
    if work.rows > 0 {
        FEWEST_INSTRUCTIONS
    } else {
        1.0
    }
}

/// Whether the sums of all instructions differ by more than they would for the same code.
pub fn has_whole_changed(sides: [&Work; 2]) -> bool {
    let whole = |work: &Work| work.instructions().unwrap_or(0) as f64;
    let repeats = sides
        .iter()
        .filter_map(|it| Some((whole(it.repeat.as_ref()?) - whole(it)).abs()));
    let least = (SMALLEST_WHOLE_CHANGE * whole(sides[0]))
        .max(TIMES_ITS_NOISE * repeats.fold(0.0, f64::max));
    (whole(sides[1]) - whole(sides[0])).abs() >= least.max(5.0 * fewest_instructions(sides[0]))
}

pub fn causes(pair: &Pair, work: [&Work; 2]) -> Vec<Cause> {
    let whole = work[0].instructions().unwrap_or(0) as f64;
    let noise = noise(work);
    let any_noise = noise.values().copied().fold(0.0, f64::max);
    let floor = (SMALLEST_SHARE * whole)
        .max(fewest_instructions(work[0]))
        .max(TIMES_ANY_NOISE * any_noise);
    let mut causes = Vec::new();
    for (symbol, change) in own_changes(&pair.graphs) {
        if !pair.graphs.iter().all(|graph| graph.has_counted(symbol)) {
            continue;
        }
        let function = ChangedFunction {
            pair,
            work,
            symbol,
            change,
            smallest: floor.max(TIMES_ITS_NOISE * noise.get(symbol).unwrap_or(&0.0)),
        };
        let is_renamed = |cause: &Cause| {
            let Some(new) = &cause.replaced_by else {
                return false;
            };
            let [before, after] = &pair.graphs;
            let [was, is] = [before.edge(symbol, &cause.symbol), after.edge(symbol, new)]
                .map(|it| it.instructions);
            let is_alike = was.abs_diff(is) <= was / 10;
            is_alike
                && !after.has_counted(&cause.symbol)
                && was as f64 >= SMALLEST_RENAMED_SHARE * whole
        };
        let is_listed = |cause: &Cause| {
            let is_large = change.abs().min(size(cause)) >= function.smallest;
            is_large || is_renamed(cause)
        };
        causes.extend(function.causes().into_iter().filter(is_listed));
    }
    causes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    causes
}

fn size(cause: &Cause) -> f64 {
    cause.added_instructions().unwrap_or(0.0).abs()
}

struct ChangedFunction<'p, 'a> {
    pair: &'p Pair<'a>,
    work: [&'p Work; 2],
    symbol: &'a str,
    /// Its own change, in instructions.
    change: f64,
    /// A smaller change may be noise.
    smallest: f64,
}

impl ChangedFunction<'_, '_> {
    /// Together they have its whole own change.
    fn causes(&self) -> Vec<Cause> {
        let graphs = &self.pair.graphs;
        let own_calls = graphs.each_ref().map(|it| it.nodes[self.symbol].calls);
        let cost = |call: &Call| call.own_added_instructions(own_calls);
        let mut changed = Call::all_by(self.symbol, graphs);
        changed.sort_by(|a, b| cost(b).abs().total_cmp(&cost(a).abs()));
        let largest = changed.first().map_or(0.0, |call| cost(call).abs());
        changed.retain(|call| {
            let is_part = cost(call) < 0.0 || cost(call) >= SMALLEST_PART * largest;
            is_part && cost(call).abs() >= self.smallest / 2.0
        });

        let groups = grouped(&changed, graphs[0]);
        let cost_of = |group: &Group| group.calls.iter().map(cost).sum::<f64>();
        let of_calls: f64 = groups.iter().map(cost_of).sum();
        let of_body = self.change - of_calls;
        // The body sets up its calls, and takes over the work of one that is inlined.
        let moved: f64 = changed.iter().map(|call| cost(call).abs()).sum();
        let is_body_apart =
            groups.is_empty() || (of_body * of_calls >= 0.0 && of_body.abs() > moved);
        let mut causes = Vec::new();
        for group in &groups {
            let mut change = cost_of(group);
            if !is_body_apart {
                let own: f64 = group.calls.iter().map(|call| cost(call).abs()).sum();
                change += of_body * own / moved;
            }
            let counted = [0, 1].map(|side| {
                let edges = group.calls.iter().map(|call| call.edges[side]);
                edges.map(|edge| edge.instructions).sum()
            });
            let cause = group.to_cause(self.symbol, self.pair);
            causes.push(with_instructions(cause, counted, change));
        }
        if is_body_apart {
            causes.push(self.body(of_body));
        }
        causes
    }

    fn body(&self, change: f64) -> Cause {
        let [before, after] = self.work.map(|work| work.function(self.symbol));
        let cause = Cause {
            symbol: self.symbol.into(),
            caller: self.pair.main_caller(self.symbol),
            scope: Scope::Body,
            calls_before: before.map(|function| function.calls),
            calls_after: after.map(|function| function.calls),
            ms: self.pair.self_milliseconds(self.symbol),
            ..Cause::default()
        };
        let counted = [before, after].map(|it| it.and_then(|it| it.instructions).unwrap_or(0));
        with_instructions(cause.at(self.changed_line(change)), counted, change)
    }

    /// The costliest line on the costlier side whose count no line of the other side has. A patch
    /// moves lines, so their numbers cannot be compared.
    fn changed_line(&self, change: f64) -> Option<&SourceLine> {
        let [before, after] = self.work.map(|work| {
            let mut lines: BTreeMap<&SourceLine, u64> = BTreeMap::new();
            for line in work.lines.iter().filter(|line| line.symbol == self.symbol) {
                *lines.entry(line.place.in_own_file()).or_default() += line.instructions;
            }
            lines
        });
        let (costlier, other) = if change > 0.0 {
            (after, before)
        } else {
            (before, after)
        };
        let is_new = |count: &u64| other.values().all(|other| other != count);
        let new = costlier.iter().filter(|(_, count)| is_new(count));
        new.max_by_key(|(_, count)| **count).map(|(line, _)| *line)
    }
}

/// Adds what was counted elsewhere to the side that has it, so that the two differ by `change`.
fn with_instructions(cause: Cause, [before, after]: [u64; 2], change: f64) -> Cause {
    let elsewhere = (change - (after as f64 - before as f64)).round();
    Cause {
        instructions_before: Some(before + (-elsewhere).max(0.0) as u64),
        instructions_after: Some(after + elsewhere.max(0.0) as u64),
        ..cause
    }
}
