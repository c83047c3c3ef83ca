//! Time against rows on logarithmic axes, as SVG.

use std::ops::RangeInclusive;

use html_escape::encode_text;

use crate::record::scaling::Scaling;
use crate::units;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 440.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = [
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
];

/// Maps whole decades onto pixels.
struct Axis {
    decades: RangeInclusive<i32>,
    pixels: [f64; 2],
}

impl Axis {
    fn covering(values: impl Iterator<Item = f64> + Clone, pixels: [f64; 2]) -> Axis {
        let logs = values.map(|value| value.max(1e-9).log10());
        let low = logs.clone().fold(f64::MAX, f64::min).floor() as i32;
        Axis {
            decades: low..=(logs.fold(f64::MIN, f64::max).ceil() as i32).max(low + 1),
            pixels,
        }
    }

    fn at(&self, value: f64) -> f64 {
        let (low, high) = (
            f64::from(*self.decades.start()),
            f64::from(*self.decades.end()),
        );
        (self.pixels[0]
            + (self.pixels[1] - self.pixels[0]) * (value.max(1e-9).log10() - low) / (high - low))
            .round()
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        self.decades.clone().map(|decade| 10f64.powi(decade))
    }
}

pub fn render(scaling: &Scaling) -> String {
    let measured = scaling
        .variants
        .iter()
        .flat_map(|growth| &growth.points)
        .map(|point| (point.rows, point.seconds));
    let all = measured.chain(
        scaling
            .variants
            .iter()
            .map(|growth| (growth.forecast.rows, growth.forecast.seconds)),
    );
    let x = Axis::covering(
        all.clone().map(|(rows, _)| rows as f64),
        [100.0, WIDTH - 50.0],
    );
    let y = Axis::covering(all.map(|(_, seconds)| seconds), [HEIGHT - 50.0, 40.0]);
    let ([left, right], [bottom, top]) = (x.pixels, y.pixels);

    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">"#
    );
    let title = encode_text(&crate::text::printable(&scaling.workload)).into_owned();
    svg += &format!(
        r#"<rect width="100%" height="100%" fill="white"/><text x="{left}" y="24" font-size="15">{title}: time against rows. Dashed lines are forecasts.</text>"#
    );
    for rows in x.ticks() {
        let (at, label) = (x.at(rows), units::count(rows as u64));
        svg += &format!(
            r##"<path d="M{at} {top}V{bottom}" stroke="#ddd"/><text x="{at}" y="{}" text-anchor="middle">{label}</text>"##,
            bottom + 20.0
        );
    }
    for seconds in y.ticks() {
        let (at, label) = (y.at(seconds), units::seconds(seconds));
        svg += &format!(
            r##"<path d="M{left} {at}H{right}" stroke="#ddd"/><text x="{}" y="{}" text-anchor="end">{label}</text>"##,
            left - 8.0,
            at + 4.0
        );
    }
    for (nth, (growth, colour)) in scaling
        .variants
        .iter()
        .zip(COLOURS.iter().cycle())
        .enumerate()
    {
        let place = |rows: u64, seconds: f64| format!("{} {}", x.at(rows as f64), y.at(seconds));
        let places: Vec<String> = growth
            .points
            .iter()
            .map(|point| place(point.rows, point.seconds))
            .collect();
        let ahead = format!(
            "{}L{}",
            places[places.len() - 1],
            place(growth.forecast.rows, growth.forecast.seconds)
        );
        svg += &format!(
            r#"<g stroke="{colour}" stroke-width="2" fill="none"><path d="M{}"/><path d="M{ahead}" stroke-dasharray="6 5"/>"#,
            places.join("L")
        );
        svg += &format!(
            r#"<path d="M{}h0" stroke-width="8" stroke-linecap="round"/></g>"#,
            places.join("h0M")
        );
        let label = format!(
            "{}: exponent {:.2}",
            encode_text(&growth.name),
            growth.exponent
        );
        svg += &format!(
            r#"<text x="{}" y="{}" fill="{colour}" font-weight="bold">{label}</text>"#,
            left + 10.0,
            top + 20.0 * (nth + 1) as f64
        );
    }
    svg + "</svg>\n"
}
