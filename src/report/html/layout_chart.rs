//! The plot of each variant's effect by code layout: a dot for each layout, above the interval.

use super::charts::{bounds, interval_bar, mark};
use super::markup::escape;
use crate::record::{Comparison, Run};
use crate::report::answer::clock_name;
use crate::report::summary::layouts;
use crate::units;

/// Few enough for their labels to fit a phone.
const MOST_STEPS: f64 = 5.0;
/// Dots take turns among this many lines, so that equal values do not hide each other.
const DOT_LINES: usize = 6;

/// A change in percent, from one round number to another. It always spans -1% to +1%.
struct ChangeAxis {
    step: f64,
    /// In steps.
    first: i64,
    last: i64,
}

impl ChangeAxis {
    fn covering(ratios: &[f64]) -> ChangeAxis {
        let changes = ratios.iter().map(|ratio| percent(*ratio));
        let lowest = changes.clone().fold(-1.0, f64::min);
        let highest = changes.fold(1.0, f64::max);
        let least_step = ((highest - lowest) / MOST_STEPS).max(1.0);
        let decade = 10f64.powf(least_step.log10().floor());
        let mut round_steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * decade);
        let step = round_steps.find(|step| *step >= least_step);
        let step = step.unwrap_or(10.0 * decade);
        ChangeAxis {
            step,
            first: (lowest / step).floor() as i64,
            last: (highest / step).ceil() as i64,
        }
    }

    /// As a percentage of the track's width.
    fn place(&self, change: f64) -> f64 {
        100.0 * (change / self.step - self.first as f64) / (self.last - self.first) as f64
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let ticks = (self.first..=self.last).map(|steps| steps as f64 * self.step);
        // Nothing can take less than no time.
        ticks.filter(|tick| *tick >= -100.0)
    }

    fn labels(&self) -> String {
        let mut labels = String::new();
        for tick in self.ticks() {
            let at = self.place(tick);
            let sign = if tick > 0.0 { "+" } else { "" };
            labels += &format!("<span style=\"left:{at:.2}%\">{sign}{tick:.0}%</span>");
        }
        labels
    }
}

fn percent(ratio: f64) -> f64 {
    100.0 * (ratio - 1.0)
}

struct LayoutRow<'a> {
    comparison: &'a Comparison,
    ratios: Vec<f64>,
}

impl LayoutRow<'_> {
    fn render(&self, axis: &ChangeAxis) -> String {
        let at = |ratio: f64| axis.place(percent(ratio));
        let mut marks = String::new();
        for tick in axis.ticks() {
            let class = if tick == 0.0 { "zero" } else { "grid" };
            marks += &mark(class, axis.place(tick));
        }
        for (nth, ratio) in self.ratios.iter().enumerate() {
            marks += &format!(
                "<i class=\"layout\" style=\"left:{:.2}%;top:{}%\" title=\"{}\"></i>",
                at(*ratio),
                14 + 9 * (nth % DOT_LINES),
                units::change(*ratio)
            );
        }
        let interval = bounds(self.comparison);
        marks += &interval_bar(at(interval.low), at(interval.high));
        marks += &mark("dot", at(self.comparison.ratio));
        format!(
            "<span>{}</span><span class=\"track {}\">{marks}</span>\n",
            escape(&self.comparison.variant),
            self.comparison.verdict.name()
        )
    }
}

pub fn render(run: &Run) -> String {
    let mut rows = Vec::new();
    let mut plotted = Vec::new();
    for variant in &run.variants {
        let ratios = layouts::ratios(run, variant);
        if let Some(comparison) = run.time_comparison(&variant.name)
            && ratios.len() > 1
        {
            plotted.extend(&ratios);
            plotted.extend([bounds(comparison).low, bounds(comparison).high]);
            rows.push(LayoutRow { comparison, ratios });
        }
    }
    let Some(first) = rows.first() else {
        return String::new();
    };
    let axis = ChangeAxis::covering(&plotted);
    format!(
        "<h2>The effect by code layout</h2>\n\
         <p class=\"note\">Each small dot is one order of linking the same code. \
         The large dot is the effect over all of them, and the bar is its 95% interval.</p>\n\
         <div class=\"chart\" id=\"layouts\">\n{}\
         <span></span><span class=\"ticks\">{}</span>\n\
         <span></span><span class=\"axis-title\">Change in {} against {}</span></div>\n",
        rows.iter().map(|row| row.render(&axis)).collect::<String>(),
        axis.labels(),
        clock_name(first.comparison.metric),
        escape(&first.comparison.against)
    )
}
