//! How a build grows with its rows: turns runs at several sizes into the record of `scale`.

use std::collections::{BTreeMap, BTreeSet};

use super::forecast::{SampleBuild, project_needs};
use super::outcome::Outcome;
use super::survey::Survey;
use crate::error::Error;
use crate::record::counters::CHOOSE_CALLS;
use crate::record::forecast::Needs;
use crate::record::scaling::{Forecast, Growth, GrowthPoint, Scaling, Unfitted};
use crate::record::{Interval, Metric, Run, TOOL, Variant};
use crate::stats::{fit_power_law, median};
use crate::units;

/// A build reads every row, so in the end its time grows at least in proportion.
const LOWEST_LIKELY_EXPONENT: f64 = 0.5;
/// As the ratio of its ends.
const WIDEST_USEFUL_RANGE: f64 = 100.0;

/// Runs of the same variants, all timed by one clock. There is at least one.
pub struct Series {
    pub runs: Vec<Run>,
    pub metric: Metric,
    /// Why the series ended early.
    pub stopped: Option<Error>,
    /// For each variant on a server.
    on_servers: BTreeMap<usize, ServerBuilds>,
}

#[derive(Default)]
struct ServerBuilds {
    /// Smallest first.
    builds: Vec<SampleBuild>,
    /// Of the largest size, if the series came that far.
    survey: Option<Survey>,
}

impl Default for Series {
    fn default() -> Series {
        Series {
            runs: Vec::new(),
            metric: Metric::Wall,
            stopped: None,
            on_servers: BTreeMap::new(),
        }
    }
}

impl Series {
    /// `run` is the record of `outcome`. One without a finished round is passed over.
    pub fn add(&mut self, run: Run, outcome: &Outcome) {
        let Some(plan) = outcome.plan.as_ref().filter(|_| !outcome.rounds.is_empty()) else {
            return;
        };
        self.metric = plan.metric;
        for (at, variant) in run.variants.iter().enumerate() {
            let timed = outcome.timings(at).last();
            if let (Some(usage), Some(index)) = (
                timed.and_then(|timing| timing.server.clone()),
                &variant.index,
            ) {
                let known = self.on_servers.entry(at).or_default();
                known.survey.clone_from(&outcome.variants[at].facts.survey);
                known.builds.push(SampleBuild {
                    rows: run.workload.rows,
                    index_bytes: index.bytes,
                    usage,
                    ..SampleBuild::default()
                });
            }
        }
        self.runs.push(run);
    }

    /// What the variant's build of this many rows needs. A warning says if it needs more memory than it has.
    fn needs(&self, at: usize, rows: u64, warnings: &mut Vec<String>) -> Option<Needs> {
        let ServerBuilds { builds, survey } = self.on_servers.get(&at)?;
        let (largest, grown) = (survey.as_ref()?, survey.as_ref()?.grown_to(rows));
        let needs = project_needs(&grown, &SampleBuild::default(), builds);
        let last = builds.last()?;
        let fitted =
            largest.memory_needed(Some(&last.usage), last.rows) <= Some(largest.memory_bytes);
        if fitted && needs.memory_bytes > Some(largest.memory_bytes) {
            warnings.push(format!(
                "at {}, {} outgrows maintenance_work_mem, which the measured sizes did not, so it \
                 may take longer than forecast",
                units::plural(rows, "row"),
                self.runs[0].variants[at].name
            ));
        }
        Some(needs)
    }
}

pub fn analyse_growth(series: &Series, forecast_rows: u64) -> Scaling {
    let first = &series.runs[0];
    let all_warnings = series.runs.iter().flat_map(|run| run.warnings.clone());
    let mut warnings = Vec::from_iter(all_warnings.collect::<BTreeSet<String>>());
    if let Some(why) = &series.stopped {
        warnings.push(format!(
            "the run ended early, and shows what had finished: {why}"
        ));
    }
    let mut variants = Vec::new();
    let mut unfitted = Vec::new();
    for (at, variant) in first.variants.iter().enumerate() {
        let name = variant.name.clone();
        let points = points(&series.runs, at);
        warnings.extend(first_failure(&series.runs, at));
        match fit(
            &name,
            &points,
            typical_times(&series.runs, at),
            forecast_rows,
        ) {
            Some(mut growth) => {
                growth.forecast.needs = series.needs(at, forecast_rows, &mut warnings);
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
        tool: TOOL.into(),
        command: first.command.clone(),
        workload: first.workload.name.clone(),
        metric: series.metric,
        stopped: series.stopped.as_ref().map(ToString::to_string),
        warnings,
        variants,
        unfitted,
        diagnoses: match series.runs.last() {
            Some(largest) if !series.on_servers.is_empty() => largest.diagnoses.clone(),
            _ => Vec::new(),
        },
    }
}

fn first_failure(runs: &[Run], at: usize) -> Option<String> {
    runs.iter().find_map(|run| {
        let Variant { name, error, .. } = &run.variants[at];
        let rows = units::plural(run.workload.rows, "row");
        Some(format!("{name} failed at {rows}: {}", error.as_ref()?))
    })
}

fn doubt_about(growth: &Growth) -> Option<String> {
    let name = &growth.name;
    let is_vague = growth
        .forecast
        .interval
        .is_some_and(|range| range.high > WIDEST_USEFUL_RANGE * range.low);
    match growth.interval {
        _ if growth.exponent < LOWEST_LIKELY_EXPONENT => Some(format!(
            "fixed costs outweigh the rows of {name} at these sizes, so its forecast means \
             nothing; use more rows"
        )),
        None => Some(format!(
            "two sizes cannot show how sure the growth of {name} is; use three or more"
        )),
        Some(_) if is_vague => Some(format!(
            "these sizes leave the time of {name} at {} wide open; use more sizes, or larger ones",
            units::plural(growth.forecast.rows, "row")
        )),
        Some(_) => None,
    }
}

fn why_unfitted(name: &str, points: &[GrowthPoint]) -> String {
    match points {
        [] => format!("no build of {name} finished"),
        [point] => format!(
            "{name} took {} for {}, and one size is too few for a trend",
            units::seconds(point.seconds),
            units::plural(point.rows, "row")
        ),
        _ => format!("the builds of {name} were too short to time; use more rows"),
    }
}

/// One for each size at which the variant finished a build.
fn points(runs: &[Run], at: usize) -> Vec<GrowthPoint> {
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
fn typical_times(runs: &[Run], at: usize) -> Vec<(f64, f64)> {
    let point = |run: &Run| Some((run.workload.rows as f64, run.variants[at].seconds?));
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
