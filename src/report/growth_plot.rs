//! Time against rows on logarithmic axes, as SVG.

use crate::record::forecast::Estimate;
use crate::text::printable;
use crate::units;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 460.0;
const LEFT: f64 = 110.0;
const RIGHT: f64 = WIDTH - 50.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = HEIGHT - 70.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = [
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
];

pub struct Curve {
    pub label: String,
    pub measured: Vec<Point<f64>>,
    pub forecast: Option<Point<Estimate>>,
}

pub struct Point<T> {
    pub rows: u64,
    pub seconds: T,
}

#[derive(Clone)]
struct Tick {
    value: f64,
    label: String,
}

fn round_rows() -> Vec<Tick> {
    let tick = |rows: u64| Tick {
        value: rows as f64,
        label: units::count(rows),
    };
    (0..20).map(|decade| tick(10u64.pow(decade))).collect()
}

fn round_times() -> Vec<Tick> {
    let mut ticks = Vec::new();
    let mut add = |seconds: f64, counts: &[u64], label: fn(u64) -> String| {
        ticks.extend(counts.iter().map(|count| Tick {
            value: seconds * *count as f64,
            label: label(*count),
        }));
    };
    add(1e-6, &[1, 10, 100], |count| format!("{count} us"));
    add(1e-3, &[1, 10, 100], |count| format!("{count} ms"));
    add(1.0, &[1, 10], |count| format!("{count} s"));
    add(60.0, &[1, 10], |count| units::plural(count, "minute"));
    add(3600.0, &[1, 6], |count| units::plural(count, "hour"));
    add(86_400.0, &[1, 10, 100], |count| units::plural(count, "day"));
    add(365.0 * 86_400.0, &[1, 10, 100], |count| {
        units::plural(count, "year")
    });
    ticks
}

/// From one tick to another.
struct LogAxis {
    /// Two or more.
    ticks: Vec<Tick>,
}

impl LogAxis {
    /// Takes as many of the `round` ticks as it needs.
    fn covering(values: &[f64], round: &[Tick]) -> Option<LogAxis> {
        let lowest = values.iter().copied().reduce(f64::min)?;
        let highest = values.iter().copied().reduce(f64::max)?;
        let first = round.iter().rposition(|tick| tick.value <= lowest);
        let first = first.unwrap_or(0).min(round.len() - 2);
        let last = round.iter().position(|tick| tick.value >= highest);
        let last = last.unwrap_or(round.len() - 1).max(first + 1);
        Some(LogAxis {
            ticks: round[first..=last].to_vec(),
        })
    }

    /// From 0 to 1. What lies beyond the axis is put at its end.
    fn share(&self, value: f64) -> f64 {
        let (first, last) = (self.ticks[0].value, self.ticks[self.ticks.len() - 1].value);
        (value.clamp(first, last) / first).ln() / (last / first).ln()
    }
}

struct GrowthPlot {
    rows: LogAxis,
    seconds: LogAxis,
}

impl GrowthPlot {
    /// `None` if nothing was measured.
    fn covering(curves: &[Curve]) -> Option<GrowthPlot> {
        let mut rows = Vec::new();
        let mut seconds = Vec::new();
        for curve in curves {
            rows.extend(curve.measured.iter().map(|point| point.rows as f64));
            seconds.extend(curve.measured.iter().map(|point| point.seconds));
            if let Some(ahead) = &curve.forecast {
                rows.push(ahead.rows as f64);
                seconds.extend([ahead.seconds.low, ahead.seconds.high]);
            }
        }
        Some(GrowthPlot {
            rows: LogAxis::covering(&rows, &round_rows())?,
            seconds: LogAxis::covering(&seconds, &round_times())?,
        })
    }

    fn x(&self, rows: f64) -> f64 {
        (LEFT + (RIGHT - LEFT) * self.rows.share(rows)).round()
    }

    fn y(&self, seconds: f64) -> f64 {
        (BOTTOM + (TOP - BOTTOM) * self.seconds.share(seconds)).round()
    }

