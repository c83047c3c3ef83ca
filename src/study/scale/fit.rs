//! How a build grows with its rows: turns runs at several sizes into the record of `scale`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::measure::forecast::{SampleBuild, project_needs};
use crate::measure::{Outcome, ServerUsage, TableStats};
use crate::record::counters::CHOOSE_CALLS;
use crate::record::forecast::Needs;
use crate::record::scaling::{Forecast, Growth, GrowthPoint, Scaling, Unfitted};
use crate::record::{Clock, Interval, Metadata, Run, Variant, Warning, without_repeats};
use crate::stats::{fit_power_law, median};

/// A build reads every row, so in the end its time grows at least in proportion.
const LOWEST_LIKELY_EXPONENT: f64 = 0.5;
/// The widest useful range of a forecast, as its high end divided by its low one.
const WIDEST_USEFUL_RANGE: f64 = 100.0;

/// One run at one size.
#[derive(Serialize, Deserialize)]
pub struct MeasuredSize {
    pub run: Run,
    /// `None` if no round finished.
    clock: Option<Clock>,
    /// For each variant that built on a server.
    on_servers: Vec<Option<ServerBuild>>,
    pub trouble: Option<Error>,
}

#[derive(Serialize, Deserialize)]
struct ServerBuild {
    index_bytes: u64,
    usage: ServerUsage,
    /// Only at the largest size.
    stats: Option<TableStats>,
}

impl MeasuredSize {
    /// `run` is the record of `outcome`.
    pub fn new(run: Run, outcome: &Outcome, trouble: Option<Error>) -> MeasuredSize {
        let on_server = |at: usize| {
            Some(ServerBuild {
                index_bytes: run.variants[at].index.as_ref()?.bytes,
                usage: outcome.timings(at).last()?.server.clone()?,
                stats: outcome.variants[at].facts.stats.clone(),
            })
        };
        let plan = outcome.plan.as_ref().filter(|_| !outcome.rounds.is_empty());
        MeasuredSize {
            clock: plan.map(|plan| plan.clock),
            on_servers: (0..run.variants.len()).map(on_server).collect(),
            run,
            trouble,
        }
    }

    pub fn has_rounds(&self) -> bool {
        self.clock.is_some()
    }
}

/// What the variant's build of this many rows needs. A warning says if that is more memory than it
/// has.
fn needs(
    sizes: &[MeasuredSize],
    at: usize,
    rows: u64,
    warnings: &mut Vec<Warning>,
) -> Option<Needs> {
    let mut builds = Vec::new();
    let mut largest = None;
    for size in sizes {
        if let Some(build) = &size.on_servers[at] {
            largest = build.stats.as_ref();
            builds.push(SampleBuild {
                rows: size.run.workload.rows,
                index_bytes: build.index_bytes,
                usage: build.usage.clone(),
                ..SampleBuild::default()
            });
        }
    }
    let (largest, last) = (largest?, builds.last()?);
    let needs = project_needs(&largest.grown_to(rows), &SampleBuild::default(), &builds);
    let fitted = largest.memory_needed(last.sort_size(), last.rows) <= Some(largest.memory_bytes);
    if fitted && needs.memory_bytes > Some(largest.memory_bytes) {
        let variant = sizes[0].run.variants[at].name.clone();
        warnings.push(Warning::OutgrowsMemory { variant, rows });
    }
    Some(needs)
}

/// `sizes` are not empty, and each has rounds.
pub fn fit_growth(sizes: &[MeasuredSize], forecast_rows: u64, metadata: Metadata) -> Scaling {
    let runs: Vec<&Run> = sizes.iter().map(|size| &size.run).collect();
    let last = &sizes[sizes.len() - 1];
    let mut warnings = without_repeats(runs.iter().flat_map(|run| run.metadata.warnings.clone()));
    let mut variants = Vec::new();
    let mut unfitted = Vec::new();
    for (at, variant) in last.run.variants.iter().enumerate() {
        let name = variant.name.clone();
        let points = points(&runs, at);
        warnings.extend(first_failure(&runs, at));
        match fit(&name, &points, typical_times(&runs, at), forecast_rows) {
            Some(mut growth) => {
                growth.forecast.needs = needs(sizes, at, forecast_rows, &mut warnings);
                warnings.extend(doubt_about(&growth));
                variants.push(growth);
            }
            None => {
                warnings.push(why_unfitted(&name, &points));
                unfitted.push(Unfitted { name, points });
            }
        }
    }
    Scaling {
        metadata: Metadata {
            warnings,
            ..metadata
        },
        workload: last.run.workload.name.clone(),
        clock: last.clock.unwrap_or(Clock::Wall),
        variants,
        unfitted,
        diagnoses: last.run.diagnoses.clone(),
    }
}

