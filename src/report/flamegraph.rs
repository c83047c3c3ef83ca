//! Flamegraphs as SVG, through inferno.

use inferno::flamegraph::color::{Color, StrokeColor};
use inferno::flamegraph::{Options, from_lines};
use rustc_hash::FxHashMap;

use super::visible_frames::{VisibleFrame, Weighted, visible_frames};
use crate::error::{Context, Result};
use crate::profile::compare::changes;
use crate::profile::{Profile, Stacks};
use crate::record::LoadedRun;
use crate::text::printable;

/// Whose stacks give a differential graph its widths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Widths {
    Before,
    After,
}

impl Widths {
    pub fn file(self, prefix: &str) -> String {
        match self {
            Widths::After => format!("{prefix}diff.svg"),
            Widths::Before => format!("{prefix}diff-reverse.svg"),
        }
    }
}

/// The profile against which a variant's differential graphs are drawn, if it has any. The profile
/// of a build that never finished covers only a part of the work.
pub fn compared_with<'a>(opened: &'a LoadedRun, variant: &str) -> Option<&'a Profile> {
    opened.run.time_comparison(variant)?;
    opened.baseline_profile()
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

    fn weighted<'a>(&self, profile: &Profile, stacks: &'a Stacks) -> Weighted<'a> {
        let whole = self
            .per_second
            .zip(profile.seconds)
            .map_or(1e6, |(per_second, seconds)| (per_second * seconds).max(1.0));
        let scale = whole / stacks.total();
        Weighted { stacks, scale }
    }
}

/// What has any weight keeps some.
fn whole_number(weight: f64) -> u64 {
    (weight.round() as u64).max(u64::from(weight > 0.0))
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
    let stacks = profile.stacks_or_leaves();
    let mut lines = Vec::new();
    visible_frames(unit.weighted(profile, &stacks), None, |frame| {
        let weight = whole_number(frame.own + frame.hidden);
        lines.push(format!("{} {weight}", folded(frame.path)));
    });
    draw(&lines, options(&profile.title, &unit))
}

/// Red is more self time after, blue less, whichever side gives the widths. A frame is coloured
/// only for its part in a change that `compare` does not mark as noise. `prefix` is that of the
/// files' names.
pub fn difference(
    before: &Profile,
    after: &Profile,
    widths: Widths,
    prefix: &str,
) -> Result<String> {
    let unit = Unit::for_profiles(&[before, after]);
    let (other, drawn, reverse) = match widths {
        Widths::After => (before, after, Widths::Before),
        Widths::Before => (after, before, Widths::After),
    };
    let clear_changes: FxHashMap<String, f64> = changes(other, drawn)
        .into_iter()
        .filter(|change| change.within_noise != Some(true))
        .map(|change| (change.symbol, change.delta))
        .collect();
    let mut lines = Vec::new();
    let add_line = |frame: VisibleFrame| {
        let of_function = frame.path.last().and_then(|name| clear_changes.get(*name));
        let is_clear = of_function.is_some_and(|delta| delta * (frame.own - frame.other) > 0.0);
        let other = if is_clear { frame.other } else { frame.own };
        let [other, drawn] = [other, frame.own].map(|own| whole_number(own + frame.hidden));
        lines.push(format!("{} {other} {drawn}", folded(frame.path)));
    };
    visible_frames(
        unit.weighted(drawn, &drawn.stacks_or_leaves()),
        Some(unit.weighted(other, &other.stacks_or_leaves())),
        add_line,
    );
    let title = format!(
        "Change in self time from {} to {}",
        before.title, after.title
    );
    let mut options = options(&title, &unit);
    options.negate_differentials = widths == Widths::Before;
    // Most frames are white, and need an edge to be told apart.
    options.stroke_color = StrokeColor::Color(Color::new(200, 200, 200));
    let legend = format!(
        "Colour is self time: red grew, blue shrank, white shows no clear change and reads 0%. \
         Widths are those of {}; for those of {}, see {}.",
        drawn.title,
        other.title,
        reverse.file(prefix)
    );
    options.subtitle = Some(printable(&legend).into_owned());
    draw(&lines, options)
}
