//! What `show --lines` says: one variant's lines, or the baseline's beside another's.

use std::collections::BTreeMap;

use serde::Serialize;

use super::listing::{Listing, Row, Side, listings, symbols_with_lines};
use crate::error::{Error, Result, bad_input, unknown_name};
use crate::profile::Profile;
use crate::profile::compare::Change;
use crate::record::{LoadedRun, Variant};
use crate::report::functions::signed_change;
use crate::report::sections::{Section, Table, cell};
use crate::units::three_digits;

#[derive(Serialize)]
pub struct FunctionLines<'a> {
    symbol: &'a str,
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
    /// The self time of the whole function.
    self_percent: f64,
    #[serde(skip)]
    profile: &'a Profile,
    #[serde(skip)]
    lost_source: Option<&'a Error>,
}

/// With the baseline beside `variant`, if their profiles can be compared.
pub fn lines_of<'a>(
    opened: &'a LoadedRun,
    variant: &str,
    symbol: &'a str,
) -> Result<FunctionLines<'a>> {
    let run = &opened.run;
    let mut variants = vec![run.variant(variant)?];
    if run.time_comparison(variant).is_some() && opened.baseline_profile().is_some() {
        variants.insert(0, run.baseline());
    }
    let column = |variant: &&'a Variant| {
        let profile = opened.profile(&variant.name)?;
        let function = profile.functions.iter().find(|it| it.symbol == symbol);
        let sources = opened.sources.get(&variant.name);
        Ok(Column {
            name: &variant.name,
            seconds: profile.seconds,
            self_percent: function.map_or(0.0, |function| function.self_percent),
            profile,
            lost_source: sources.and_then(|sources| sources.as_ref().err()),
        })
    };
    let columns: Vec<Column> = variants.iter().map(column).collect::<Result<_>>()?;
    let listings = listings(opened, &variants, symbol);
    if listings.is_empty() {
        return Err(why_none(&variants, &columns, symbol));
    }
    Ok(FunctionLines {
        symbol,
        variants: columns,
        listings,
    })
}

fn why_none(variants: &[&Variant], columns: &[Column], symbol: &str) -> Error {
    let profiles = variants.iter().flat_map(|variant| &variant.profile);
    let mut lines = profiles.flat_map(|profile| &profile.lines);
    let is_of_it = |inlined: &crate::record::InlinedLine| inlined.function == symbol;
    if let Some(line) = lines.find(|line| line.inlined.as_ref().is_some_and(is_of_it)) {
        let host = &line.symbol;
        return bad_input!("{symbol} was inlined into {host}, whose lines include its own");
    }
    let functions = || columns.iter().flat_map(|column| &column.profile.functions);
    if !functions().any(|function| function.symbol == symbol) {
        let mut known = symbols_with_lines(variants);
        known.extend(functions().map(|function| function.symbol.as_str()));
        return unknown_name("function of this profile", symbol, known);
    }
    let hint = main_caller(columns, symbol).map(|caller| {
        format!("; its time is under \"calls\" in the lines of {caller}, if that has any")
    });
    bad_input!(
        "the run has no lines of {symbol}: it has no debug information, as from -g or a package \
         of debug symbols{}",
        hint.unwrap_or_default()
    )
}

fn main_caller<'a>(columns: &[Column<'a>], symbol: &str) -> Option<&'a str> {
    let mut callers: BTreeMap<&str, f64> = BTreeMap::new();
    let stacks = columns.iter().flat_map(|column| &column.profile.stacks);
    for (names, weight) in stacks.flat_map(|stacks| stacks.sorted()) {
        if let Some(call) = names.windows(2).find(|call| call[1] == symbol) {
            *callers.entry(call[0]).or_default() += weight;
        }
    }
    let main = callers.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    main.map(|(caller, _)| caller)
}

/// One row of a table.
struct Entry<'a> {
    listing: &'a Listing<'a>,
    row: &'a Row<'a>,
    milliseconds: f64,
}

/// At most `most` lines are in each table.
pub fn describe(lines: &FunctionLines, most: usize) -> Vec<Section> {
    let FunctionLines { symbol, .. } = lines;
    let mut sections = vec![Section::Lead(lines.lead())];
    let (inlined, own): (Vec<&Listing>, _) =
        lines.listings.iter().partition(|it| it.inlined.is_some());
    for listing in own {
        let title = format!("Lines of {symbol} in {}", listing.file);
        sections.extend(lines.table(title, &[listing], most).into_section());
    }
    let title = "The part of that time in inlined functions".to_string();
    sections.extend(lines.table(title, &inlined, most).into_section());
    let mut legend = "Times are in milliseconds, and \"calls\" is the time in the functions that \
                      a line called."
        .to_string();
    if lines.variants.len() > 1 {
        legend += " The change is that of both together, and ~ marks one that sampling noise \
                   alone could give.";
    }
    sections.push(Section::Text(legend));
    sections.extend(lines.notes().into_iter().map(Section::Note));
    sections
}

