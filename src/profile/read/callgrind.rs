//! Callgrind's format, as its manual's chapter "Callgrind Format Specification" gives it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::parts::Part;
use crate::profile::lines::{Place, SourceLine};
use crate::profile::model::Profile;
use crate::profile::work::{CallCost, Context, Costs, OwnCost, Position};
use crate::text::printable;

/// With every simulation on, Callgrind has fewer.
const MOST_EVENTS: usize = 32;
/// Sums of costs up to this cannot overflow.
const LARGEST_TOTAL: u64 = 1 << 62;
const INSTRUCTIONS: &str = "Ir";

pub fn starts_file(line: &str) -> bool {
    [
        "# callgrind format",
        "creator: callgrind",
        "positions: line",
        "positions: instr",
        "events: Ir",
    ]
    .iter()
    .any(|start| line.starts_with(start))
}

/// Names by their numbers: `(7) name` defines one, and `(7)` repeats it.
#[derive(Default)]
struct Names(FxHashMap<u64, Arc<str>>);

impl Names {
    fn resolve(&mut self, text: &str) -> Result<Arc<str>, String> {
        let numbered = text.strip_prefix('(').and_then(|rest| {
            let (number, name) = rest.split_once(')')?;
            Some((number.parse::<u64>().ok()?, name.trim()))
        });
        match numbered {
            None => Ok(text.into()),
            Some((number, "")) => {
                let known = self.0.get(&number).cloned();
                known.ok_or_else(|| format!("the name ({number}) was never given"))
            }
            Some((number, name)) => {
                Ok(self.0.entry(number).insert_entry(name.into()).get().clone())
            }
        }
    }
}

#[derive(Default)]
pub struct CallgrindReader {
    events: Vec<String>,
    /// Which numbers begin a line of costs.
    positions: Option<Vec<String>>,
    objects: Names,
    files: Names,
    functions: Names,
    object: Arc<str>,
    /// The file of the present function. `position` has that of the present line.
    function_file: Arc<str>,
    position: Position,
    context: Option<usize>,
    callee_object: Option<Arc<str>>,
    callee: Option<usize>,
    /// The number of calls whose cost the next line gives.
    calls: Option<u64>,
    /// By object and name.
    contexts: FxHashMap<(Arc<str>, Arc<str>), usize>,
    /// One for each event. The first alone has the contexts until the end.
    costs: Vec<Costs>,
    total: u64,
    /// The cost of the first event, as the header gives it.
    summary: Option<u64>,
    /// Callgrind itself wrote it, and always ends with the totals.
    lacks_totals: bool,
}

impl CallgrindReader {
    pub fn feed(&mut self, line: &str) -> Result<(), String> {
        let line = line.trim();
        if line.starts_with(|c: char| c.is_ascii_digit() || "+-*".contains(c)) {
            return self.read_costs(line);
        }
        let Some(end) = line.find(['=', ':']).filter(|_| !line.starts_with('#')) else {
            return Ok(());
        };
        let value = line[end + 1..].trim();
        let words = || value.split_whitespace().map(String::from).collect();
        match &line[..end] {
            "events" if self.events.is_empty() => self.set_events(words())?,
            "summary" => {
                self.summary = value
                    .split_whitespace()
                    .next()
                    .and_then(|it| it.parse().ok())
            }
            "creator" => self.lacks_totals = value.starts_with("callgrind"),
            "totals" => (self.summary, self.lacks_totals) = (None, false),
            "positions" => self.positions = Some(words()),
            "ob" => self.object = self.objects.resolve(value)?,
            "cob" => self.callee_object = Some(self.objects.resolve(value)?),
            "fl" => {
                self.function_file = self.files.resolve(value)?;
                self.position.file = self.function_file.clone();
            }
            "fi" | "fe" => self.position.file = self.files.resolve(value)?,
            "cfi" | "cfl" | "jfi" => drop(self.files.resolve(value)?),
            "jfn" => drop(self.functions.resolve(value)?),
            "fn" => {
                self.context = Some(self.context_named(value, self.object.clone())?);
                self.position.file = self.function_file.clone();
            }
            "cfn" => {
                let object = self.callee_object.take().unwrap_or(self.object.clone());
                self.callee = Some(self.context_named(value, object)?);
            }
            "calls" => self.calls = Some(self.cost(value.split_whitespace().next())?),
            _ => {}
        }
        Ok(())
    }

