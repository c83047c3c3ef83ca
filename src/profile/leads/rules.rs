//! The pattern of calls that makes each kind of lead.

use std::collections::{BTreeMap, BTreeSet};

use super::families::{Family, family};
use super::{Lead, LeadKind};
use crate::profile::work::{CallGraph, Edge, Work};
use crate::profile::{Profile, Stacks};

/// A call that is made this often for each row is in an inner loop.
const INNER_LOOP_CALLS: f64 = 4.0;
/// The smallest share worth a look, in percent. A call costs more time than its few instructions
/// suggest, so in an inner loop a small share is enough.
const SMALLEST_IN_INNER_LOOP: f64 = 0.5;
const SMALLEST_ELSEWHERE: f64 = 4.0;
/// With no more instructions, the C library has handled at most about 128 bytes, or a reset has
/// found its context empty.
const SHORT_CALL: f64 = 24.0;
/// Calling a function and returning takes about this many instructions on both sides.
const TINY_CALL: f64 = 8.0;
/// Where only calls were counted, time stands in for instructions at this rate. It is on the low
/// side, since samples stray into short functions.
const INSTRUCTIONS_PER_NANOSECOND: f64 = 2.0;

struct Rules<'a> {
    graph: CallGraph<'a>,
    work: &'a Work,
    /// What one percent of the build is for each row, in instructions.
    percent_per_row: f64,
    /// `None` where only calls were counted.
    instructions: Option<u64>,
    /// The functions that each caller reaches through the function manager.
    targets: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

pub fn apply(profile: &Profile, table_rows: u64) -> Option<Vec<Lead>> {
    let work = profile.work.as_deref().filter(|work| work.rows > 0)?;
    let instructions = work.instructions();
    let per_row = match instructions {
        Some(all) => work.per_row(all),
        None => INSTRUCTIONS_PER_NANOSECOND * 1e9 * profile.seconds? / table_rows.max(1) as f64,
    };
    let rules = Rules {
        graph: CallGraph::of(profile),
        work,
        percent_per_row: per_row / 100.0,
        instructions,
        targets: targets(work.stacks.as_ref().or(profile.stacks.as_ref())?),
    };
    let mut leads = Vec::new();
    for (caller, node) in &rules.graph.nodes {
        for (callee, edge) in node.callees.iter().filter(|(_, edge)| edge.calls > 0) {
            leads.extend(rules.lead(caller, callee, *edge));
        }
    }
    Some(leads)
}

fn targets(stacks: &Stacks) -> BTreeMap<&str, BTreeSet<&str>> {
    let calls: BTreeSet<_> = stacks.iter().flat_map(|it| it.0.array_windows()).collect();
    let mut targets: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for [caller, manager, target] in calls.into_iter().map(|it| it.map(|at| stacks.name(at))) {
        if family(manager) == Some(Family::FunctionManager) {
            targets.entry(caller).or_default().insert(target);
        }
    }
    targets
}

impl Rules<'_> {
    fn percent(&self, edge: Edge) -> f64 {
        match self.instructions {
            Some(all) => 100.0 * edge.instructions as f64 / all as f64,
            None => edge.percent,
        }
    }

    fn instructions_per_call(&self, edge: Edge) -> f64 {
        self.percent(edge) * self.percent_per_row / self.work.per_row(edge.calls)
    }

    fn lead(&self, caller: &str, callee: &str, edge: Edge) -> Option<Lead> {
        let calls_per_row = self.work.per_row(edge.calls);
        let kind = self.kind(caller, callee, edge)?;
        let mut share_percent = self.percent(edge);
        if kind == LeadKind::Allocation {
            share_percent += self.percent(self.frees(caller, edge)?);
        }
        let smallest = if calls_per_row >= INNER_LOOP_CALLS {
            SMALLEST_IN_INNER_LOOP
        } else {
            SMALLEST_ELSEWHERE
        };
        (share_percent >= smallest).then(|| Lead {
            kind,
            caller: caller.into(),
            callee: callee.into(),
            file: edge.at.map(|at| at.file.clone()),
            line: edge.at.map(|at| at.line),
            calls_per_row,
            share_percent,
            advice: kind.advice().into(),
        })
    }

    fn kind(&self, caller: &str, callee: &str, edge: Edge) -> Option<LeadKind> {
        let of_caller = family(caller);
        // The way out is at the call of such a function, not inside it.
        let is_plumbing = of_caller.is_some_and(|it| it != Family::Comparator);
        let is_repeated = self.work.per_row(edge.calls) >= 2.0;
        let is_short = self.instructions_per_call(edge) <= SHORT_CALL;
        match family(callee) {
            Some(Family::Shim) => Some(LeadKind::Comparison),
            _ if of_caller == Some(Family::FunctionManager) => {
                self.converts(callee).then_some(LeadKind::Conversion)
            }
            _ if is_plumbing => None,
            Some(Family::Lookup) if is_repeated => Some(LeadKind::Lookup),
            Some(Family::Allocate) => Some(LeadKind::Allocation),
            Some(Family::Copy) if is_short => Some(LeadKind::SmallCopy),
            Some(Family::Detoast) if is_repeated && !is_short => Some(LeadKind::Detoast),
            Some(Family::Reset) if is_short => Some(LeadKind::Reset),
            Some(Family::GenericSort) => Some(LeadKind::Comparison),
            Some(Family::FunctionManager) if self.compares(caller) => Some(LeadKind::Comparison),
            Some(Family::Comparator | Family::Detoast) | None if self.is_tiny(callee, edge) => {
                Some(LeadKind::CallOverhead)
            }
            None if self.converts(callee) => Some(LeadKind::Conversion),
            _ => None,
        }
    }

    /// The caller's calls that free memory, if they are about as many as those that allocate it.
    fn frees(&self, caller: &str, allocations: Edge) -> Option<Edge<'_>> {
        let mut callees = self.graph.nodes[caller].callees.iter();
        let (_, frees) = callees.find(|(callee, _)| family(callee) == Some(Family::Free))?;
        (2 * frees.calls >= allocations.calls).then_some(*frees)
    }

    fn targets_of(&self, caller: &str) -> impl Iterator<Item = &str> {
        self.targets.get(caller).into_iter().flatten().copied()
    }

    /// Whether what it calls through the function manager only compares.
    fn compares(&self, caller: &str) -> bool {
        let is_comparator = |symbol| family(symbol) == Some(Family::Comparator);
        let mut targets = self.targets_of(caller).peekable();
        is_comparator(caller) || (targets.peek().is_some() && targets.all(is_comparator))
    }

    /// Whether it writes a value as text and reads it back.
    fn converts(&self, symbol: &str) -> bool {
        let Some(node) = self.graph.nodes.get(symbol) else {
            return false;
        };
        let callees = node.callees.keys().copied().chain(self.targets_of(symbol));
        let families: Vec<Family> = callees.filter_map(family).collect();
        families.contains(&Family::ToText) && families.contains(&Family::FromText)
    }

    /// Samples cannot tell whether a function has five instructions or fifteen.
    fn is_tiny(&self, callee: &str, edge: Edge) -> bool {
        self.instructions.is_some()
            && self.instructions_per_call(edge) <= TINY_CALL
            && !callee.starts_with('[')
    }
}
