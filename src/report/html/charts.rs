//! The plots of ratios and of phases, as plain elements that reflow on a narrow screen.

use super::markup::escape;
use crate::record::{Comparison, Interval, Metric, Run, Variant};
use crate::report::answer::clock_name;
use crate::report::summary::phase_names;
use crate::units;

const PHASE_COLOURS: usize = 7;
/// The axis spans at least this much on either side, so that noise does not look large.
const LEAST_LOG_RATIO: f64 = 0.03;

/// A mark on a track, at a percentage of its width.
pub fn mark(class: &str, at: f64) -> String {
    format!("<i class=\"{class}\" style=\"left:{at:.2}%\"></i>")
}

pub fn interval_bar(from: f64, to: f64) -> String {
    let width = to - from;
    format!("<i class=\"interval\" style=\"left:{from:.2}%;width:{width:.2}%\"></i>")
}

/// The interval, or the estimate alone where there is none.
pub fn bounds(comparison: &Comparison) -> Interval {
    let ratio = comparison.ratio;
    comparison.interval.unwrap_or(Interval::from(ratio..=ratio))
}

/// A dot for each ratio and a bar for its interval, on a logarithmic axis around "no change".
pub fn ratios(run: &Run) -> String {
    let is_time = |comparison: &&Comparison| comparison.metric != Metric::Instructions;
    let timed: Vec<&Comparison> = run.comparisons.iter().filter(is_time).collect();
    let Some(first) = timed.first() else {
        return String::new();
    };
    let mut lowest = -LEAST_LOG_RATIO;
    let mut highest = LEAST_LOG_RATIO;
    for comparison in &timed {
        lowest = lowest.min(bounds(comparison).low.ln());
        highest = highest.max(bounds(comparison).high.ln());
    }
    let at = |ratio: f64| 4.0 + 92.0 * (ratio.ln() - lowest) / (highest - lowest);
    let mut rows = String::new();
    for comparison in &timed {
        let Interval { low, high } = bounds(comparison);
        let verdict = comparison.verdict.name();
        rows += &format!(
            "<span>{}</span><span class=\"track {verdict}\">{}{}{}</span>\
             <span>{}, {verdict}</span>\n",
            escape(&comparison.variant),
            mark("zero", at(1.0)),
            interval_bar(at(low), at(high)),
            mark("dot", at(comparison.ratio)),
            units::change(comparison.ratio),
        );
    }
    format!(
        "<h2>Change in {} against {}, with 95% intervals</h2>\n\
         <div class=\"chart\" id=\"ratios\">\n{rows}<span></span><span class=\"axis\">\
         <span>&larr; faster</span><span>slower &rarr;</span></span><span></span></div>\n",
        clock_name(first.metric),
        escape(&first.against),
    )
}

/// Phases are numbered as well as coloured, so that colour is not needed to read them.
pub fn phases(run: &Run) -> String {
    let names = phase_names(run);
    if names.len() < 2 {
        return String::new();
    }
    let longest = run.variants.iter().map(all_phases).fold(1e-12, f64::max);
    let mut rows = String::new();
    for variant in run.variants.iter().filter(|v| !v.phases.is_empty()) {
        let mut segments = String::new();
        for (nth, name) in names.iter().enumerate() {
            if let Some(phase) = variant.phases.iter().find(|phase| phase.name == *name) {
                segments += &swatch(nth, &format!("{:.2}%", 100.0 * phase.seconds / longest));
            }
        }
        rows += &format!(
            "<span>{}</span><span class=\"stack\">{segments}</span><span>{}</span>\n",
            escape(&variant.name),
            units::seconds(all_phases(variant))
        );
    }
    let mut legend = String::new();
    for (nth, name) in names.iter().enumerate() {
        legend += &format!("<span>{} {}</span> ", swatch(nth, "1.5em"), escape(name));
    }
    format!(
        "<h2>Time per phase</h2>\n<div class=\"chart\" id=\"phases\">\n{rows}</div>\n\
         <p class=\"legend\">{legend}</p>\n"
    )
}

fn all_phases(variant: &Variant) -> f64 {
    variant.phases.iter().map(|phase| phase.seconds).sum()
}

fn swatch(nth: usize, width: &str) -> String {
    let colour = nth % PHASE_COLOURS;
    let number = nth + 1;
    format!("<i class=\"phase p{colour}\" style=\"width:{width}\">{number}</i>")
}
