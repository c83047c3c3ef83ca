//! What is said about growth.

use super::answer::clock_name;
use super::blocks::{Block, Table, cell};
use crate::record::scaling::{Growth, Scaling};
use crate::units::{self, count};

pub fn describe(scaling: &Scaling) -> Vec<Block> {
    let lead = |growth: &Growth| {
        let interval = cell(growth.interval, |interval| {
            format!(
                " (95% interval {:.2} to {:.2})",
                interval.low, interval.high
            )
        });
        let calls = cell(growth.choose_calls_exponent, |exponent| {
            format!(", and its choose calls as rows^{exponent:.2}")
        });
        Block::Lead(format!(
            "The {} of {} grows as rows^{:.2}{interval}{calls}.",
            clock_name(scaling.metric),
            growth.name,
            growth.exponent
        ))
    };
    let points = scaling.variants.iter().flat_map(|growth| {
        let points = growth.points.iter();
        points.map(|point| {
            vec![
                growth.name.clone(),
                count(point.rows),
                units::seconds(point.seconds),
                cell(point.pages, count),
                cell(point.choose_calls, count),
            ]
        })
    });
    let forecasts = scaling
        .variants
        .iter()
        .map(|Growth { name, forecast, .. }| {
            let range = cell(forecast.interval, |interval| {
                format!(
                    "{} to {}",
                    units::seconds(interval.low),
                    units::seconds(interval.high)
                )
            });
            vec![
                name.clone(),
                count(forecast.rows),
                units::seconds(forecast.seconds),
                range,
            ]
        });
    let tables = [
        Table::new(
            format!("Measured: {}", scaling.workload),
            ["variant", "rows", "median", "pages", "choose calls"],
            points,
        ),
        Table::new(
            "Forecast, not measured: it holds only if the trend does",
            ["variant", "rows", "time", "range"],
            forecasts,
        ),
    ];
    let warnings = scaling.warnings.iter().cloned().map(Block::Warning);
    scaling
        .variants
        .iter()
        .map(lead)
        .chain(warnings)
        .chain(tables.into_iter().filter_map(Table::into_block))
        .collect()
}