    fn set_events(&mut self, events: Vec<String>) -> Result<(), String> {
        if events.is_empty() || events.len() > MOST_EVENTS {
            return Err(format!("there must be from 1 to {MOST_EVENTS} events"));
        }
        self.costs = events.iter().map(|_| Costs::default()).collect();
        self.events = events;
        Ok(())
    }

    fn context_named(&mut self, text: &str, object: Arc<str>) -> Result<usize, String> {
        let name = self.functions.resolve(text)?;
        let next = self.contexts.len();
        Ok(*self.contexts.entry((object, name)).or_insert(next))
    }

    fn cost(&mut self, word: Option<&str>) -> Result<u64, String> {
        let cost = word.map_or(Ok(0), number)?;
        self.total = self.total.saturating_add(cost);
        if self.total > LARGEST_TOTAL {
            return Err("the costs are too large to add up".into());
        }
        Ok(cost)
    }

    fn read_costs(&mut self, line: &str) -> Result<(), String> {
        let (Some(context), false) = (self.context, self.events.is_empty()) else {
            return Err("costs come before the `events:` line, or before any `fn=`".into());
        };
        let mut words = line.split_whitespace();
        let by_line = ["line".to_string()];
        for kind in self.positions.as_deref().unwrap_or(&by_line) {
            let word = words.next().unwrap_or("*");
            match kind.as_str() {
                "instr" => self.position.address = moved(self.position.address, word)?,
                "line" => self.position.line = moved(self.position.line.into(), word)? as u32,
                _ => {}
            }
        }
        let calls = self.calls.take();
        for event in 0..self.events.len() {
            let (cost, position) = (self.cost(words.next())?, self.position.clone());
            let costs = &mut self.costs[event];
            match calls.zip(self.callee) {
                Some((calls, callee)) => costs.calls.push(CallCost {
                    caller: context,
                    callee,
                    position,
                    calls,
                    cost,
                }),
                None if cost > 0 => costs.own.push(OwnCost {
                    context,
                    position,
                    cost,
                }),
                None => {}
            }
        }
        Ok(())
    }

    /// Each event's name and costs.
    pub fn into_costs(self) -> Vec<(String, Costs)> {
        let mut named = Vec::from_iter(self.contexts);
        named.sort_unstable_by_key(|(_, number)| *number);
        let with_contexts = |costs: Costs| Costs {
            contexts: named
                .iter()
                .map(|((object, name), _)| Context::new(name, object.clone()))
                .collect(),
            ..costs
        };
        let costs = self.costs.into_iter().map(with_contexts);
        self.events.into_iter().zip(costs).collect()
    }

    pub fn finish(self) -> Result<Vec<Part>, String> {
        if self.lacks_totals {
            return Err("it is cut short: its last line, `totals:`, is missing".into());
        }
        let read = self.costs.first().map_or(0, Costs::total);
        // Some writers leave small functions out.
        if let Some(summary) = self.summary.filter(|summary| read < summary / 10 * 9) {
            return Err(format!(
                "it is cut short: its costs add up to {read}, and its summary says {summary}"
            ));
        }
        let part = |(event, costs): (String, Costs)| {
            let work = costs.to_work(0, |_, position| place(position));
            let mut profile = Profile::of_work("", work.into());
            if event != INSTRUCTIONS {
                (profile.work, profile.is_counted) = (None, false);
            }
            Part {
                event,
                profile,
                ..Part::default()
            }
        };
        Ok(self.into_costs().into_iter().map(part).collect())
    }
}

fn place(position: &Position) -> Option<Place> {
    let own = SourceLine {
        file: printable(&position.file).into_owned(),
        line: position.line,
    };
    (own.line > 0).then_some(Place { own, inlined: None })
}

fn number(word: &str) -> Result<u64, String> {
    let parsed = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => word.parse(),
    };
    parsed.map_err(|_| format!("{word:?} is not a whole number"))
}

/// A position is given as it is, or from the last one.
fn moved(last: u64, word: &str) -> Result<u64, String> {
    Ok(match word.split_at_checked(1) {
        Some(("*", _)) => last,
        Some(("+", step)) => last.wrapping_add(number(step)?),
        Some(("-", step)) => last.wrapping_sub(number(step)?),
        _ => number(word)?,
    })
}