impl Column<'_> {
    fn milliseconds(&self, percent: f64) -> f64 {
        self.profile.milliseconds(percent).unwrap_or(0.0)
    }

    fn cell(&self, percent: f64) -> String {
        cell(
            (percent > 0.0).then(|| self.milliseconds(percent)),
            three_digits,
        )
    }
}

impl FunctionLines<'_> {
    fn lead(&self) -> String {
        let time = |column: &Column| {
            let milliseconds = three_digits(column.milliseconds(column.self_percent));
            format!("{milliseconds} ms in {}", column.name)
        };
        let times: Vec<String> = self.variants.iter().map(time).collect();
        format!(
            "The self time of {} is {}.",
            self.symbol,
            times.join(" and ")
        )
    }

    fn table(&self, mut title: String, listings: &[&Listing], most: usize) -> Table {
        let mut entries = Vec::new();
        for listing in listings {
            for row in &listing.lines {
                let time =
                    |(at, column): (usize, &Column)| column.milliseconds(total(row.side(at)));
                let times = self.variants.iter().enumerate().map(time);
                let milliseconds = times.fold(0.0, f64::max);
                if milliseconds > 0.0 {
                    entries.push(Entry {
                        listing,
                        row,
                        milliseconds,
                    });
                }
            }
        }
        if entries.len() > most {
            title += &format!(" (the {most} hottest of {})", entries.len());
            keep_hottest(&mut entries, most);
        }
        let mut header = vec!["line".to_string()];
        header.extend(self.variants.iter().map(|column| column.name.to_string()));
        header.extend(self.variants.iter().map(|it| format!("{} calls", it.name)));
        header.extend(["change", "source"].map(String::from));
        Table::new(title, header, entries.iter().map(|entry| self.cells(entry)))
    }

    fn cells(&self, Entry { listing, row, .. }: &Entry) -> Vec<String> {
        let mut cells = vec![place(listing, row)];
        let columns = || self.variants.iter().enumerate();
        cells.extend(columns().map(|(at, column)| column.cell(row.side(at).self_percent)));
        cells.extend(columns().map(|(at, column)| column.cell(row.side(at).calls_percent)));
        cells.push(match &self.variants[..] {
            [before, after] if listing.unmatched.is_empty() => {
                let [was, is] = [0, 1].map(|at| total(row.side(at)));
                let change = Change::of_shares("", (before.profile, was), (after.profile, is));
                signed_change(&change)
            }
            _ => String::new(),
        });
        cells.push(row.source.unwrap_or_default().trim().into());
        cells
    }

    fn own_rows(&self) -> impl Iterator<Item = &Row<'_>> {
        let own = self.listings.iter().filter(|it| it.inlined.is_none());
        own.flat_map(|listing| &listing.lines)
    }

    fn percent_without_line(&self, column: usize) -> f64 {
        let listed: f64 = self.own_rows().map(|it| it.side(column).self_percent).sum();
        self.variants[column].self_percent - listed
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.listings.iter().any(|it| !it.unmatched.is_empty()) {
            notes.push(
                "a change is left out where the two variants' lines cannot be matched".into(),
            );
        }
        for (at, column) in self.variants.iter().enumerate() {
            let name = column.name;
            let unlisted = self.percent_without_line(at);
            if unlisted > 0.01 * column.self_percent {
                let milliseconds = column.cell(unlisted);
                notes.push(format!("{milliseconds} ms of it in {name} have no line"));
            }
            if let Some(error) = column.lost_source {
                notes.push(format!("the source of {name} is lost: {error}"));
            } else if self
                .own_rows()
                .any(|row| row.variants[at].is_some() && row.source.is_none())
            {
                notes.push(format!(
                    "the source of {name} was not where it had been compiled, or had changed since"
                ));
            }
        }
        notes
    }
}

fn total(side: Side) -> f64 {
    side.self_percent + side.calls_percent
}

/// They stay in their order.
fn keep_hottest(entries: &mut Vec<Entry>, most: usize) {
    let mut numbered: Vec<(usize, Entry)> = entries.drain(..).enumerate().collect();
    numbered.sort_by(|a, b| b.1.milliseconds.total_cmp(&a.1.milliseconds));
    numbered.truncate(most);
    numbered.sort_by_key(|(at, _)| *at);
    entries.extend(numbered.into_iter().map(|(_, entry)| entry));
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
