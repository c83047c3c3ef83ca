//! `spgbench forecast`: builds an index on samples of a table, and says what the whole will take.

use std::path::PathBuf;
use std::time::Duration;

use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout};
use crate::bench::{SampleServer, local_server};
use crate::error::Result;
use crate::measure::forecast::{Projection, SampleBuild, Sampling, sample};
use crate::measure::{Facts, Host, Occasion, Ui};
use crate::os::stop::Stop;
use crate::postgres::connect::redact;
use crate::record::TOOL;
use crate::record::folder::Output;
use crate::record::forecast::{BuildForecast, FORECAST_FILE, MeasuredSample};
use crate::report::{forecast, markdown, plain};
use crate::spec::{ForecastSpec, ServerSource, Spec};

const PLOT_FILE: &str = "forecast.svg";
const MARKDOWN_FILE: &str = "forecast.md";

pub struct ForecastRequest {
    pub spec: ForecastSpec,
    /// The value of `--server`.
    pub server: Option<String>,
    pub budget: Option<Duration>,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &ForecastRequest, ui: &dyn Ui) -> Result<Reply> {
    let destination = &request.destination;
    let occasion = occasion::now();
    let host = Host {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let spec = request.spec.on_server(&match &request.server {
        Some(server) => server.clone(),
        None => local_server(&request.spec.from, host.stop)?
            .bindir
            .display()
            .to_string(),
    })?;
    let files = [FORECAST_FILE, PLOT_FILE, MARKDOWN_FILE].map(String::from);
    let output = destination.claim("forecast", &files)?;

    let mut server = SampleServer::new(&spec, &host)?;
    let statement = redact(&server.blueprint().statement);
    let sampled = sample(
        &mut server,
        request.budget.map(|budget| budget.as_secs_f64()),
        &host,
    );
    let sampling = match sampled {
        Ok(sampling) => sampling,
        Err(error) => return Err(server.fail(error)),
    };
    let record = record(&spec, statement, &sampling, server.finish(), occasion);
    let printout = Printout {
        json: to_json(&record)?,
        text: plain::terminal(&forecast::describe(&record)),
        pointer: "Plot",
    };
    Ok(destination.reply(printout, save(&record, output), sampling.stopped))
}

fn record(
    spec: &Spec,
    statement: String,
    sampling: &Sampling,
    facts: Facts,
    occasion: Occasion,
) -> BuildForecast {
    let Projection {
        seconds,
        needs,
        diagnoses,
    } = sampling.project();
    let built_on = match &spec.servers()[0].source {
        ServerSource::Running(address) => Some(format!("{address:?}")),
        _ => None,
    };
    let measured = |sample: &SampleBuild| MeasuredSample {
        rows: sample.rows,
        seconds: sample.seconds,
        index_bytes: sample.index_bytes,
        temp_bytes: sample.usage.temp_bytes,
    };
    BuildForecast {
        tool: TOOL.into(),
        command: occasion.command,
        started: occasion.started,
        statement,
        table: sampling.survey.table.clone(),
        rows: sampling.survey.rows,
        seconds,
        time_is_lower_bound: sampling.has_missed_the_cliff(),
        needs,
        machine: Some(occasion.machine).filter(|_| built_on.is_none()),
        built_on,
        server: facts.server.unwrap_or_default(),
        samples: sampling.samples.iter().map(measured).collect(),
        sampling_seconds: sampling.spent_seconds,
        stopped: sampling.stopped.as_ref().map(ToString::to_string),
        warnings: [facts.remarks.warnings, sampling.doubts()].concat(),
        notes: [facts.remarks.notes, sampling.remarks.notes.clone()].concat(),
        diagnoses,
    }
}

/// Returns the path of the plot.
fn save(record: &BuildForecast, mut output: Output) -> Result<PathBuf> {
    if record.stopped.is_some() {
        output = output.sparing_earlier(FORECAST_FILE)?;
    }
    output.write(FORECAST_FILE, to_json(record)?)?;
    output.write(PLOT_FILE, forecast::plot(record))?;
    output.write(MARKDOWN_FILE, markdown::render(&forecast::describe(record)))?;
    let plot = output.path().join(PLOT_FILE);
    output.commit()?;
    Ok(plot)
}
