//! The plots of ratios and of phases, as plain elements that reflow on a narrow screen.

use super::axis::{Axis, mark};
use super::markup::escape;
use crate::record::{Comparison, Interval, Quantity, Run, Variant};
use crate::report::answer::clock_name;
use crate::report::summary::phase_names;
use crate::units;

const PHASE_COLOURS: usize = 7;
const LEAST_CHANGE_PERCENT: f64 = 3.0;
/// An interval is drawn up to this many times its estimate, so that it leaves room for the others.
const LONGEST_INTERVAL: f64 = 3.0;

/// The interval, or the estimate alone where there is none.
fn bounds(comparison: &Comparison) -> Interval {
    let ratio = comparison.ratio;
    comparison.interval.unwrap_or(Interval::from(ratio..=ratio))
}

/// What an axis must cover.
pub fn plotted_ratios(comparison: &Comparison) -> [f64; 2] {
    let Interval { low, high } = bounds(comparison);
    [low, high.min(LONGEST_INTERVAL * comparison.ratio.max(1.0))]
}

/// A dot for the ratio, and a bar for its interval.
pub fn effect(comparison: &Comparison, axis: &Axis) -> String {
    let Interval { low, high } = bounds(comparison);
    let from = axis.place_ratio(low);
    let width = axis.place_ratio(high) - from;
    format!(
        "<i class=\"interval\" style=\"left:{from:.2}%;width:{width:.2}%\"></i>{}",
        mark("dot", axis.place_ratio(comparison.ratio))
    )
}

pub fn change_title(comparison: &Comparison) -> String {
    let clock = comparison
        .clock
        .map_or(comparison.quantity.name(), clock_name);
    format!("Change in {clock} against {}", comparison.against)
}

pub fn ratios(run: &Run) -> String {
    let timed: Vec<&Comparison> = run.comparisons.all(Quantity::BuildTime).collect();
    let Some(first) = timed.first() else {
        return String::new();
    };
    let plotted: Vec<f64> = timed.iter().copied().flat_map(plotted_ratios).collect();
    let axis = Axis::of_changes(&plotted, LEAST_CHANGE_PERCENT);
    let mut rows = String::new();
    for comparison in &timed {
        let verdict = comparison.verdict.name();
        rows += &format!(
            "<span class=\"name\">{}</span><span class=\"track {verdict}\">{}{}</span>\
             <span class=\"value\">{}, {verdict}</span>\n",
            escape(&comparison.variant),
            axis.grid(),
            effect(comparison, &axis),
            units::change(comparison.ratio),
        );
    }
    format!(
        "<h2>The effect of each variant, with 95% intervals</h2>\n\
         <div class=\"chart\" id=\"ratios\">\n{rows}{}</div>\n",
        axis.labels(&format!("{}; left is faster", change_title(first)))
    )
}

/// Phases are numbered as well as coloured, so that colour is not needed to read them.
pub fn phases(run: &Run) -> String {
    let names = phase_names(run);
    if names.len() < 2 {
        return String::new();
    }
    let all_phases = |variant: &Variant| {
        run.shown_part(
            variant,
            variant.phases.iter().map(|phase| phase.seconds).sum(),
        )
    };
    let longest = run.variants.iter().map(all_phases).fold(1e-12, f64::max);
    let (unit, per_second) = units::time_unit(longest);
    let axis = Axis::from_zero(longest * per_second);
    let mut rows = String::new();
    for variant in run.variants.iter().filter(|v| !v.phases.is_empty()) {
        let mut segments = String::new();
        for (nth, name) in names.iter().enumerate() {
            if let Some(phase) = variant.phases.iter().find(|phase| phase.name == *name) {
                let width = axis.place(run.shown_part(variant, phase.seconds) * per_second);
                segments += &swatch(nth, &format!("{width:.2}%"));
            }
        }
        rows += &format!(
            "<span class=\"name\">{}</span><span class=\"stack\">{segments}</span>\
             <span class=\"value\">{}</span>\n",
            escape(&variant.name),
            units::seconds(all_phases(variant))
        );
    }
    let mut legend = String::new();
    for (nth, name) in names.iter().enumerate() {
        legend += &format!("<span>{} {}</span> ", swatch(nth, "1.5em"), escape(name));
    }
    format!(
        "<h2>Time per phase</h2>\n<div class=\"chart\" id=\"phases\">\n{rows}{}</div>\n\
         <p class=\"legend\">{legend}</p>\n",
        axis.labels(&format!("Time of one build, in {unit}"))
    )
}

fn swatch(nth: usize, width: &str) -> String {
    let colour = nth % PHASE_COLOURS;
    let number = nth + 1;
    format!("<i class=\"phase p{colour}\" style=\"width:{width}\">{number}</i>")
}
