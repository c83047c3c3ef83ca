//! `spgbench forecast`: builds an index on samples of a table, and says what the whole will take.

use std::time::Duration;

use super::metadata;
use super::reply::Reply;
use super::results_folder::{Destination, Printout, save};
use crate::bench::{SampleServer, local_server};
use crate::config::{ForecastConfig, RunConfig, ServerSource};
use crate::error::Result;
use crate::measure::forecast::{Projection, SampleBuild, Sampling, sample};
use crate::measure::{Facts, RunContext, Ui};
use crate::os::stop::Stop;
use crate::postgres::connect::redact;
use crate::record::forecast::{BuildForecast, MeasuredSample};
use crate::record::{Kind, Metadata};
use crate::report::document::Reported;

pub struct ForecastRequest {
    pub config: ForecastConfig,
    /// The value of `--server`.
    pub server: Option<String>,
    pub budget: Option<Duration>,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &ForecastRequest, ui: &dyn Ui) -> Result<Reply> {
    let destination = &request.destination;
    let metadata = metadata::now(Kind::Forecast);
    let context = RunContext {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let config = request.config.on_server(&match &request.server {
        Some(server) => server.clone(),
        None => local_server(&request.config.from, context.stop)?
            .bindir
            .display()
            .to_string(),
    })?;

    let output = destination.claim("forecast", &BuildForecast::file_names())?;

    let mut server = SampleServer::new(&config, &context)?;
    let statement = redact(&server.table_definition().statement);
    let sampled = sample(
        &mut server,
        request.budget.map(|budget| budget.as_secs_f64()),
        &context,
    );
    let sampling = match sampled {
        Ok(sampling) => sampling,
        Err(error) => return Err(server.fail(error)),
    };
    let mut record = record(&config, statement, &sampling, server.finish(), metadata);
    let output = match record.metadata.stopped {
        Some(_) => output.sparing_earlier(Kind::Forecast),
        None => Ok(output),
    };
    let saved = output.and_then(|output| save(&mut record, output));
    Ok(destination.reply(Printout::of(&record)?, saved, sampling.stopped))
}

fn record(
    config: &RunConfig,
    statement: String,
    sampling: &Sampling,
    facts: Facts,
    metadata: Metadata,
) -> BuildForecast {
    let Projection {
        seconds,
        needs,
        diagnoses,
    } = sampling.project();
    let built_on = match &config.servers()[0].source {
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
        metadata: Metadata {
            machine: metadata.machine.filter(|_| built_on.is_none()),
            stopped: sampling.stopped.as_ref().map(ToString::to_string),
            warnings: [facts.remarks.warnings, sampling.doubts()].concat(),
            notes: [facts.remarks.notes, sampling.remarks.notes.clone()].concat(),
            ..metadata
        },
        statement,
        table: sampling.stats.table.clone(),
        rows: sampling.stats.rows,
        seconds,
        time_is_lower_bound: sampling.has_missed_the_cliff(),
        needs,

        built_on,
        server: facts.server.unwrap_or_default(),
        samples: sampling.samples.iter().map(measured).collect(),
        sampling_seconds: sampling.spent_seconds,
        diagnoses,
    }
}
