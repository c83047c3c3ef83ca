//! A profile in Callgrind's format, for KCachegrind and `callgrind_annotate`. It holds the
//! instructions where they were counted, and otherwise the samples.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::profile::Profile;
use crate::profile::lines::{Place, SourceLine};
use crate::profile::work::{CallGraph, Work};
use crate::record::TOOL;
use crate::text::printable;

const NO_FILE: &str = "???";

#[derive(Default)]
struct Function<'a> {
    own: Vec<Cost<'a>>,
    calls: Vec<Call<'a>>,
}

struct Cost<'a> {
    at: Option<&'a SourceLine>,
    amount: u64,
}

struct Call<'a> {
    callee: &'a str,
    calls: u64,
    cost: Cost<'a>,
}

impl Function<'_> {
    /// Readers tell functions apart by their file too, so each has one.
    fn file(&self) -> &str {
        let costs = self.own.iter().chain(self.calls.iter().map(|it| &it.cost));
        let first = costs.filter_map(|cost| cost.at).next();
        first.map_or(NO_FILE, |at| &at.file)
    }
}

fn counted(work: &Work) -> BTreeMap<&str, Function<'_>> {
    let mut functions: BTreeMap<&str, Function> = BTreeMap::new();
    for line in &work.lines {
        functions.entry(&line.symbol).or_default().own.push(Cost {
            at: Some(&line.place.own),
            amount: line.instructions,
        });
    }
    for function in &work.functions {
        let own = &mut functions.entry(&function.symbol).or_default().own;
        let on_lines = own.iter().map(|cost| cost.amount).sum();
        let amount = function.instructions.unwrap_or(0).saturating_sub(on_lines);
        own.push(Cost { at: None, amount });
    }
    for site in &work.sites {
        functions.entry(&site.caller).or_default().calls.push(Call {
            callee: &site.callee,
            calls: site.calls,
            cost: Cost {
                at: site.place.as_ref().map(|Place { own, .. }| own),
                amount: site.instructions.unwrap_or(0),
            },
        });
    }
    functions
}

fn sampled(profile: &Profile, whole: f64) -> BTreeMap<&str, Function<'_>> {
    let cost = |at, percent: f64| Cost {
        at,
        amount: (whole * percent / 100.0).round() as u64,
    };
    let mut functions = BTreeMap::new();
    for (symbol, node) in CallGraph::of(profile).nodes {
        let calls = node.callees.into_iter().map(|(callee, edge)| Call {
            callee,
            // Readers drop a call that was never made.
            calls: edge.calls.max(1),
            cost: cost(edge.at, edge.percent),
        });
        let function = Function {
            calls: calls.collect(),
            own: vec![cost(None, node.self_percent)],
        };
        functions.insert(symbol, function);
    }
    functions
}

/// Numbers each name, so that one which starts with a bracket is not read as a number.
#[derive(Default)]
struct Names<'a>(BTreeMap<&'a str, usize>);

impl<'a> Names<'a> {
    fn of(&mut self, name: &'a str) -> String {
        if let Some(number) = self.0.get(name) {
            return format!("({number})");
        }
        self.0.insert(name, self.0.len() + 1);
        format!("({}) {}", self.0.len(), printable(name))
    }
}

pub fn render(profile: &Profile) -> String {
    let work = profile
        .work
        .as_ref()
        .filter(|it| it.instructions().is_some());
    let (event, functions) = match (work, profile.seconds) {
        (Some(work), _) => ("Ir", counted(work)),
        (None, Some(seconds)) => ("Nanoseconds", sampled(profile, 1e9 * seconds)),
        (None, None) => ("Billionths", sampled(profile, 1e9)),
    };
    let own = functions.values().flat_map(|function| &function.own);
    let mut out = format!(
        "# callgrind format\nversion: 1\ncreator: {TOOL}\ncmd: {}\npositions: line\nevents: {event}\n\
         summary: {}\n",
        printable(&profile.title),
        own.map(|cost| cost.amount).sum::<u64>()
    );
    let (mut files, mut symbols) = (Names::default(), Names::default());
    for (symbol, function) in &functions {
        let file = function.file();
        let line = |cost: &Cost| {
            let at = cost.at.filter(|at| at.file == file);
            format!("{} {}", at.map_or(0, |at| at.line), cost.amount)
        };
        let _ = writeln!(out, "\nfl={}\nfn={}", files.of(file), symbols.of(symbol));
        for cost in function.own.iter().filter(|cost| cost.amount > 0) {
            let _ = writeln!(out, "{}", line(cost));
        }
        for call in &function.calls {
            let file = files.of(functions.get(call.callee).map_or(NO_FILE, Function::file));
            let (callee, calls) = (symbols.of(call.callee), call.calls);
            let _ = writeln!(
                out,
                "cfi={file}\ncfn={callee}\ncalls={calls} 0\n{}",
                line(&call.cost)
            );
        }
    }
    out
}
