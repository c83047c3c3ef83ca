//! Exact work: calls and instructions by function, call site and line. Callgrind counts both, and
//! the engine counts its own calls.

mod call_graph;
mod costs;
#[cfg(test)]
pub mod example;
mod unfold;

pub use call_graph::{CallGraph, Edge};
pub use costs::{CallCost, Context, Costs, OwnCost, Position};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lines::{Place, SourceLine};
use super::stacks::Stacks;

/// What the work of one build adds up to. The engine's own counts have no instructions.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Work {
    /// How many rows the counted build had. Zero for another tool's file.
    pub rows: u64,
    /// The most instructions come first, and then the most calls.
    pub functions: Vec<FunctionWork>,
    pub sites: Vec<CallSite>,
    /// The lines of the functions with the most instructions.
    pub lines: Vec<LineWork>,
    /// Weighted in instructions.
    pub stacks: Option<Stacks>,
    /// A second count of a build that draws random numbers.
    pub repeat: Option<Box<Work>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct FunctionWork {
    pub symbol: String,
    pub calls: u64,
    /// In its own body. Left out where only calls were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<u64>,
    /// With the functions that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_instructions: Option<u64>,
}

/// The calls of one function from one line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CallSite {
    pub caller: String,
    pub callee: String,
    pub place: Option<Place>,
    pub calls: u64,
    /// In the callee and below it.
    pub instructions: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LineWork {
    pub symbol: String,
    pub place: Place,
    pub instructions: u64,
}

impl Work {
    /// For counts that have only calls.
    pub fn of_calls(rows: u64, sites: Vec<CallSite>) -> Work {
        let mut calls = std::collections::BTreeMap::<&str, u64>::new();
        for site in &sites {
            calls.entry(&site.caller).or_default();
            *calls.entry(&site.callee).or_default() += site.calls;
        }
        let function = |(symbol, calls): (&str, u64)| FunctionWork {
            symbol: symbol.into(),
            calls,
            ..FunctionWork::default()
        };
        let mut functions: Vec<FunctionWork> = calls.into_iter().map(function).collect();
        functions.sort_by_key(|function| std::cmp::Reverse(function.calls));
        Work {
            rows,
            functions,
            sites,
            ..Work::default()
        }
    }

    /// `None` where only calls were counted.
    pub fn instructions(&self) -> Option<u64> {
        let mut counts = self.functions.iter().map(|function| function.instructions);
        counts.try_fold(0u64, |sum, count| Some(sum.saturating_add(count?)))
    }

    pub fn function(&self, symbol: &str) -> Option<&FunctionWork> {
        self.functions.iter().find(|it| it.symbol == symbol)
    }

    /// A count for each row, or the count itself if the rows are not known.
    pub fn per_row(&self, count: u64) -> f64 {
        count as f64 / self.rows.max(1) as f64
    }

    /// Whether a second count of the same build would differ. A build draws a few numbers in any
    /// case, such as a seed or a file's name.
    pub fn draws_random_numbers(&self) -> bool {
        const FEW_DRAWS: u64 = 10;
        let is_generator = |symbol: &str| {
            symbol.starts_with("pg_prng_")
                || symbol.ends_with("rand48")
                || ["random", "rand", "rand_r"].contains(&symbol)
        };
        let mut functions = self.functions.iter();
        functions.any(|function| is_generator(&function.symbol) && function.calls > FEW_DRAWS)
    }

    /// Keeps of a second count what shows its noise.
    pub fn set_repeat(&mut self, repeat: Work) {
        self.repeat = Some(Box::new(Work {
            lines: Vec::new(),
            stacks: None,
            ..repeat
        }));
    }

    pub fn source_lines(&self) -> impl Iterator<Item = &SourceLine> {
        let of_sites = self.sites_with_lines().flat_map(|site| &site.place);
        let places = self.lines.iter().map(|line| &line.place).chain(of_sites);
        places.flat_map(Place::lines)
    }

    /// The call sites in the functions whose lines are kept.
    pub fn sites_with_lines(&self) -> impl Iterator<Item = &CallSite> {
        let kept: rustc_hash::FxHashSet<&str> =
            self.lines.iter().map(|line| line.symbol.as_str()).collect();
        let is_kept =
            move |site: &&CallSite| site.instructions.is_none() || kept.contains(&*site.caller);
        self.sites.iter().filter(is_kept)
    }
}
