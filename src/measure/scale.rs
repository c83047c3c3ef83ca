//! How a build grows with its rows.

use std::time::Instant;

use crate::error::{Result, failure};
use crate::record::Interval;
use crate::record::scaling::{Forecast, Growth, GrowthPoint, Scaling};
use crate::record::{Metric, Run, TOOL};
use crate::stats::{fit_power_law, median};

const BUDGET_SECONDS: f64 = 15.0;
const PASSES: std::ops::RangeInclusive<u32> = 3..=15;

/// Measures every size `passes` times over, so that a slow minute does not pass for a large size.
/// The largest goes first: if it is too large, that is known at once.
pub fn measure(
    sizes: &[usize],
    passes: Option<u32>,
    forecast_rows: u64,
    mut build: impl FnMut(usize) -> Result<Run>,
) -> Result<Scaling> {
    let mut pass = || {
        sizes
            .iter()
            .rev()
            .map(|rows| build(*rows))
            .collect::<Result<Vec<Run>>>()
    };
    let started = Instant::now();
    let mut runs = pass()?;
    let affordable = (BUDGET_SECONDS / started.elapsed().as_secs_f64()) as u32;
    for _ in 1..passes.unwrap_or(affordable.clamp(*PASSES.start(), *PASSES.end())) {
        runs.extend(pass()?);
    }
    let mut warnings: Vec<String> = runs.iter().flat_map(|run| run.warnings.clone()).collect();
    warnings.sort();
    warnings.dedup();
    let first = &runs[0];
    Ok(Scaling {
        tool: TOOL.into(),
        command: String::new(),
        workload: first.workload.name.clone(),
        metric: if first.baseline().wall_seconds == first.baseline().seconds {
            Metric::Wall
        } else {
            Metric::Cpu
        },
        warnings,
        variants: (0..first.variants.len())
            .map(|variant| growth(&runs, variant, sizes, forecast_rows))
            .collect::<Result<_>>()?,
    })
}

fn growth(runs: &[Run], variant: usize, sizes: &[usize], forecast_rows: u64) -> Result<Growth> {
    let point = |rows: &usize| {
        let measured: Vec<_> = runs
            .iter()
            .filter(|run| run.workload.rows == *rows as u64)
            .map(|run| &run.variants[variant])
            .collect();
        let samples: Vec<f64> = measured
            .iter()
            .flat_map(|variant| variant.samples.clone())
            .collect();
        GrowthPoint {
            rows: *rows as u64,
            seconds: median(samples.iter().copied()),
            samples,
            pages: measured[0].index.as_ref().map(|index| index.pages),
            choose_calls: measured[0]
                .counters
                .get("choose_calls")
                .copied()
                .filter(|calls| *calls > 0),
        }
    };
    let points: Vec<GrowthPoint> = sizes.iter().map(point).collect();
    let times = points.iter().flat_map(|point| {
        point
            .samples
            .iter()
            .map(|seconds| (point.rows as f64, *seconds))
    });
    let law = fit_power_law(times)
        .ok_or_else(|| failure!("the builds were too short to time; use more rows"))?;
    let calls = points
        .iter()
        .filter_map(|point| Some((point.rows as f64, point.choose_calls? as f64)));
    let at = |exponent| law.at(forecast_rows as f64, exponent);
    Ok(Growth {
        name: runs[0].variants[variant].name.clone(),
        exponent: law.exponent,
        interval: law.interval,
        choose_calls_exponent: fit_power_law(calls).map(|law| law.exponent),
        forecast: Forecast {
            rows: forecast_rows,
            seconds: at(law.exponent),
            interval: law.interval.map(|Interval { low, high }| Interval {
                low: at(low).min(at(high)),
                high: at(low).max(at(high)),
            }),
        },
        points,
    })
}
