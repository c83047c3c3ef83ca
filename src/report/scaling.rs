//! What is said about growth.

use super::answer::clock_name;
use super::document::warnings;
use super::forecast::{needs_table, workers_and_memory};
use super::growth_plot::{self, Curve, Point};
use super::sections::{Section, Table, cell};
use super::summary::diagnoses;
use crate::record::forecast::Estimate;
use crate::record::scaling::{Growth, Scaling};
use crate::units::{self, count};

pub fn describe(scaling: &Scaling) -> Vec<Section> {
    let lead = |growth| Section::Lead(sentence(scaling, growth));
    let mut sections: Vec<Section> = scaling.variants.iter().map(lead).collect();
    if sections.is_empty() {
        let nothing = "Too few sizes finished for any growth to be reported.";
        sections.push(Section::Lead(nothing.into()));
    }
    sections.extend(warnings(
        &scaling.metadata,
        "the run ended early, and shows what had finished",
    ));
    sections.extend(measurements(scaling).into_section());
    sections.extend(forecasts(scaling).into_section());
    for Growth { name, forecast, .. } in &scaling.variants {
        if let Some(needs) = &forecast.needs {
            let title = format!(
                "What {name} will need at {}",
                units::plural(forecast.rows, "row")
            );
            sections.extend(needs_table(title, None, needs, &[]).into_section());
            sections.push(Section::Text(workers_and_memory(needs)));
        }
    }
    sections.extend(diagnoses(&scaling.diagnoses));
    sections
}

pub fn plot(scaling: &Scaling) -> String {
    let curve = |growth: &Growth| {
        let Growth {
            name,
            forecast,
            exponent,
            ..
        } = growth;
        let measured = growth.points.iter().map(|point| Point {
            rows: point.rows,
            seconds: point.seconds,
        });
        let seconds = Estimate {
            value: forecast.seconds,
            low: forecast
                .interval
                .map_or(forecast.seconds, |range| range.low),
            high: forecast
                .interval
                .map_or(forecast.seconds, |range| range.high),
        };
        Curve {
            label: if has_trend(growth) {
                format!("{name}: exponent {exponent:.2}")
            } else {
                format!("{name}: too few sizes finished")
            },
            measured: measured.collect(),
            forecast: has_trend(growth).then_some(Point {
                rows: forecast.rows,
                seconds,
            }),
        }
    };
    growth_plot::render(
        &scaling.workload,
        &Vec::from_iter(scaling.variants.iter().map(curve)),
    )
}

/// With fewer than two sizes, the exponent and the forecast mean nothing.
fn has_trend(growth: &Growth) -> bool {
    growth.points.len() >= 2 && growth.exponent.is_finite()
}

fn sentence(scaling: &Scaling, growth: &Growth) -> String {
    let name = &growth.name;
    if !has_trend(growth) {
        return format!("Fewer than two sizes of {name} finished, so its growth is unknown.");
    }
    let clock = clock_name(scaling.clock);
    let exponent = growth.exponent;
    let mut text = format!("The {clock} of {name} grows as rows^{exponent:.2}");
    if let Some(range) = growth.interval {
        text += &format!(" (95% interval {:.2} to {:.2})", range.low, range.high);
    }
    if let Some(exponent) = growth.choose_calls_exponent {
        text += &format!(", and its choose calls as rows^{exponent:.2}");
    }
    text + "."
}

fn measurements(scaling: &Scaling) -> Table {
    let mut rows = Vec::new();
    for growth in &scaling.variants {
        for point in &growth.points {
            rows.push(vec![
                growth.name.clone(),
                count(point.rows),
                units::seconds(point.seconds),
                cell(point.pages, count),
                cell(point.choose_calls, count),
            ]);
        }
    }
    let header = ["variant", "rows", "median", "pages", "choose calls"];
    Table::new(format!("Measured: {}", scaling.workload), header, rows)
}

fn forecasts(scaling: &Scaling) -> Table {
    let row = |Growth { name, forecast, .. }: &Growth| {
        let range = cell(forecast.interval, |range| {
            let low = units::seconds(range.low);
            format!("{low} to {}", units::seconds(range.high))
        });
        let time = units::seconds(forecast.seconds);
        vec![name.clone(), count(forecast.rows), time, range]
    };
    let with_trend = scaling.variants.iter().filter(|growth| has_trend(growth));
    Table::new(
        "Forecast, not measured: it holds only if the trend does",
        ["variant", "rows", "time", "range"],
        with_trend.map(row),
    )
}
