//! What is said about a forecast.

use super::document::warnings;
use super::growth_plot::{self, Curve, Point};
use super::sections::{Section, Table, cell};
use super::summary::diagnoses;
use crate::record::forecast::{BuildForecast, Estimate, MeasuredSample, Needs};
use crate::units;

/// The settings that the sentence about the machine names.
const NAMED_SETTINGS: [&str; 3] = [
    "maintenance_work_mem",
    "max_parallel_maintenance_workers",
    "shared_buffers",
];

pub fn describe(forecast: &BuildForecast) -> Vec<Section> {
    let BuildForecast { seconds, needs, .. } = forecast;
    let size = bytes(needs.index_bytes.value);
    let lead = if forecast.time_is_lower_bound {
        format!(
            "The build will make an index of about {size}. The samples cannot tell its time, only \
             that it is over {}.",
            units::seconds(seconds.low)
        )
    } else {
        format!(
            "The build will take about {} ({}), and make an index of about {size}.",
            units::seconds(seconds.value),
            range(*seconds, units::seconds),
        )
    };
    let mut sections = vec![Section::Lead(lead)];
    let ended_early =
        "the sampling ended early, and the forecast rests on the samples that had finished";
    sections.extend(warnings(&forecast.metadata, ended_early));
    sections.push(Section::Text(machine(forecast)));
    sections.push(Section::Sql(format!("{};", forecast.statement.trim_end())));
    let title = format!(
        "Forecast for {}, of about {}",
        forecast.table,
        units::plural(forecast.rows, "row")
    );
    let seconds = Some(*seconds).filter(|_| !forecast.time_is_lower_bound);
    sections.extend(needs_table(title, seconds, needs).into_section());
    sections.push(Section::Text(workers_and_memory(needs)));
    sections.extend(samples(forecast).into_section());
    sections.extend(forecast.metadata.notes.iter().cloned().map(Section::Note));
    sections.extend(diagnoses(&forecast.diagnoses));
    sections
}

fn bytes(bytes: f64) -> String {
    units::bytes(bytes as u64)
}

fn range(estimate: Estimate, show: fn(f64) -> String) -> String {
    let [low, high] = [estimate.low, estimate.high].map(show);
    if low == high {
        return low;
    }
    format!("{low} to {high}")
}

fn machine(forecast: &BuildForecast) -> String {
    let server = &forecast.server;
    let setting = |name: &&str| Some(format!("{name} = {}", server.settings.get(*name)?));
    let settings: Vec<String> = NAMED_SETTINGS.iter().filter_map(setting).collect();
    let with = format!(
        "with PostgreSQL {} and {}",
        server.version,
        settings.join(", ")
    );
    let Some(machine) = &forecast.metadata.machine else {
        let address = forecast.built_on.as_deref().unwrap_or_default();
        return format!(
            "That time is for the server at {address}, {with}. It holds if the table is in its \
             cache, and leaves out waiting for locks."
        );
    };
    let mut text = format!(
        "That time is for the machine that built the samples ({}, {}), {with}. It holds if the \
         table is in the cache, and leaves out syncing to disk, other work and waiting for locks.",
        machine.processor,
        units::plural(machine.cores, "core")
    );
    if forecast.needs.workers as usize >= machine.cores {
        text +=
            " That machine has too few cores for all the workers, so one with more will be faster.";
    }
    text
}

pub(super) fn needs_table(title: String, seconds: Option<Estimate>, needs: &Needs) -> Table {
    let row = |name: &str, estimate: Option<Estimate>, show: fn(f64) -> String| {
        Some(vec![
            name.to_string(),
            show(estimate?.value),
            range(estimate?, show),
        ])
    };
    let rows = [
        row("time", seconds, units::seconds),
        row("index", Some(needs.index_bytes), bytes),
        row(
            "temporary files",
            Some(needs.temp_bytes).filter(|it| it.high > 0.0),
            bytes,
        ),
        row("WAL", needs.wal_bytes, bytes),
    ];
    Table::new(
        title,
        ["figure", "forecast", "range"],
        rows.into_iter().flatten(),
    )
}

pub(super) fn workers_and_memory(needs: &Needs) -> String {
    let mut text = match needs.workers {
        0 => "No parallel worker will be planned.".to_string(),
        workers => format!(
            "{} will be planned.",
            units::plural(workers, "parallel worker")
        ),
    };
    if let Some(memory) = needs.memory_bytes {
        let memory = units::bytes(memory);
        text += &format!(
            " The build stays in memory with a maintenance_work_mem of about {memory} or more."
        );
        if needs.workers > 0 && needs.temp_bytes.value > 0.0 {
            text += " Workers still hand their sorted rows over in temporary files.";
        }
    }
    text
}

fn samples(forecast: &BuildForecast) -> Table {
    let row = |sample: &MeasuredSample| {
        vec![
            units::plural(sample.rows, "row"),
            units::seconds(sample.seconds),
            units::bytes(sample.index_bytes),
            cell(
                Some(sample.temp_bytes).filter(|bytes| *bytes > 0),
                units::bytes,
            ),
        ]
    };
    Table::new(
        format!(
            "The samples, which took {}",
            units::seconds(forecast.sampling_seconds)
        ),
        ["sample", "time", "index", "temporary files"],
        forecast.samples.iter().map(row),
    )
}

pub fn plot(forecast: &BuildForecast) -> String {
    let with_rows = forecast.samples.iter().filter(|sample| sample.rows > 0);
    let measured = with_rows.map(|sample| Point {
        rows: sample.rows,
        seconds: sample.seconds,
    });
    let curve = Curve {
        label: format!(
            "about {} for the whole table",
            units::seconds(forecast.seconds.value)
        ),
        measured: measured.collect(),
        forecast: Some(Point {
            rows: forecast.rows.max(1),
            seconds: forecast.seconds,
        }),
    };
    growth_plot::render(&forecast.table, &[curve])
}
