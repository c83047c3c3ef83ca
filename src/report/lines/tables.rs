//! What `--lines` says: one variant's lines, or those of two side by side.

use serde::Serialize;

use super::listing::{LineIndex, Listing, Row, Side};
use crate::error::{Error, Result, bad_input};
use crate::profile::Profile;
use crate::profile::compare::Change;
use crate::profile::sources::{CONTEXT_LINES, Sources};
use crate::profile::work::CallGraph;
use crate::record::DetailedProfile;
use crate::report::callers::require_function;
use crate::report::functions::signed_change;
use crate::report::sections::{Section, Table};
use crate::report::side_by_side::{Counts, Times, around_largest};
use crate::units::three_digits;

/// A line with less than this share of its function's hottest is shown only beside another.
const SMALLEST_SHARE: f64 = 0.01;

#[derive(Serialize)]
pub struct FunctionLines<'a> {
    symbol: &'a str,
    /// For a function that has no code of its own: those that it was inlined into.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inlined_into: Vec<&'a str>,
    /// One or two.
    variants: Vec<Column<'a>>,
    listings: Vec<Listing<'a>>,
}

#[derive(Serialize)]
struct Column<'a> {
    name: &'a str,
    /// The time that 100% stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    /// The rows that the counts stand for.
    #[serde(skip_serializing_if = "Option::is_none")]
    counted_rows: Option<u64>,
    /// The self time of the whole function.
    self_percent: f64,
    #[serde(skip)]
    profile: &'a Profile,
    #[serde(skip)]
    sources: Option<&'a Result<Sources>>,
}

pub fn lines_of<'a>(
    variants: &[DetailedProfile<'a>],
    symbol: &'a str,
) -> Result<FunctionLines<'a>> {
    let index = LineIndex::of(variants);
    let listings = index.listings(symbol);
    if listings.is_empty() {
        return Err(why_none(variants, &index, symbol));
    }
    let column = |variant: &DetailedProfile<'a>| {
        let profile = variant.profile;
        let function = profile.functions.iter().find(|it| it.symbol == symbol);
        Column {
            name: &profile.title,
            seconds: profile.seconds,
            counted_rows: profile.work.as_ref().map(|work| work.rows),
            self_percent: function.map_or(0.0, |function| function.self_percent),
            profile,
            sources: variant.sources,
        }
    };
    let has_own_code = index.symbols().any(|known| known == symbol);
    Ok(FunctionLines {
        symbol,
        inlined_into: if has_own_code {
            Vec::new()
        } else {
            index.hosts(symbol)
        },
        variants: variants.iter().map(column).collect(),
        listings,
    })
}

fn why_none(variants: &[DetailedProfile], index: &LineIndex, symbol: &str) -> Error {
    if variants
        .iter()
        .all(|it| it.lines.is_empty() && it.profile.work.is_none())
    {
        return bad_input!(
            "{} has no lines; --lines needs a run of code with debug information, or a file of \
             Callgrind's",
            variants[0].profile.title
        );
    }
    let graphs = Vec::from_iter(variants.iter().map(|it| CallGraph::of(it.profile)));
    let with_lines = index.symbols().chain(index.inlined_symbols());
    if let Err(unknown) = require_function(&graphs, symbol, with_lines) {
        return unknown;
    }
    bad_input!(
        "the run has no lines of {symbol}: it is too small to be kept, or has no debug information, \
         as from -g or a package of debug symbols; --callers and --asm need none"
    )
}

