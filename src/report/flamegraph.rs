//! Flamegraphs as SVG, through inferno.

use inferno::flamegraph::color::{Color, PaletteMap, StrokeColor};
use inferno::flamegraph::{Options, TextTruncateDirection, from_lines};

use super::difference::{Basis, Difference, Frame, Orientation};
use super::visible_frames::visible_frames;
use crate::error::{Context, Result};
use crate::profile::{Profile, Stacks};
use crate::record::LoadedRun;
use crate::text::printable;
use crate::units::{signed, three_digits};

/// Full colour takes a change of at least this share of the slower side, so that a small change does
/// not look large.
const LEAST_FULL_COLOUR: f64 = 0.05;

/// The profile against which a variant's differential graphs are drawn, if it has any. The profile
/// of a build that never finished covers only a part of the work.
pub fn compared_with<'a>(opened: &'a LoadedRun, variant: &str) -> Option<&'a Profile> {
    opened.run.time_comparison(variant)?;
    opened.baseline_profile()
}

/// inferno counts in whole numbers, so weights are scaled to a fine unit.
struct Unit {
    name: &'static str,
    /// How many of it a profile has.
    whole: f64,
}

impl Unit {
    const SHARES: Unit = Unit {
        name: "millionths",
        whole: 1e6,
    };

    fn of_time(seconds: Option<f64>) -> Unit {
        let (name, whole) = match seconds {
            Some(seconds @ ..0.1) => ("ns", 1e9 * seconds),
            Some(seconds @ ..1e6) => ("us", 1e6 * seconds),
            _ => return Unit::SHARES,
        };
        Unit {
            name,
            whole: whole.max(1.0),
        }
    }

    fn of_instructions(profile: &Profile) -> Unit {
        match profile.work.as_ref().and_then(|work| work.instructions()) {
            Some(count) => Unit {
                name: "instructions",
                whole: count as f64,
            },
            None => Unit::SHARES,
        }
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

fn options<'a>(title: &str, unit: &Unit) -> Options<'a> {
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
    let unit = if profile.is_counted {
        Unit::of_instructions(profile)
    } else {
        Unit::of_time(profile.seconds)
    };
    let stacks = profile.stacks_or_leaves();
    let scale = unit.whole / stacks.total();
    let mut lines = Vec::new();
    visible_frames(&stacks, |path, weight| {
        lines.push(format!("{} {}", folded(path), whole_number(scale * weight)));
    });
    draw(&lines, options(&profile.title, &unit))
}

/// inferno colours by name, so a frame's name says its change.
fn label(frame: &Frame, difference: &Difference) -> String {
    let [before, after] = frame.amounts;
    let unit = if difference.is_timed() { " ms" } else { "%" };
    let size = three_digits((after - before).abs());
    match frame.change {
        None => frame.name.into(),
        Some(_) if before == 0.0 => format!("{}: new, {size}{unit}", frame.name),
        Some(_) if after == 0.0 => format!("{}: gone, was {size}{unit}", frame.name),
        Some(_) => format!("{}: {}{unit}", frame.name, signed(after - before)),
    }
}

/// `strength` is from -1 for the largest gain to 1 for the largest loss.
fn colour(strength: f64) -> Color {
    const NEUTRAL: [f64; 3] = [250.0; 3];
    let full = if strength < 0.0 {
        [86.0, 160.0, 233.0]
    } else {
        [240.0, 110.0, 80.0]
    };
    let mix = |at: usize| (NEUTRAL[at] + strength.abs().sqrt() * (full[at] - NEUTRAL[at])) as u8;
    Color::new(mix(0), mix(1), mix(2))
}

pub fn difference(difference: &Difference, orientation: Orientation) -> Result<String> {
    let [before, after] = difference.profiles;
    let (unit, basis) = match difference.basis {
        Basis::Instructions => (Unit::of_instructions(before), "instructions"),
        Basis::Time if difference.is_timed() => (Unit::of_time(before.seconds), "time"),
        Basis::Time => (Unit::SHARES, "the shares"),
    };
    let frames = difference.frames(orientation);
    let [was, is] = difference.wholes;
    let full = (LEAST_FULL_COLOUR * was.max(is)).max((is - was).abs());

    let labels = Vec::from_iter(frames.iter().map(|frame| label(frame, difference)));
    let (mut lines, mut palette) = (Vec::new(), PaletteMap::default());
    palette.insert("", colour(0.0));
    for (at, frame) in frames.iter().enumerate() {
        let shade = colour((frame.change.unwrap_or(0.0) / full).clamp(-1.0, 1.0));
        palette.insert(folded(&[&labels[at]]), shade);
        if frame.own_width > 0.0 {
            let callers = std::iter::successors(Some(at), |at| frames[*at].parent);
            let mut path = Vec::from_iter(callers.map(|at| folded(&[&labels[at]])));
            path.reverse();
            let width = whole_number(frame.own_width * unit.whole / difference.wholes[0]);
            lines.push(format!("{} {width}", path.join(";")));
        }
    }
    let inverted = match orientation {
        Orientation::CallersFirst => "",
        Orientation::Inverted => ", inverted",
    };
    let title = format!(
        "Change in {basis} from {} to {}{inverted}",
        before.title, after.title
    );
    let mut options = options(&title, &unit);
    // Neither side need have as much.
    options.count_name += " wide";
    options.text_truncate_direction = TextTruncateDirection::Right;
    options.palette_map = Some(&mut palette);
    // Most frames are white, and need an edge to be told apart.
    options.stroke_color = StrokeColor::Color(Color::new(200, 200, 200));
    let legend = "Blue is less and red is more, callees included. A frame that came or went has \
                  the colour of the whole exchange. Each stack is as wide as on its wider side.";
    options.subtitle = Some(legend.into());
    draw(&lines, options)
}
