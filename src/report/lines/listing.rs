//! One function's lines, with a column for each variant.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::align::{Version, align};
use crate::profile::lines::Place;
use crate::profile::sources::{CONTEXT_LINES, Excerpt};
use crate::record::DetailedProfile;

/// The lines of one function in one file.
#[derive(Debug, Serialize)]
pub struct Listing<'a> {
    /// The function that these lines are of, if it was inlined. The function's own lines have that
    /// time too, where they call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inlined: Option<&'a str>,
    pub file: &'a str,
    /// In the order of the source, with those around them.
    pub lines: Vec<Row<'a>>,
    /// The pairs of variants whose lines cannot be set against each other: one lacks debug
    /// information, or their code differs and there is no source to match the lines by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmatched: Vec<[usize; 2]>,
}

#[derive(Debug, Serialize)]
pub struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<&'a str>,
    /// In the order of the variants. `None` where the line is not known in one.
    pub variants: Vec<Option<Side>>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Side {
    pub line: u32,
    pub self_percent: f64,
    pub calls_percent: f64,
    /// The exact counts are those of the variant's counted build, and zero without one.
    pub instructions: u64,
    /// The calls that the line made, and the instructions in them.
    pub calls: u64,
    pub calls_instructions: u64,
}

impl Side {
    pub fn percent(self) -> f64 {
        self.self_percent + self.calls_percent
    }

    pub fn total_instructions(self) -> u64 {
        self.instructions.saturating_add(self.calls_instructions)
    }

    fn add(&mut self, other: Side) {
        self.self_percent += other.self_percent;
        self.calls_percent += other.calls_percent;
        self.instructions = self.instructions.saturating_add(other.instructions);
        self.calls = self.calls.saturating_add(other.calls);
        self.calls_instructions = self
            .calls_instructions
            .saturating_add(other.calls_instructions);
    }
}

impl Row<'_> {
    /// Zero where the line is not known.
    pub fn side(&self, column: usize) -> Side {
        self.variants[column].unwrap_or_default()
    }
}

/// What one variant has at one line.
#[derive(Clone, Copy)]
struct Hit<'a> {
    column: usize,
    file: &'a str,
    side: Side,
}

/// The samples and counts of some variants, by function and line.
pub struct LineIndex<'a> {
    variants: Vec<DetailedProfile<'a>>,
    /// By the function that the stacks name, and then by what was inlined into it.
    hits: BTreeMap<&'a str, BTreeMap<Option<&'a str>, Vec<Hit<'a>>>>,
}

impl<'a> LineIndex<'a> {
    pub fn of(variants: &[DetailedProfile<'a>]) -> LineIndex<'a> {
        let mut index = LineIndex {
            variants: variants.to_vec(),
            hits: BTreeMap::new(),
        };
        for column in 0..variants.len() {
            index.add_samples(column);
            index.add_counts(column);
        }
        index
    }

    fn add(&mut self, symbol: &'a str, inlined: Option<&'a str>, hit: Hit<'a>) {
        let of_symbol = self.hits.entry(symbol).or_default();
        of_symbol.entry(inlined).or_default().push(hit);
    }

    fn add_samples(&mut self, column: usize) {
        for recorded in self.variants[column].lines {
            let hit = |file: &'a str, line: u32| Hit {
                column,
                file,
                side: Side {
                    line,
                    self_percent: recorded.self_percent,
                    calls_percent: recorded.calls_percent,
                    ..Side::default()
                },
            };
            let function = recorded.inlined.as_ref().map(|it| it.function.as_str());
            self.add(
                &recorded.symbol,
                function,
                hit(&recorded.file, recorded.line),
            );
            if let Some(inlined) = &recorded.inlined {
                self.add(
                    &recorded.symbol,
                    None,
                    hit(&inlined.into_file, inlined.into_line),
                );
            }
        }
    }

    fn add_counts(&mut self, column: usize) {
        let Some(work) = &self.variants[column].profile.work else {
            return;
        };
        let mut add = |symbol: &'a str, place: &'a Place, side: Side| {
            let inlined = place.inlined.iter().map(|it| (Some(&*it.function), &it.at));
            for (function, at) in [(None, &place.own)].into_iter().chain(inlined) {
                let (file, side) = (
                    &*at.file,
                    Side {
                        line: at.line,
                        ..side
                    },
                );
                self.add(symbol, function, Hit { column, file, side });
            }
        };
        for line in &work.lines {
            let side = Side {
                instructions: line.instructions,
                ..Side::default()
            };
            add(&line.symbol, &line.place, side);
        }
        for site in work.sites_with_lines() {
            let side = Side {
                calls: site.calls,
                calls_instructions: site.instructions.unwrap_or(0),
                ..Side::default()
            };
            if let Some(place) = &site.place {
                add(&site.caller, place, side);
            }
        }
    }

    /// The functions that have lines, without those that were only inlined.
    pub fn symbols(&self) -> impl Iterator<Item = &'a str> {
        self.hits.keys().copied()
    }

