//! What `--callers` says: who calls a function and whom it calls, in one profile or in two.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::sections::{Section, Table};
use super::side_by_side::{Counts, Times, short_place};
use crate::error::{Result, bad_input, unknown_name};
use crate::profile::Profile;
use crate::profile::names::libc_routine;
use crate::profile::work::{CallGraph, Edge};

#[derive(Serialize)]
pub struct Neighbours<'a> {
    symbol: &'a str,
    /// The names of the variants.
    variants: Vec<&'a str>,
    /// The costliest come first.
    callers: Vec<Neighbour<'a>>,
    callees: Vec<Neighbour<'a>>,
    /// A function's calls of itself are in neither list.
    is_recursive: bool,
    #[serde(skip)]
    profiles: Vec<&'a Profile>,
}

#[derive(Serialize)]
struct Neighbour<'a> {
    symbol: &'a str,
    /// In the order of the variants.
    variants: Vec<Calls<'a>>,
}

/// The calls between the two functions. A figure that the variant does not have is left out.
#[derive(Serialize)]
struct Calls<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<u64>,
    /// Of the samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

impl<'a> Calls<'a> {
    fn of(profile: &Profile, edge: Edge<'a>) -> Calls<'a> {
        let work = profile.work.as_ref();
        Calls {
            calls: work.map(|_| edge.calls),
            instructions: work
                .and_then(|it| it.instructions())
                .map(|_| edge.instructions),
            percent: (!profile.is_counted).then_some(edge.percent),
            file: edge.at.map(|at| at.file.as_str()),
            line: edge.at.map(|at| at.line),
        }
    }
}

/// Fails unless one of the graphs has the function. The error suggests a name from the graphs or
/// from `also_known`.
pub(super) fn require_function<'a>(
    graphs: &[CallGraph<'a>],
    symbol: &str,
    also_known: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let routine = libc_routine(symbol);
    if graphs.iter().any(|graph| graph.nodes.contains_key(routine)) {
        return Ok(());
    }
    let in_graphs = graphs.iter().flat_map(|graph| graph.nodes.keys().copied());
    let known: BTreeSet<&str> = in_graphs.chain(also_known).collect();
    Err(unknown_name("function of this profile", symbol, known))
}

pub fn neighbours<'a>(profiles: Vec<&'a Profile>, symbol: &'a str) -> Result<Neighbours<'a>> {
    if let Some(table) = profiles
        .iter()
        .find(|it| it.stacks.is_none() && it.work.is_none())
    {
        return Err(bad_input!(
            "{} is a table, which has no callers; record with `perf record -g`, and pass the output \
             of `perf script`",
            table.title
        ));
    }
    let symbol = libc_routine(symbol);
    let graphs = Vec::from_iter(profiles.iter().map(|profile| CallGraph::of(profile)));
    require_function(&graphs, symbol, [])?;
    let [mut callers, mut callees] = [(); 2].map(|()| BTreeMap::<&str, Vec<Edge>>::new());
    for (column, graph) in graphs.iter().enumerate() {
        let none = || vec![Edge::default(); graphs.len()];
        for (caller, edge) in graph.callers(symbol) {
            callers.entry(caller).or_insert_with(none)[column] = edge;
        }
        for (callee, edge) in graph
            .nodes
            .get(symbol)
            .into_iter()
            .flat_map(|it| &it.callees)
        {
            callees.entry(callee).or_insert_with(none)[column] = *edge;
        }
    }
    let [callers, callees] = [callers, callees].map(|all| {
        let size = |edge: &Edge| (edge.instructions, edge.percent.to_bits(), edge.calls);
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|(_, edges)| std::cmp::Reverse(edges.iter().map(size).max()));
        let neighbour = |(symbol, edges): (&'a str, Vec<Edge<'a>>)| Neighbour {
            symbol,
            variants: profiles
                .iter()
                .zip(edges)
                .map(|(it, edge)| Calls::of(it, edge))
                .collect(),
        };
        all.into_iter().map(neighbour).collect()
    });
    Ok(Neighbours {
        symbol,
        variants: profiles.iter().map(|it| it.title.as_str()).collect(),
        callers,
        callees,
        is_recursive: profiles.iter().flat_map(|it| &it.work).any(|work| {
            work.sites
                .iter()
                .any(|site| site.caller == symbol && site.callee == symbol)
        }),
        profiles,
    })
}

impl Neighbours<'_> {
    pub fn describe(&self, most: usize) -> Vec<Section> {
        let symbol = self.symbol;
        let mut sections = vec![Section::Lead(format!(
            "The calls to and from {symbol} in {}, each with all that it runs.",
            self.variants.join(" -> ")
        ))];
        for (all, title, none) in [
            (&self.callers, "Callers", "Nothing in the profile calls it."),
            (&self.callees, "Callees", "It calls no other function."),
        ] {
            let table = self.table(title, all, most).into_section();
            sections.push(table.unwrap_or(Section::Text(none.into())));
        }
        if self.is_recursive {
            sections.push(Section::Text(
                "It also calls itself, which the tables leave out.".into(),
            ));
        }
        sections
    }

    fn table(&self, title: &str, all: &[Neighbour], most: usize) -> Table {
        let profiles = || self.profiles.iter().copied();
        let (counts, times) = (Counts::of(profiles()), Times::of(profiles()));
        let row = |neighbour: &Neighbour| {
            let sides = || profiles().zip(&neighbour.variants);
            let counted = |count: fn(&Calls) -> Option<u64>| {
                let all: Option<Vec<_>> = sides()
                    .map(|(it, calls)| Some((it, count(calls)?)))
                    .collect();
                counts.cell(all.unwrap_or_default())
            };
            let at = neighbour
                .variants
                .iter()
                .rfind(|calls| calls.line.is_some());
            vec![
                neighbour.symbol.into(),
                counted(|it| it.calls),
                counted(|it| it.instructions),
                times.cell(sides().map(|(it, calls)| (it, calls.percent.unwrap_or(0.0)))),
                at.map(|at| short_place(at.file, at.line))
                    .unwrap_or_default(),
            ]
        };
        let header = [
            "function".into(),
            counts.heading("calls"),
            counts.heading("instructions"),
            times.heading("sampled "),
            "line".into(),
        ];
        let title = match all.len() {
            count if count > most => format!("{title} ({most} of {count})"),
            _ => title.into(),
        };
        Table::new(title, header, all.iter().take(most).map(row))
    }
}
