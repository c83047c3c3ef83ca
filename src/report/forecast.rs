//! What is said about a forecast.

use std::collections::BTreeSet;

use super::document::warnings;
use super::forecast_plan;
use super::growth_plot::{self, Curve, Point};
use super::sections::{Section, Table, cell};
use super::summary::diagnoses;
use crate::record::forecast::{
    BuildForecast, Estimate, Figure, MeasuredSample, Needs, UnknownFigure,
};
use crate::record::{Diagnosis, DiagnosisKind};
use crate::units;

/// The settings that the sentence about the machine names.
const NAMED_SETTINGS: [&str; 3] = [
    "maintenance_work_mem",
    "max_parallel_maintenance_workers",
    "shared_buffers",
];

pub fn describe(forecast: &BuildForecast) -> Vec<Section> {
    let is_single = forecast.builds.len() <= 1;
    let mut sections = vec![Section::Lead(lead(forecast))];
    let (failures, others): (Vec<_>, Vec<_>) =
        (shown_diagnoses(forecast).into_iter()).partition(|it| it.kind.is_failure());
    sections.extend(diagnoses(&failures));
    let ended_early =
        "the sampling ended early, and the forecast rests on the samples that had finished";
    sections.extend(warnings(&forecast.metadata, ended_early));
    let notes = forecast.metadata.notes.iter().cloned().map(Section::Note);
    if forecast.samples.is_empty() {
        sections.extend(notes);
        return sections;
    }
    sections.push(Section::Text(machine(forecast)));
    if is_single {
        sections.push(Section::Sql(format!("{};", forecast.statement.trim_end())));
    } else {
        sections.extend(forecast_plan::builds(forecast));
    }
    sections.extend(totals(forecast).into_section());
    let why = |it: &UnknownFigure| {
        Section::Text(format!(
            "The {} cannot be told: {}.",
            match it.figure {
                Figure::IndexBytes => "index's size",
                other => figure_name(other),
            },
            it.why
        ))
    };
    sections.extend(forecast.unknown.iter().map(why));
    if is_single {
        let mut sentences = vec![workers_and_memory(&forecast.needs)];
        sentences.extend(
            forecast
                .builds
                .first()
                .map(forecast_plan::lock_and_shared_memory),
        );
        sections.push(Section::Text(sentences.join(" ")));
        sections.extend(samples(forecast).into_section());
    }
    sections.extend(notes);
    sections.extend(diagnoses(&others));
    if !forecast.settings.is_empty() {
        sections.push(Section::Text("Run it with these settings:".into()));
        sections.push(Section::Sql(forecast.settings.join("\n")));
    }
    sections
}

fn lead(forecast: &BuildForecast) -> String {
    let BuildForecast {
        seconds,
        needs,
        builds,
        ..
    } = forecast;
    if forecast.samples.is_empty() {
        return "There is no index to build.".into();
    }
    let is_unknown = |figure: Figure| figure.is_among(&forecast.unknown);
    let size = match is_unknown(Figure::IndexBytes) {
        true => range(needs.index_bytes, bytes),
        false => format!("about {}", bytes(needs.index_bytes.value)),
    };
    let (subject, size) = match builds.len() {
        0 | 1 => ("The build".into(), format!("an index of {size}")),
        count => (format!("The {count} builds"), format!("{size} of indexes")),
    };
    let failing = builds.iter().filter(|it| it.will_fail).count();
    let (start, verb) = match (failing, builds.len()) {
        (0, _) => (subject, "will"),
        (_, 1) => ("The build will fail. Otherwise it".into(), "would"),
        (_, all) => (
            format!("Of {all} builds, {failing} will fail. Otherwise they"),
            "would",
        ),
    };
    let mut text = if forecast.time_is_lower_bound {
        let least = units::seconds(seconds.low);
        format!(
            "{start} {verb} make {size}. The samples cannot tell the time, only that it is over {least}."
        )
    } else if is_unknown(Figure::Seconds) {
        let range = range(*seconds, units::seconds);
        format!("{start} {verb} make {size}. The samples cannot tell the time better than {range}.")
    } else {
        let (time, range) = (
            units::seconds(seconds.value),
            range(*seconds, units::seconds),
        );
        format!("{start} {verb} take about {time} ({range}), and make {size}.")
    };
    text += &forecast_plan::costliest_and_window(forecast);
    if forecast.builds_left_out > 0 {
        let more = units::plural(forecast.builds_left_out, "further build");
        text += &format!(" That is without {more}.");
    }
    text
}