    pub fn inlined_symbols(&self) -> impl Iterator<Item = &'a str> {
        self.hits
            .values()
            .flat_map(|of_host| of_host.keys().flatten().copied())
    }

    /// The functions that `symbol` was inlined into.
    pub fn hosts(&self, symbol: &'a str) -> Vec<&'a str> {
        let hosts = self
            .hits
            .iter()
            .filter(|(_, hits)| hits.contains_key(&Some(symbol)));
        hosts.map(|(host, _)| *host).collect()
    }

    /// The function's own body comes first, and then what was inlined into it. For a function that
    /// was only inlined, the body is that of all its copies.
    pub fn listings(&self, symbol: &'a str) -> Vec<Listing<'a>> {
        let of_copies;
        let by_function = match self.hits.get(symbol) {
            Some(hits) => hits,
            None => {
                let copies = self.hits.values().filter_map(|it| it.get(&Some(symbol)));
                of_copies = BTreeMap::from([(None, copies.flatten().copied().collect())]);
                &of_copies
            }
        };
        let mut listings = Vec::new();
        for (inlined, hits) in by_function {
            for of_file in by_file(hits) {
                listings.push(Listing {
                    inlined: *inlined,
                    file: of_file[0].file,
                    lines: rows(&self.variants, &of_file),
                    unmatched: unmatched(&self.variants, symbol, &by_function[&None], &of_file),
                });
            }
        }
        listings
    }
}

fn excerpt_of<'a>(variants: &[DetailedProfile<'a>], hit: &Hit) -> Option<&'a Excerpt> {
    variants[hit.column].sources?.as_ref().ok()?.get(hit.file)
}

/// `body` has all of the function's hits, and `hits` those of one listing.
fn unmatched(
    variants: &[DetailedProfile],
    symbol: &str,
    body: &[Hit],
    hits: &[&Hit],
) -> Vec<[usize; 2]> {
    let lacks_lines = |(column, variant): (usize, &DetailedProfile)| {
        let mut functions = variant.profile.functions.iter();
        body.iter().all(|hit| hit.column != column) && functions.any(|it| it.symbol == symbol)
    };
    let lacking: Vec<bool> = variants.iter().enumerate().map(lacks_lines).collect();
    let can_match = |pair: [usize; 2]| {
        let [Some(a), Some(b)] = pair.map(|column| hits.iter().find(|it| it.column == column))
        else {
            return !lacking[pair[0]] && !lacking[pair[1]];
        };
        let excerpts = excerpt_of(variants, a).zip(excerpt_of(variants, b));
        excerpts.is_some_and(|(a, b)| a.version == b.version || a.has_text() && b.has_text())
    };
    let pairs = (0..variants.len()).flat_map(|after| (0..after).map(move |before| [before, after]));
    pairs.filter(|pair| !can_match(*pair)).collect()
}

/// Two builds have their source in different folders, so a file goes by its name unless a variant
/// has two of that name.
fn by_file<'h, 'a>(hits: &'h [Hit<'a>]) -> Vec<Vec<&'h Hit<'a>>> {
    let name = |hit: &Hit<'a>| hit.file.rsplit('/').next().unwrap_or(hit.file);
    let paths: BTreeSet<_> = hits.iter().map(|it| (it.column, it.file)).collect();
    let names: BTreeSet<_> = hits.iter().map(|it| (it.column, name(it))).collect();
    let mut files: BTreeMap<&str, Vec<&Hit>> = BTreeMap::new();
    for hit in hits {
        let names_are_enough = names.len() == paths.len();
        let key = if names_are_enough {
            name(hit)
        } else {
            hit.file
        };
        files.entry(key).or_default().push(hit);
    }
    files.into_values().collect()
}

/// The variants that have the same version of a file.
struct Sharers<'a> {
    version: Option<&'a str>,
    columns: BTreeSet<usize>,
}

fn rows<'a>(variants: &[DetailedProfile<'a>], hits: &[&Hit]) -> Vec<Row<'a>> {
    let mut groups: Vec<Sharers> = Vec::new();
    let mut versions: Vec<Version> = Vec::new();
    for hit in hits {
        let excerpt = excerpt_of(variants, hit);
        let version = excerpt.map(|excerpt| excerpt.version.as_str());
        let is_its = |group: &Sharers| {
            group.columns.contains(&hit.column) || version.is_some() && group.version == version
        };
        let group = groups.iter().position(is_its).unwrap_or_else(|| {
            let columns = BTreeSet::new();
            groups.push(Sharers { version, columns });
            versions.push(Version::new());
            groups.len() - 1
        });
        groups[group].columns.insert(hit.column);
        add_with_context(&mut versions[group], hit.side.line, excerpt);
    }
    let mut sides: BTreeMap<(usize, u32), Side> = BTreeMap::new();
    for hit in hits {
        sides
            .entry((hit.column, hit.side.line))
            .or_default()
            .add(hit.side);
    }
    let mut rows = Vec::new();
    for aligned in align(&versions) {
        let side = |column: usize| {
            let group = groups.iter().position(|it| it.columns.contains(&column))?;
            let line = aligned.numbers[group]?;
            let sum = sides.get(&(column, line)).copied().unwrap_or_default();
            Some(Side { line, ..sum })
        };
        rows.push(Row {
            source: aligned.text,
            variants: (0..variants.len()).map(side).collect(),
        });
    }
    rows
}

fn add_with_context<'a>(version: &mut Version<'a>, line: u32, excerpt: Option<&'a Excerpt>) {
    version.entry(line).or_default();
    let around = line.saturating_sub(CONTEXT_LINES)..=line.saturating_add(CONTEXT_LINES);
    for (number, text) in excerpt.iter().flat_map(|it| it.lines.range(around.clone())) {
        version.insert(*number, Some(text));
    }
}