fn first_failure(runs: &[&Run], at: usize) -> Option<Warning> {
    runs.iter().find_map(|run| {
        let Variant { name, error, .. } = &run.variants[at];

        Some(Warning::FailedAtSize {
            variant: name.clone(),
            rows: run.workload.rows,
            why: error.clone()?,
        })
    })
}

fn doubt_about(growth: &Growth) -> Option<Warning> {
    let variant = growth.name.clone();
    let is_vague = growth
        .forecast
        .interval
        .is_some_and(|range| range.high > WIDEST_USEFUL_RANGE * range.low);
    match growth.interval {
        _ if growth.exponent < LOWEST_LIKELY_EXPONENT => {
            Some(Warning::FixedCostsDominate { variant })
        }
        None => Some(Warning::TwoSizes { variant }),
        Some(_) if is_vague => Some(Warning::VagueForecast {
            variant,
            rows: growth.forecast.rows,
        }),
        Some(_) => None,
    }
}

fn why_unfitted(name: &str, points: &[GrowthPoint]) -> Warning {
    let variant = name.into();
    match points {
        [] => Warning::NoSizes { variant },
        [point] => Warning::OneSize {
            variant,
            time: point.seconds,
            rows: point.rows,
        },
        _ => Warning::TooShortToTime { variant },
    }
}

/// One for each size at which the variant finished a build.
fn points(runs: &[&Run], at: usize) -> Vec<GrowthPoint> {
    let sizes: BTreeSet<u64> = runs.iter().map(|run| run.workload.rows).collect();
    let point = |rows: u64| {
        let timed: Vec<&Variant> = runs
            .iter()
            .filter(|run| run.workload.rows == rows)
            .map(|run| &run.variants[at])
            .filter(|variant| !variant.samples.is_empty())
            .collect();
        let first = timed.first()?;
        let samples: Vec<f64> = timed
            .iter()
            .flat_map(|variant| variant.samples.clone())
            .collect();
        Some(GrowthPoint {
            rows,
            seconds: median(samples.iter().copied()),
            samples,
            pages: first.index.as_ref().map(|index| index.pages),
            choose_calls: first
                .counters
                .get(CHOOSE_CALLS)
                .copied()
                .filter(|calls| *calls > 0),
        })
    };
    sizes.into_iter().filter_map(point).collect()
}

/// Rows and seconds, once for each run. The rounds of one run share the machine's speed in
/// that minute, so they are not independent points.
fn typical_times(runs: &[&Run], at: usize) -> Vec<(f64, f64)> {
    let point = |run: &&Run| Some((run.workload.rows as f64, run.variants[at].seconds?));
    runs.iter().filter_map(point).collect()
}

fn fit(
    name: &str,
    points: &[GrowthPoint],
    times: Vec<(f64, f64)>,
    forecast_rows: u64,
) -> Option<Growth> {
    let law = fit_power_law(times)?;
    let calls = points
        .iter()
        .filter_map(|point| Some((point.rows as f64, point.choose_calls? as f64)));
    let forecast_at = |exponent| law.at(forecast_rows as f64, exponent);
    let interval = law.interval.clone().map(Interval::from);
    let range = interval.map(|Interval { low, high }| Interval {
        low: forecast_at(low).min(forecast_at(high)),
        high: forecast_at(low).max(forecast_at(high)),
    });
    Some(Growth {
        name: name.into(),
        exponent: law.exponent,
        interval,
        choose_calls_exponent: fit_power_law(calls).map(|law| law.exponent),
        points: points.to_vec(),
        forecast: Forecast {
            rows: forecast_rows,
            seconds: forecast_at(law.exponent),
            interval: range,
            needs: None,
        },
    })
}
