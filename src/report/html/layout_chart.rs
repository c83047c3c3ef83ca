//! The plot of each variant's effect by code layout: a dot for each layout, above the interval.

use super::axis::Axis;
use super::charts::{change_title, effect, plotted_ratios};
use super::markup::escape;
use crate::record::{Comparison, Run};
use crate::report::summary::layouts;
use crate::units;

/// Dots take turns among this many lines, so that equal values do not hide each other.
const DOT_LINES: usize = 6;

struct LayoutRow<'a> {
    comparison: &'a Comparison,
    ratios: Vec<f64>,
}

impl LayoutRow<'_> {
    fn render(&self, axis: &Axis) -> String {
        let mut marks = axis.grid();
        for (nth, ratio) in self.ratios.iter().enumerate() {
            marks += &format!(
                "<i class=\"layout\" style=\"left:{:.2}%;top:{}%\" title=\"{}\"></i>",
                axis.place_ratio(*ratio),
                14 + 9 * (nth % DOT_LINES),
                units::change(*ratio)
            );
        }
        marks += &effect(self.comparison, axis);
        format!(
            "<span class=\"name\">{}</span><span class=\"track {}\">{marks}</span>\n",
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
            plotted.extend(plotted_ratios(comparison));
            rows.push(LayoutRow { comparison, ratios });
        }
    }
    let Some(first) = rows.first() else {
        return String::new();
    };
    let axis = Axis::of_changes(&plotted, 1.0);
    format!(
        "<h2>The spread of the effect</h2>\n\
         <p class=\"note\">Each small dot is the change that was measured in one order of linking the \
         same code, so the dots differ by the machine's noise as well as by link order. \
         The large dot is the effect over all of them, and the bar is its 95% interval.</p>\n\
         <div class=\"chart\" id=\"layouts\">\n{}{}</div>\n",
        rows.iter().map(|row| row.render(&axis)).collect::<String>(),
        axis.labels(&change_title(first.comparison))
    )
}