impl<'a> FunctionLines<'a> {
    /// Each table has its `most` hottest lines, and the function's own have those around them.
    pub fn describe(&self, most: usize) -> Vec<Section> {
        let mut sections = vec![Section::Lead(self.lead())];
        let (inlined, own): (Vec<&Listing>, _) =
            self.listings.iter().partition(|it| it.inlined.is_some());
        for listing in own {
            let title = format!("Lines of {} in {}", self.symbol, listing.file);
            sections.extend(self.table(title, &[listing], most).into_section());
        }
        let title = "The part of that in inlined functions".to_string();
        sections.extend(self.table(title, &inlined, most).into_section());
        let mut legend = "\"Called\" is the time in the functions that a line called.".to_string();
        if self.has_instructions() {
            legend += " Its instructions include theirs.";
        } else if self.variants.len() > 1 && !self.is_counted() {
            legend += " The change is that of both times together, and ~ marks one that sampling \
                       noise alone could give.";
        }
        sections.push(Section::Text(legend));
        sections.extend(self.notes().into_iter().map(Section::Note));
        sections
    }

    fn profiles(&self) -> impl Iterator<Item = &'a Profile> {
        self.variants.iter().map(|column| column.profile)
    }

    fn is_counted(&self) -> bool {
        self.profiles().all(|profile| profile.work.is_some())
    }

    fn has_instructions(&self) -> bool {
        let mut counts = self.profiles().map(|it| it.work.as_ref()?.instructions());
        counts.all(|count| count.is_some())
    }

    fn lead(&self) -> String {
        let symbol = self.symbol;
        let names = Vec::from_iter(self.variants.iter().map(|column| column.name)).join(" -> ");
        if !self.inlined_into.is_empty() {
            let hosts = self.inlined_into.join(", ");
            return format!("{symbol} was inlined into {hosts}. These are its lines in {names}.");
        }
        let time = |column: &Column| {
            let milliseconds = three_digits(column.profile.milliseconds(column.self_percent)?);
            Some(format!("{milliseconds} ms in {}", column.name))
        };
        match self
            .variants
            .iter()
            .map(time)
            .collect::<Option<Vec<String>>>()
        {
            Some(times) => format!("The self time of {symbol} is {}.", times.join(" and ")),
            None => format!("These are the lines of {symbol} in {names}."),
        }
    }

    /// A row's largest share of a variant's time or instructions. A line whose calls changed counts
    /// as hot, since that is what its reader looks for.
    fn weight(&self, row: &Row) -> f64 {
        let share = |(at, profile): (usize, &Profile)| {
            let all = profile.work.as_ref().and_then(|work| work.instructions());
            let counted = row.side(at).total_instructions() as f64 / all.unwrap_or(1) as f64;
            row.side(at).percent().max(100.0 * counted)
        };
        let largest = self.profiles().enumerate().map(share).fold(0.0, f64::max);
        let calls = [0, self.variants.len() - 1].map(|at| row.side(at).calls);
        let has_changed = self.is_counted() && calls[0].abs_diff(calls[1]) > calls[0] / 10 + 10;
        largest + f64::from(has_changed)
    }

    fn table(&self, mut title: String, listings: &[&Listing], most: usize) -> Table {
        let rows = listings
            .iter()
            .flat_map(|it| it.lines.iter().map(move |row| (*it, row)));
        let rows = Vec::from_iter(rows);
        let mut weights = Vec::from_iter(rows.iter().map(|(_, row)| self.weight(row)));
        let smallest = SMALLEST_SHARE * weights.iter().copied().fold(0.0, f64::max);
        weights
            .iter_mut()
            .filter(|it| **it < smallest)
            .for_each(|it| *it = 0.0);
        let hot = weights.iter().filter(|weight| **weight > 0.0).count();
        if hot > most {
            title += &format!(" (the {most} hottest of {hot})");
        }
        let is_body = listings.iter().all(|listing| listing.inlined.is_none());
        let context = if is_body { CONTEXT_LINES as usize } else { 0 };
        let shown = Vec::from_iter(
            around_largest(&weights, most, context)
                .iter()
                .map(|at| rows[*at]),
        );
        let texts = shown
            .iter()
            .filter_map(|(_, row)| row.source.filter(|it| !it.is_empty()));
        let indent = |text: &str| text.len() - text.trim_start_matches(' ').len();
        let common = texts.map(indent).min().unwrap_or(0);
        let cells = |(listing, row): &(&Listing, &Row)| {
            let source = row.source.unwrap_or_default();
            let cut = if is_body {
                common.min(indent(source))
            } else {
                indent(source)
            };
            let mut cells = self.figures(listing, row);
            cells.push(source[cut..].into());
            cells
        };
        let (counts, times) = (Counts::of(self.profiles()), Times::of(self.profiles()));
        let header = [
            "line".into(),
            times.heading("self "),
            times.heading("called "),
            "change".into(),
            counts.heading("calls"),
            counts.heading("instructions"),
            "source".into(),
        ];
        let table = Table::new(title, header, shown.iter().map(cells));
        Table {
            ends_in_code: table.header.last().is_some_and(|last| last == "source"),
            ..table
        }
    }

    fn figures(&self, listing: &Listing, row: &Row) -> Vec<String> {
        let (counts, times) = (Counts::of(self.profiles()), Times::of(self.profiles()));
        let sides = || {
            self.profiles()
                .enumerate()
                .map(|(at, it)| (it, row.side(at)))
        };
        let change = match Vec::from_iter(sides().map(|(it, side)| (it, side.percent())))[..] {
            [before, after] if before.1 + after.1 > 0.0 => {
                Some(Change::of_shares("", before, after))
            }
            _ => None,
        };
        let change = change.filter(|_| listing.unmatched.is_empty() && !self.is_counted());
        let instructions = sides().map(|(it, side)| (it, side.total_instructions()));
        vec![
            place(listing, row),
            times.cell(sides().map(|(it, side)| (it, side.self_percent))),
            times.cell(sides().map(|(it, side)| (it, side.calls_percent))),
            change.as_ref().map(signed_change).unwrap_or_default(),
            counts.cell(sides().map(|(it, side)| (it, side.calls))),
            counts.cell(instructions.filter(|_| self.has_instructions())),
        ]
    }

    fn own_rows(&self) -> impl Iterator<Item = &Row<'_>> {
        let own = self.listings.iter().filter(|it| it.inlined.is_none());
        own.flat_map(|listing| &listing.lines)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.listings.iter().any(|it| !it.unmatched.is_empty()) {
            notes.push("without both sources, the two variants' lines cannot be matched".into());
        }
        for (at, column) in self.variants.iter().enumerate() {
            let name = column.name;
            let listed: f64 = self.own_rows().map(|it| it.side(at).self_percent).sum();
            let unlisted = column.profile.milliseconds(column.self_percent - listed);
            if let Some(unlisted) = unlisted.filter(|_| listed < 0.99 * column.self_percent) {
                notes.push(format!(
                    "{} ms of it in {name} have no line",
                    three_digits(unlisted)
                ));
            }
            let lacks_source = |row: &Row| row.variants[at].is_some() && row.source.is_none();
            match column.sources {
                Some(Err(error)) => notes.push(format!("the source of {name} is lost: {error}")),
                Some(Ok(_)) if self.own_rows().any(lacks_source) => notes.push(format!(
                    "the source of {name} was not where it had been compiled, or had changed since"
                )),
                _ => {}
            }
        }
        notes
    }
}

/// As in `12`, `12/15` for a line that moved, `-/15` for a new one, and `f a.h:12` if inlined.
fn place(listing: &Listing, row: &Row) -> String {
    let number = |side: &Option<Side>| side.map_or("-".into(), |side| side.line.to_string());
    let mut numbers: Vec<String> = row.variants.iter().map(number).collect();
    numbers.dedup();
    let numbers = numbers.join("/");
    match listing.inlined {
        Some(function) => {
            let file = listing.file.rsplit('/').next().unwrap_or_default();
            format!("{function} {file}:{numbers}")
        }
        None => numbers,
    }
}
