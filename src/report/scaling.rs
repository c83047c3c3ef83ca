//! What is said about growth.

use super::answer::clock_name;
use super::blocks::{Block, Table, cell};
use crate::record::scaling::{Growth, Scaling};
use crate::units::{self, count};

pub fn describe(scaling: &Scaling) -> Vec<Block> {
    let lead = |growth| Block::Lead(sentence(scaling, growth));
    let mut blocks: Vec<Block> = scaling.variants.iter().map(lead).collect();
    if blocks.is_empty() {
        let nothing = "No size finished, so there is no growth to report.";
        blocks.push(Block::Lead(nothing.into()));
    }
    blocks.extend(scaling.warnings.iter().cloned().map(Block::Warning));
    blocks.extend(measurements(scaling).into_block());
    blocks.extend(forecasts(scaling).into_block());
    blocks
}

/// With fewer than two sizes, the exponent and the forecast mean nothing.
pub(super) fn has_trend(growth: &Growth) -> bool {
    growth.points.len() >= 2 && growth.exponent.is_finite()
}

fn sentence(scaling: &Scaling, growth: &Growth) -> String {
    let name = &growth.name;
    if !has_trend(growth) {
        return format!("Fewer than two sizes of {name} finished, so its growth is unknown.");
    }
    let clock = clock_name(scaling.metric);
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
