//! The plots of ratios and of phases, as plain elements that reflow on a narrow screen.

use super::escape;
use crate::record::Interval;
use crate::record::{Comparison, Metric, Run, Variant};
use crate::report::answer::clock_name;
use crate::report::summary::phase_names;
use crate::units;

const PHASE_COLOURS: usize = 7;

/// A dot for each ratio and a bar for its interval, on a logarithmic axis around "no change".
pub fn ratios(run: &Run) -> String {
    let timed: Vec<&Comparison> = run
        .comparisons
        .iter()
        .filter(|comparison| comparison.metric != Metric::Instructions)
        .collect();
    let Some(first) = timed.first() else {
        return String::new();
    };
    let bounds = |comparison: &Comparison| {
        comparison.interval.unwrap_or(Interval {
            low: comparison.ratio,
            high: comparison.ratio,
        })
    };
    let logs = || {
        timed
            .iter()
            .flat_map(|comparison| [bounds(comparison).low, bounds(comparison).high])
            .map(f64::ln)
    };
    let (lowest, highest) = (logs().fold(-0.03, f64::min), logs().fold(0.03, f64::max));
    let at = |ratio: f64| 4.0 + 92.0 * (ratio.ln() - lowest) / (highest - lowest);
    let row = |comparison: &&Comparison| {
        let (Interval { low, high }, verdict) = (bounds(comparison), comparison.verdict.name());
        format!(
            "<span>{}</span><span class=\"track {verdict}\"><i class=\"zero\" style=\"left:{:.2}%\"></i>\
             <i class=\"interval\" style=\"left:{:.2}%;width:{:.2}%\"></i><i class=\"dot\" style=\"left:{:.2}%\"></i></span>\
             <span>{}, {verdict}</span>\n",
            escape(&comparison.variant),
            at(1.0),
            at(low),
            at(high) - at(low),
            at(comparison.ratio),
            units::change(comparison.ratio),
        )
    };
    format!(
        "<h2>Change in {} against {}, with 95% intervals</h2>\n<div class=\"chart\" id=\"ratios\">\n{}\
         <span></span><span class=\"axis\"><span>&larr; faster</span><span>slower &rarr;</span></span><span></span></div>\n",
        clock_name(first.metric),
        escape(&first.against),
        timed.iter().map(row).collect::<String>(),
    )
}

/// Phases are numbered as well as coloured, so that colour is not needed to read them.
pub fn phases(run: &Run) -> String {
    let names = phase_names(run);
    if names.len() < 2 {
        return String::new();
    }
    let total = |variant: &Variant| {
        variant
            .phases
            .iter()
            .map(|phase| phase.seconds)
            .sum::<f64>()
    };
    let longest = run.variants.iter().map(total).fold(1e-12, f64::max);
    let swatch = |at: usize, style: &str| {
        format!(
            "<i class=\"phase p{}\" style=\"{style}\">{}</i>",
            at % PHASE_COLOURS,
            at + 1
        )
    };
    let row = |variant: &Variant| {
        let segments = names.iter().enumerate().filter_map(|(at, name)| {
            let phase = variant.phases.iter().find(|phase| phase.name == *name)?;
            Some(swatch(
                at,
                &format!("width:{:.2}%", 100.0 * phase.seconds / longest),
            ))
        });
        format!(
            "<span>{}</span><span class=\"stack\">{}</span><span>{}</span>\n",
            escape(&variant.name),
            segments.collect::<String>(),
            units::seconds(total(variant))
        )
    };
    let legend: String = names
        .iter()
        .enumerate()
        .map(|(at, name)| {
            format!(
                "<span>{} {}</span> ",
                swatch(at, "width:1.5em"),
                escape(name)
            )
        })
        .collect();
    format!(
        "<h2>Time per phase</h2>\n<div class=\"chart\" id=\"phases\">\n{}</div>\n<p class=\"legend\">{legend}</p>\n",
        run.variants.iter().map(row).collect::<String>()
    )
}
