//! What a file of Callgrind's holds, and its sums by function, call site and line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::unfold::unfold;
use super::{CallSite, FunctionWork, LineWork, Work};
use crate::profile::lines::Place;
use crate::profile::names::{clean, is_unknown, libc_routine, unknown_in};

/// No further function's lines are kept once there are this many.
const ENOUGH_LINES: usize = 2500;
/// Beside a function's own instructions, this much of those in its calls counts towards keeping it.
const CALLS_WEIGHT: f64 = 0.1;

#[derive(Debug, Default)]
pub struct Costs {
    pub contexts: Vec<Context>,
    pub own: Vec<OwnCost>,
    pub calls: Vec<CallCost>,
}

/// A function, as it ran under certain callers.
#[derive(Debug)]
pub struct Context {
    pub symbol: String,
    /// The program or library that it is in.
    pub object: Arc<str>,
    /// It ran inside itself, so its cost is part of another context's total already.
    pub is_nested: bool,
    /// A part that the compiler split off, which the function enters without a call of the source.
    pub is_part: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Position {
    /// As the object was linked.
    pub address: u64,
    pub file: Arc<str>,
    /// Zero if it is not known.
    pub line: u32,
}

#[derive(Debug)]
pub struct OwnCost {
    pub context: usize,
    pub position: Position,
    pub cost: u64,
}

#[derive(Debug)]
pub struct CallCost {
    pub caller: usize,
    pub callee: usize,
    pub position: Position,
    pub calls: u64,
    /// Of the callee and all below it.
    pub cost: u64,
}

impl Context {
    /// Callgrind writes `f'2'g'h` for `f` inside itself, called by `g`, called by `h`.
    pub fn new(name: &str, object: Arc<str>) -> Context {
        // A lifetime of Rust's begins with the same mark.
        let is_mark = |(at, _): &(usize, &str)| !name[..*at].ends_with(['&', '<', ' ']);
        let end = name
            .match_indices('\'')
            .find(is_mark)
            .map_or(name.len(), |(at, _)| at);
        let (function, mut parts) = (&name[..end], name[end..].split('\'').skip(1));
        let symbol = if is_unknown(function) || function == "???" {
            unknown_in(object.trim_matches('?'))
        } else {
            libc_routine(&clean(function)).to_string()
        };
        Context {
            is_nested: parts.next().is_some_and(|it| it.parse::<u32>().is_ok()),
            is_part: function.contains(".part.") || function.contains(".cold"),
            symbol,
            object,
        }
    }
}

#[derive(Default)]
struct Sums {
    calls: u64,
    own: u64,
    total: u64,
}

impl Costs {
    pub fn total(&self) -> u64 {
        self.own.iter().map(|cost| cost.cost).sum()
    }

    pub fn without_lines(&self, rows: u64) -> Work {
        self.to_work(rows, |_, _| None)
    }

    /// `locate` gives the line of a position in a context.
    pub fn to_work(
        &self,
        rows: u64,
        mut locate: impl FnMut(&Context, &Position) -> Option<Place>,
    ) -> Work {
        let functions = self.functions();
        Work {
            rows,
            sites: self.sites(&mut locate),
            lines: self.lines(&functions, &mut locate),
            stacks: Some(unfold(self)),
            functions,
            repeat: None,
        }
    }

    fn functions(&self) -> Vec<FunctionWork> {
        let mut sums: BTreeMap<&str, Sums> = BTreeMap::new();
        for cost in &self.own {
            let context = &self.contexts[cost.context];
            let sum = sums.entry(&context.symbol).or_default();
            sum.own += cost.cost;
            if !context.is_nested {
                sum.total += cost.cost;
            }
        }
        for call in &self.calls {
            let [caller, callee] = [call.caller, call.callee].map(|at| &self.contexts[at]);
            if !(callee.is_part && caller.symbol == callee.symbol) {
                sums.entry(&callee.symbol).or_default().calls += call.calls;
            }
            // A clone's cost is added where the clone is the context.
            if !caller.is_nested && (callee.is_nested || caller.symbol != callee.symbol) {
                sums.entry(&caller.symbol).or_default().total += call.cost;
            }
        }
        let all = self.total();
        let function = |(symbol, sums): (&str, Sums)| FunctionWork {
            symbol: symbol.into(),
            // Nothing is counted of the call that starts the counting.
            calls: sums.calls.max(1),
            instructions: Some(sums.own),
            total_instructions: Some(sums.total.max(sums.own).min(all)),
        };
        let mut functions: Vec<FunctionWork> = sums.into_iter().map(function).collect();
        functions.sort_by_key(|function| Reverse(function.instructions));
        functions
    }

    fn sites(
        &self,
        locate: &mut impl FnMut(&Context, &Position) -> Option<Place>,
    ) -> Vec<CallSite> {
        let mut sums: BTreeMap<(&str, &str, Option<Place>), Sums> = BTreeMap::new();
        for call in &self.calls {
            let [caller, callee] = [call.caller, call.callee].map(|at| &self.contexts[at]);
            if callee.is_part && caller.symbol == callee.symbol {
                continue;
            }
            let site = (
                &*caller.symbol,
                &*callee.symbol,
                locate(caller, &call.position),
            );
            let sum = sums.entry(site).or_default();
            sum.calls += call.calls;
            // Within a cycle, each call's cost is part of that of the call before it.
            if !(caller.is_nested && callee.is_nested) {
                sum.total += call.cost;
            }
        }
        let mut sites = Vec::new();
        for ((caller, callee, place), sums) in sums {
            sites.push(CallSite {
                caller: caller.into(),
                callee: callee.into(),
                place,
                calls: sums.calls,
                instructions: Some(sums.total),
            });
        }
        sites
    }

    /// A function has all its lines or none, since one that was left out would be read as not run.
    fn lines(
        &self,
        functions: &[FunctionWork],
        locate: &mut impl FnMut(&Context, &Position) -> Option<Place>,
    ) -> Vec<LineWork> {
        let mut by_function: BTreeMap<&str, Vec<&OwnCost>> = BTreeMap::new();
        for cost in &self.own {
            let symbol = &self.contexts[cost.context].symbol;
            by_function.entry(symbol).or_default().push(cost);
        }
        let weight = |function: &FunctionWork| {
            let [own, total] =
                [function.instructions, function.total_instructions].map(Option::unwrap_or_default);
            own + (CALLS_WEIGHT * (total - own) as f64) as u64
        };
        let mut wanted = Vec::from_iter(functions);
        wanted.sort_by_key(|function| Reverse(weight(function)));
        let mut lines = Vec::new();
        for function in wanted {
            if lines.len() >= ENOUGH_LINES {
                break;
            }
            let mut sums: BTreeMap<Place, u64> = BTreeMap::new();
            for cost in by_function.get(&*function.symbol).into_iter().flatten() {
                if let Some(place) = locate(&self.contexts[cost.context], &cost.position) {
                    *sums.entry(place).or_default() += cost.cost;
                }
            }
            lines.extend(sums.into_iter().map(|(place, instructions)| LineWork {
                symbol: function.symbol.clone(),
                place,
                instructions,
            }));
        }
        lines
    }
}
