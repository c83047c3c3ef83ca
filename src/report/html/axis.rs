//! The axis of a plot, from one round number to another.

use super::markup::escape;

/// Few enough for their labels to fit a phone.
const MOST_STEPS: f64 = 5.0;

pub struct Axis {
    step: f64,
    /// In steps.
    first: i64,
    last: i64,
    is_change: bool,
}

impl Axis {
    /// For changes in percent. It spans at least `least` on either side of no change, so that noise
    /// does not look large.
    pub fn of_changes(ratios: &[f64], least: f64) -> Axis {
        let changes = ratios.iter().map(|ratio| percent(*ratio));
        let lowest = changes.clone().fold(-least, f64::min);
        let highest = changes.fold(least, f64::max);
        let step = round_step(((highest - lowest) / MOST_STEPS).max(1.0));
        Axis {
            step,
            first: (lowest / step).floor() as i64,
            last: (highest / step).ceil() as i64,
            is_change: true,
        }
    }

    /// `highest` is above zero.
    pub fn from_zero(highest: f64) -> Axis {
        let step = round_step(highest / MOST_STEPS);
        Axis {
            step,
            first: 0,
            last: (highest / step).ceil() as i64,
            is_change: false,
        }
    }

    pub fn end(&self) -> f64 {
        self.last as f64 * self.step
    }

    /// As a percentage of the track's width. What lies beyond the axis is put at its end.
    pub fn place(&self, value: f64) -> f64 {
        let steps = value / self.step - self.first as f64;
        (100.0 * steps / (self.last as f64 - self.first as f64)).clamp(0.0, 100.0)
    }

    pub fn place_ratio(&self, ratio: f64) -> f64 {
        self.place(percent(ratio))
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let ticks = (self.first..=self.last).map(|steps| steps as f64 * self.step);
        // Nothing can take less than no time.
        ticks.filter(|tick| *tick >= -100.0)
    }

    /// A line across a track at each tick.
    pub fn grid(&self) -> String {
        let line = |tick| mark(if tick == 0.0 { "zero" } else { "grid" }, self.place(tick));
        self.ticks().map(line).collect()
    }

    /// The last rows of a chart.
    pub fn labels(&self, title: &str) -> String {
        let mut labels = String::new();
        for tick in self.ticks() {
            let (at, label) = (self.place(tick), self.label(tick));
            labels += &format!("<span style=\"left:{at:.2}%\">{label}</span>");
        }
        let title = escape(title);
        format!("<span class=\"ticks\">{labels}</span><span class=\"axis-title\">{title}</span>")
    }

    fn label(&self, tick: f64) -> String {
        if self.is_change {
            let sign = if tick > 0.0 { "+" } else { "" };
            return format!("{sign}{tick:.0}%");
        }
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        format!("{tick:.decimals$}")
    }
}

/// The first of 1, 2, 5, 10, 20 and so on that is no smaller.
fn round_step(least: f64) -> f64 {
    let decade = 10f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * decade);
    steps.find(|step| *step >= least).unwrap_or(10.0 * decade)
}

fn percent(ratio: f64) -> f64 {
    100.0 * (ratio - 1.0)
}

/// A mark on a track, at a percentage of its width.
pub fn mark(class: &str, at: f64) -> String {
    format!("<i class=\"{class}\" style=\"left:{at:.2}%\"></i>")
}
