//! Time against rows on logarithmic axes, as SVG.

use crate::record::forecast::Estimate;
use crate::text::printable;
use crate::units;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 460.0;
const LEFT: f64 = 100.0;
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

/// Whole powers of ten.
struct LogAxis {
    first_decade: i32,
    last_decade: i32,
}

impl LogAxis {
    fn covering(values: &[f64]) -> Option<LogAxis> {
        let logs = values.iter().map(|value| log(*value));
        let first_decade = logs.clone().reduce(f64::min)?.floor() as i32;
        let last_decade = logs.reduce(f64::max)?.ceil() as i32;
        Some(LogAxis {
            first_decade,
            last_decade: last_decade.max(first_decade + 1),
        })
    }

    /// From 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let decades = self.last_decade - self.first_decade;
        (log(value) - f64::from(self.first_decade)) / f64::from(decades)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.first_decade..=self.last_decade).map(|decade| 10f64.powi(decade))
    }
}

fn log(value: f64) -> f64 {
    value.clamp(1e-9, 1e30).log10()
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
            rows: LogAxis::covering(&rows)?,
            seconds: LogAxis::covering(&seconds)?,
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
        for rows in self.rows.ticks() {
            let x = self.x(rows);
            svg += &format!(r##"<path d="M{x} {TOP}V{BOTTOM}" stroke="#ddd"/>"##);
            let label = units::count(rows as u64);
            svg += &text(x, BOTTOM + 20.0, r#"text-anchor="middle""#, &label);
        }
        for seconds in self.seconds.ticks() {
            let y = self.y(seconds);
            svg += &format!(r##"<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>"##);
            let label = time_label(seconds);
            svg += &text(LEFT - 8.0, y + 4.0, r#"text-anchor="end""#, &label);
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

/// `seconds` is a power of ten, and stays one: 1,000 s is rounder than 16.7 minutes.
fn time_label(seconds: f64) -> String {
    let (unit, per_second) = units::time_unit(seconds.min(1.0));
    match seconds * per_second {
        value @ ..0.5 => format!("{value:.0e} {unit}"),
        value => format!("{} {unit}", units::count(value.round() as u64)),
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
