//! One function's lines, with a column for each variant.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::align::{Version, align};
use crate::profile::sources::{CONTEXT_LINES, Excerpt};
use crate::record::{Line, LoadedRun, Variant};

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
}

impl Row<'_> {
    /// Zero where the line is not known.
    pub fn side(&self, column: usize) -> Side {
        self.variants[column].unwrap_or_default()
    }
}

/// The samples of one variant at one line.
struct Hit<'a> {
    column: usize,
    file: &'a str,
    side: Side,
}

fn recorded_lines(variant: &Variant) -> &[Line] {
    variant.profile.as_ref().map_or(&[], |it| &it.lines)
}

pub fn symbols_with_lines<'a>(variants: &[&'a Variant]) -> BTreeSet<&'a str> {
    let lines = variants.iter().flat_map(|variant| recorded_lines(variant));
    lines.map(|line| line.symbol.as_str()).collect()
}

/// The function's own body comes first, and then what was inlined into it.
pub fn listings<'a>(
    opened: &'a LoadedRun,
    variants: &[&'a Variant],
    symbol: &str,
) -> Vec<Listing<'a>> {
    let mut by_function: BTreeMap<Option<&str>, Vec<Hit>> = BTreeMap::new();
    for (column, variant) in variants.iter().enumerate() {
        let lines = recorded_lines(variant).iter();
        for recorded in lines.filter(|line| line.symbol == symbol) {
            let mut add = |function: Option<&'a str>, file: &'a str, line: u32| {
                let side = Side {
                    line,
                    self_percent: recorded.self_percent,
                    calls_percent: recorded.calls_percent,
                };
                let hits = by_function.entry(function).or_default();
                hits.push(Hit { column, file, side });
            };
            let function = recorded.inlined.as_ref().map(|it| it.function.as_str());
            add(function, &recorded.file, recorded.line);
            if let Some(inlined) = &recorded.inlined {
                add(None, &inlined.into_file, inlined.into_line);
            }
        }
    }
    let mut listings = Vec::new();
    for (inlined, hits) in &by_function {
        for hits in by_file(hits) {
            listings.push(Listing {
                inlined: *inlined,
                file: hits[0].file,
                lines: rows(opened, variants, &hits),
                unmatched: unmatched(opened, variants, symbol, &hits),
            });
        }
    }
    listings
}

fn excerpt_of<'a>(opened: &'a LoadedRun, variants: &[&Variant], hit: &Hit) -> Option<&'a Excerpt> {
    opened.sources_of(&variants[hit.column].name)?.get(hit.file)
}

fn unmatched(
    opened: &LoadedRun,
    variants: &[&Variant],
    symbol: &str,
    hits: &[&Hit],
) -> Vec<[usize; 2]> {
    let lacks_lines = |variant: &&Variant| {
        let mut functions = opened
            .profile(&variant.name)
            .into_iter()
            .flat_map(|it| &it.functions);
        let has_lines = recorded_lines(variant)
            .iter()
            .any(|line| line.symbol == symbol);
        !has_lines && functions.any(|function| function.symbol == symbol)
    };
    let lacking: Vec<bool> = variants.iter().map(lacks_lines).collect();
    let can_match = |pair: [usize; 2]| {
        let [Some(a), Some(b)] = pair.map(|column| hits.iter().find(|it| it.column == column))
        else {
            return !lacking[pair[0]] && !lacking[pair[1]];
        };
        let excerpts = excerpt_of(opened, variants, a).zip(excerpt_of(opened, variants, b));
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

fn rows<'a>(opened: &'a LoadedRun, variants: &[&Variant], hits: &[&Hit]) -> Vec<Row<'a>> {
    let mut groups: Vec<Sharers> = Vec::new();
    let mut versions: Vec<Version> = Vec::new();
    for hit in hits {
        let excerpt = excerpt_of(opened, variants, hit);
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
        let sum = sides.entry((hit.column, hit.side.line)).or_default();
        sum.self_percent += hit.side.self_percent;
        sum.calls_percent += hit.side.calls_percent;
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
