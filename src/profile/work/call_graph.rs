//! Who calls whom, with the exact counts and the sampled time of each call.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::profile::Profile;
use crate::profile::lines::SourceLine;
use crate::profile::names::libc_routine;

#[derive(Debug, Default)]
pub struct CallGraph<'a> {
    /// By function.
    pub nodes: BTreeMap<&'a str, Node<'a>>,
}

#[derive(Debug, Default)]
pub struct Node<'a> {
    /// From other functions. Zero if they were not counted.
    pub calls: u64,
    /// In its own body.
    pub instructions: u64,
    /// Its share of the samples as their leaf.
    pub self_percent: f64,
    /// Without itself.
    pub callees: BTreeMap<&'a str, Edge<'a>>,
}

/// All calls of one function by another.
#[derive(Debug, Default, Clone, Copy)]
pub struct Edge<'a> {
    pub calls: u64,
    /// Both in the callee and below it.
    pub instructions: u64,
    pub percent: f64,
    /// The line that makes most of the calls.
    pub at: Option<&'a SourceLine>,
    calls_there: u64,
}

impl<'a> CallGraph<'a> {
    pub fn of(profile: &'a Profile) -> CallGraph<'a> {
        let mut graph = CallGraph::default();
        if let Some(work) = &profile.work {
            graph.add_counts(work);
        }
        if !profile.is_counted {
            graph.add_samples(profile);
        }
        graph
    }

    pub fn of_work(work: &'a super::Work) -> CallGraph<'a> {
        let mut graph = CallGraph::default();
        graph.add_counts(work);
        graph
    }

    fn add_counts(&mut self, work: &'a super::Work) {
        for function in &work.functions {
            let node = self.nodes.entry(&function.symbol).or_default();
            node.instructions = function.instructions.unwrap_or(0);
        }
        for site in work.sites.iter().filter(|it| it.caller != it.callee) {
            self.nodes.entry(&site.callee).or_default().calls += site.calls;
            let caller = self.nodes.entry(&site.caller).or_default();
            let edge = caller.callees.entry(&site.callee).or_default();
            edge.calls += site.calls;
            edge.instructions += site.instructions.unwrap_or(0);
            if let Some(place) = site
                .place
                .as_ref()
                .filter(|_| site.calls > edge.calls_there)
            {
                edge.at = Some(place.in_own_file());
                edge.calls_there = site.calls;
            }
        }
    }

    fn add_samples(&mut self, profile: &'a Profile) {
        for function in &profile.functions {
            let node = self.nodes.entry(libc_routine(&function.symbol));
            node.or_default().self_percent += function.self_percent;
        }
        let Some(stacks) = &profile.stacks else {
            return;
        };
        let percent_per_weight = 100.0 / stacks.total();
        let mut known = FxHashMap::default();
        let mut percents: FxHashMap<[&str; 2], f64> = FxHashMap::default();
        for (frames, weight) in stacks.iter() {
            // A call that recurs counts once in a stack.
            let mut calls = BTreeSet::new();
            for pair in frames.array_windows::<2>() {
                let route = known.entry(*pair).or_insert_with(|| {
                    self.route(pair.map(|frame| libc_routine(stacks.name(frame))))
                });
                calls.extend(route.array_windows::<2>().copied());
            }
            for call in calls {
                *percents.entry(call).or_default() += weight * percent_per_weight;
            }
        }
        for ([caller, callee], percent) in percents {
            if caller != callee {
                let caller = self.nodes.entry(caller).or_default();
                caller.callees.entry(callee).or_default().percent = percent;
            }
        }
    }

    /// A function that ends by jumping to another is missing from the stacks, but it was counted.
    fn route(&self, [caller, callee]: [&'a str; 2]) -> Vec<&'a str> {
        let callees = self.nodes.get(caller).map(|node| &node.callees);
        let between = callees
            .filter(|callees| !callees.contains_key(callee))
            .into_iter()
            .flatten()
            .filter(|(between, _)| self.edge(between, callee).calls > 0)
            .max_by_key(|(_, edge)| edge.calls);
        let between = between.map(|(between, _)| *between);
        [caller]
            .into_iter()
            .chain(between)
            .chain([callee])
            .collect()
    }

    /// Empty if there is no such call.
    pub fn edge(&self, caller: &str, callee: &str) -> Edge<'a> {
        let edge = self.nodes.get(caller).and_then(|it| it.callees.get(callee));
        edge.copied().unwrap_or_default()
    }

    pub fn callers(&self, callee: &str) -> impl Iterator<Item = (&'a str, Edge<'a>)> {
        let nodes = self.nodes.iter();
        nodes.filter_map(move |(caller, node)| Some((*caller, *node.callees.get(callee)?)))
    }

    /// The caller for whom it does most.
    pub fn main_caller(&self, callee: &str) -> Option<&'a str> {
        let size = |edge: &Edge| (edge.instructions, edge.calls, edge.percent.to_bits());
        let main = self.callers(callee).max_by_key(|(_, edge)| size(edge));
        main.map(|(caller, _)| caller)
    }

    /// Whether a count saw the function run.
    pub fn has_counted(&self, symbol: &str) -> bool {
        self.nodes.get(symbol).is_some_and(|node| {
            let mut edges = node.callees.values();
            node.calls > 0 || node.instructions > 0 || edges.any(|edge| edge.calls > 0)
        })
    }
}