/// Every failure, and of the other kinds the costliest build's. Their `SET`s are in the last block.
fn shown_diagnoses(forecast: &BuildForecast) -> Vec<Diagnosis> {
    let mut kinds = BTreeSet::new();
    let mut all = forecast.diagnoses.clone();
    all.retain(|it| kinds.insert(it.kind) || it.kind == DiagnosisKind::WillFail);
    for diagnosis in all.iter_mut().filter(|_| !forecast.settings.is_empty()) {
        let lines = diagnosis.sql.iter().flat_map(|sql| sql.lines());
        let others = Vec::from_iter(lines.filter(|line| !line.starts_with("SET "))).join("\n");
        diagnosis.sql = Some(others).filter(|sql| !sql.is_empty());
    }
    all
}

fn totals(forecast: &BuildForecast) -> Table {
    let rows = units::plural(forecast.rows, "row");
    let title = match forecast.builds.len() {
        0 | 1 => format!("Forecast for {}, of about {rows}", forecast.table),
        _ => format!("All together, on about {rows}"),
    };
    let seconds = Some(forecast.seconds).filter(|_| !forecast.time_is_lower_bound);
    let mut table = needs_table(title, seconds, &forecast.needs, &forecast.unknown);
    let is_disk_unknown = forecast
        .peak_disk_bytes
        .is_some_and(|it| Figure::TempBytes.is_vague(it));
    for (name, peak, is_unknown) in [
        (
            "peak disk, without WAL",
            forecast.peak_disk_bytes,
            is_disk_unknown,
        ),
        ("peak memory", forecast.peak_memory_bytes, false),
    ] {
        table
            .rows
            .extend(peak.map(|it| row(name, it, bytes, is_unknown)));
    }
    table
}

fn figure_name(figure: Figure) -> &'static str {
    match figure {
        Figure::Seconds => "time",
        Figure::IndexBytes => "index",
        Figure::TempBytes => "temporary files",
        Figure::WalBytes => "WAL",
    }
}

pub(super) fn in_units(figure: Figure) -> fn(f64) -> String {
    match figure {
        Figure::Seconds => units::seconds,
        _ => bytes,
    }
}

pub(super) const UNKNOWN: &str = "cannot tell";

fn row(name: &str, estimate: Estimate, show: fn(f64) -> String, is_unknown: bool) -> Vec<String> {
    let value = if is_unknown {
        UNKNOWN.into()
    } else {
        show(estimate.value)
    };
    vec![name.into(), value, range(estimate, show)]
}

fn bytes(bytes: f64) -> String {
    units::bytes(bytes as u64)
}

pub(super) fn range(estimate: Estimate, show: fn(f64) -> String) -> String {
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

pub(super) fn needs_table(
    title: String,
    seconds: Option<Estimate>,
    needs: &Needs,
    unknown: &[UnknownFigure],
) -> Table {
    let rows = Figure::ALL.map(|figure| {
        let estimate = figure.of(seconds.unwrap_or_default(), needs);
        let is_unknown = figure.is_among(unknown);
        let estimate = estimate.filter(|it| it.high > 0.0)?;
        Some(row(
            figure_name(figure),
            estimate,
            in_units(figure),
            is_unknown,
        ))
    });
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
    let builds = forecast.builds.iter();
    let (table, rows, seconds) =
        match builds.max_by(|a, b| a.seconds.value.total_cmp(&b.seconds.value)) {
            Some(longest) => (&longest.table, longest.rows, longest.seconds),
            None => (&forecast.table, forecast.rows, forecast.seconds),
        };
    let curve = Curve {
        label: format!(
            "about {} for the whole table",
            units::seconds(seconds.value)
        ),
        measured: measured.collect(),
        forecast: Some(Point {
            rows: rows.max(1),
            seconds,
        }),
    };
    growth_plot::render(table, &[curve])
}
