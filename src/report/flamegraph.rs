//! Flamegraphs as SVG, through inferno.

use std::collections::BTreeMap;

use inferno::flamegraph::{Options, from_lines};

use crate::error::{Context, Result};
use crate::profile::{Profile, Stacks};
use crate::text::printable;

/// Whose stacks give a differential graph its widths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Widths {
    Before,
    After,
}

/// inferno counts in whole numbers, so weights are scaled to a fine unit.
struct Unit {
    name: &'static str,
    per_second: Option<f64>,
}

impl Unit {
    fn for_profiles(profiles: &[&Profile]) -> Unit {
        let times: Option<Vec<f64>> = profiles.iter().map(|profile| profile.seconds).collect();
        let longest = times.and_then(|times| times.into_iter().reduce(f64::max));
        match longest {
            Some(..0.1) => Unit {
                name: "ns",
                per_second: Some(1e9),
            },
            Some(..1e6) => Unit {
                name: "us",
                per_second: Some(1e6),
            },
            _ => Unit {
                name: "millionths",
                per_second: None,
            },
        }
    }

    fn lines(&self, profile: &Profile) -> Vec<(String, u64)> {
        let stacks = profile.stacks_or_leaves();
        let whole = self
            .per_second
            .zip(profile.seconds)
            .map_or(1e6, |(per_second, seconds)| (per_second * seconds).max(1.0));
        let scale = whole / stacks.total();
        stacks
            .sorted()
            .iter()
            .map(|(names, weight)| (folded(names), (weight * scale).ceil() as u64))
            .collect()
    }
}

/// inferno takes `#` at the start for a comment, and a number after a space at the end for a count.
fn folded(names: &[&str]) -> String {
    const NO_WIDTH: &str = "\u{200B}";
    let line = Stacks::fold(names);
    let ends_in_number = line
        .rsplit_once(char::is_whitespace)
        .is_some_and(|(_, last)| last.parse::<f64>().is_ok());
    let guard = |needed| if needed { NO_WIDTH } else { "" };
    format!(
        "{}{line}{}",
        guard(line.starts_with('#')),
        guard(ends_in_number)
    )
}

fn options(title: &str, unit: &Unit) -> Options<'static> {
    let mut options = Options::default();
    options.title = printable(title).into_owned();
    options.count_name = unit.name.into();
    options.deterministic = true;
    options
}

fn draw(lines: &[String], mut options: Options) -> Result<String> {
    let mut svg = Vec::new();
    from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)
        .or_fail("cannot draw the flamegraph")?;
    Ok(String::from_utf8_lossy(&svg).into_owned())
}

pub fn single(profile: &Profile) -> Result<String> {
    let unit = Unit::for_profiles(&[profile]);
    let mut lines = Vec::new();
    for (stack, weight) in unit.lines(profile) {
        lines.push(format!("{stack} {weight}"));
    }
    draw(&lines, options(&profile.title, &unit))
}

/// Red is more time after, blue less, whichever side gives the widths.
pub fn difference(before: &Profile, after: &Profile, widths: Widths) -> Result<String> {
    let unit = Unit::for_profiles(&[before, after]);
    let [other, drawn] = match widths {
        Widths::After => [before, after],
        Widths::Before => [after, before],
    };
    let mut weights: BTreeMap<String, [u64; 2]> = BTreeMap::new();
    for (side, profile) in [other, drawn].into_iter().enumerate() {
        for (stack, weight) in unit.lines(profile) {
            weights.entry(stack).or_default()[side] += weight;
        }
    }
    let lines: Vec<String> = weights
        .into_iter()
        .map(|(stack, [other, drawn])| format!("{stack} {other} {drawn}"))
        .collect();
    let mut options = options(&format!("From {} to {}", before.title, after.title), &unit);
    options.negate_differentials = widths == Widths::Before;
    options.subtitle = Some(format!(
        "Widths are those of {}. Red grew, blue shrank.",
        printable(&drawn.title)
    ));
    draw(&lines, options)
}
