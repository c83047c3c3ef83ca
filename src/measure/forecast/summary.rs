//! The figures of a whole forecast, from those of its builds.

use std::collections::BTreeMap;

use super::failures::foresee_failures;
use super::plan::{ForecastBuild, schedule, separate, totals};
use crate::record::forecast::{
    BuildForecast, Estimate, Figure, IndexForecast, Needs, UnknownFigure,
};
use crate::record::{Diagnosis, DiagnosisKind};

const MEMORY: &str = "maintenance_work_mem";
/// The settings that every block of advice has.
const ASSUMED: [&str; 2] = [MEMORY, "max_parallel_maintenance_workers"];

/// Fills in all that follows from the builds. `record` has their server already.
pub fn summarise(record: &mut BuildForecast, mut builds: Vec<ForecastBuild>, jobs: usize) {
    if jobs > 1 {
        separate(&mut builds);
    }
    foresee_failures(&mut builds);
    schedule(&mut builds, jobs);
    let totals = totals(&builds);
    let each = || builds.iter().map(|it| &it.forecast);
    let tables = BTreeMap::from_iter(each().map(|it| (it.table.as_str(), it.rows)));
    record.table = Vec::from_iter(tables.keys().copied()).join(", ");
    record.rows = tables.values().sum();
    record.statement = Vec::from_iter(each().map(|it| it.statement.trim_end())).join(";\n");
    record.seconds = each().map(|it| it.seconds).sum();
    record.needs = Needs {
        index_bytes: each().map(|it| it.needs.index_bytes).sum(),
        temp_bytes: totals.peak_temp_bytes,
        wal_bytes: each().map(|it| it.needs.wal_bytes).sum(),
        workers: each().map(|it| it.needs.workers).max().unwrap_or(0),
        memory_bytes: each().filter_map(|it| it.needs.memory_bytes).max(),
    };
    record.peak_disk_bytes = Some(totals.peak_disk_bytes);
    record.peak_memory_bytes = Some(totals.peak_memory_bytes);
    record.jobs = Some(jobs).filter(|jobs| *jobs > 1);
    record.window_seconds = record.jobs.map(|_| totals.window);
    record.builds = each().cloned().collect();
    record.unknown = unknown_totals(record);

    builds.sort_by(|a, b| (b.forecast.seconds.value).total_cmp(&a.forecast.seconds.value));
    record.diagnoses = builds.into_iter().flat_map(|it| it.diagnoses).collect();
    (record.diagnoses).sort_by_key(|it| it.kind != DiagnosisKind::WillFail);
    record.settings = settings(&record.server.settings, &record.diagnoses);
}

/// A small build that cannot be told leaves a total as sure as it was.
fn unknown_totals(record: &BuildForecast) -> Vec<UnknownFigure> {
    let total = |figure: Figure| {
        let is_open = figure == Figure::Seconds && record.time_is_lower_bound;
        let estimate: Estimate = figure.of(record.seconds, &record.needs)?;
        let why = |build: &IndexForecast| {
            let found = build.unknown.iter().find(|it| it.figure == figure)?;
            let why = match record.builds.len() {
                1 => found.why.clone(),
                _ => format!("for {}, {}", build.index, found.why),
            };
            Some(UnknownFigure { figure, why })
        };
        let reason = record.builds.iter().find_map(why);
        reason.filter(|_| is_open || figure.is_vague(estimate))
    };
    Figure::ALL.into_iter().filter_map(total).collect()
}

/// One `SET` for each setting: as the diagnoses advise it, or else as the samples had it.
fn settings(assumed: &BTreeMap<String, String>, diagnoses: &[Diagnosis]) -> Vec<String> {
    let mut advised: BTreeMap<&str, &str> = BTreeMap::new();
    let lines = diagnoses
        .iter()
        .flat_map(|it| &it.sql)
        .flat_map(|sql| sql.lines());
    let megabytes = |line: &str| line.split(['\'', 'M']).nth(1)?.parse::<u64>().ok();
    for line in lines {
        if let Some((name, _)) = line
            .strip_prefix("SET ")
            .and_then(|it| it.split_once(" = "))
        {
            let known = advised.entry(name).or_insert(line);
            if name == MEMORY && megabytes(line) > megabytes(known) {
                *known = line;
            }
        }
    }
    let unchanged = ASSUMED.iter().filter(|name| !advised.contains_key(*name));
    let unchanged =
        unchanged.filter_map(|name| Some(format!("SET {name} = '{}';", assumed.get(*name)?)));
    let mut all = Vec::from_iter(unchanged.chain(advised.values().map(ToString::to_string)));
    all.sort();
    all
}