    fn place(&self, rows: u64, seconds: f64) -> String {
        format!("{} {}", self.x(rows as f64), self.y(seconds))
    }

    fn grid(&self) -> String {
        let mut svg = String::new();
        for Tick { value, label } in &self.rows.ticks {
            let x = self.x(*value);
            svg += &format!(r##"<path d="M{x} {TOP}V{BOTTOM}" stroke="#ddd"/>"##);
            svg += &text(x, BOTTOM + 20.0, r#"text-anchor="middle""#, label);
        }
        for Tick { value, label } in &self.seconds.ticks {
            let y = self.y(*value);
            svg += &format!(r##"<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>"##);
            svg += &text(LEFT - 8.0, y + 4.0, r#"text-anchor="end""#, label);
        }
        svg
    }

    fn curve(&self, curve: &Curve, colour: &str) -> String {
        let places: Vec<String> = curve
            .measured
            .iter()
            .map(|point| self.place(point.rows, point.seconds))
            .collect();
        let Some(last) = places.last() else {
            return String::new();
        };
        let mut svg = format!(r#"<g stroke="{colour}" stroke-width="2" fill="none">"#);
        svg += &format!(r#"<path d="M{}"/>"#, places.join("L"));
        if let Some(Point { rows, seconds }) = &curve.forecast {
            let [ahead, low, high] = [seconds.value, seconds.low, seconds.high]
                .map(|seconds| self.place(*rows, seconds));
            svg += &format!(r#"<path d="M{last}L{ahead}" stroke-dasharray="6 5"/>"#);
            svg += &format!(r#"<path d="M{low}L{high}M{low}m-5 0h10M{high}m-5 0h10"/>"#);
        }
        // A line of no length with round ends is a dot.
        let dots = places.join("h0M");
        svg + &format!(r#"<path d="M{dots}h0" stroke-width="8" stroke-linecap="round"/></g>"#)
    }
}

fn axis_titles() -> String {
    let centred = r#"text-anchor="middle""#;
    let (x, y) = ((LEFT + RIGHT) / 2.0, (TOP + BOTTOM) / 2.0);
    let turned = format!(r#"{centred} transform="rotate(-90 18 {y})""#);
    text(x, BOTTOM + 48.0, centred, "Rows (logarithmic)")
        + &text(18.0, y, &turned, "Time of one build (logarithmic)")
}

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    let content = html_escape::encode_text(&printable(content)).into_owned();
    format!(r#"<text x="{x}" y="{y}" {attributes}>{content}</text>"#)
}

fn legend(label: &str, line: usize, colour: &str) -> String {
    let attributes = format!(r#"fill="{colour}" font-weight="bold""#);
    text(LEFT + 10.0, TOP + 20.0 * line as f64, &attributes, label)
}

pub fn render(subject: &str, curves: &[Curve]) -> String {
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {HEIGHT}\" \
         font-family=\"sans-serif\" font-size=\"13\">\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
    );
    let title =
        format!("{subject}: time against rows. Dashed lines are forecasts, and bars their ranges.");
    svg += &text(LEFT, 24.0, r#"font-size="15""#, &title);
    if let Some(plot) = GrowthPlot::covering(curves) {
        svg += &plot.grid();
        svg += &axis_titles();
        for (nth, curve) in curves.iter().enumerate() {
            let colour = COLOURS[nth % COLOURS.len()];
            svg += &plot.curve(curve, colour);
            svg += &legend(&curve.label, nth + 1, colour);
        }
    }
    svg + "</svg>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_axis_runs_from_one_round_time_to_another() {
        let labels = |values: &[f64]| {
            let axis = LogAxis::covering(values, &round_times()).unwrap();
            Vec::from_iter(axis.ticks.into_iter().map(|tick| tick.label))
        };
        assert_eq!(
            labels(&[25.0, 1000.0]),
            ["10 s", "1 minute", "10 minutes", "1 hour"]
        );
        assert_eq!(labels(&[0.0]), ["1 us", "10 us"]);
        assert_eq!(labels(&[f64::INFINITY]), ["10 years", "100 years"]);
    }
}
