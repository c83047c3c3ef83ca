//! `spgbench forecast`: builds each index on samples of its table, and says what the whole will take.

use std::time::Duration;

use super::metadata;
use super::reply::Reply;
use super::results_folder::{Destination, Printout, save};
use crate::bench::Forecaster;
use crate::config::ForecastConfig;
use crate::error::{Error, Result, failure};
use crate::measure::forecast::{ForecastBuild, SampleBuild, add_hint_wal, sample, summarise};
use crate::measure::{RunContext, Ui};
use crate::os::stop::Stop;
use crate::record::forecast::{BuildForecast, MeasuredSample};
use crate::record::{Kind, Warning, without_repeats};
use crate::report::document::Reported;
use crate::units;

pub struct ForecastRequest {
    pub config: ForecastConfig,
    /// The value of `--server`.
    pub server: Option<String>,
    pub jobs: usize,
    pub budget: Option<Duration>,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

/// The forecast as it grows, build by build.
struct Forecasting<'a> {
    forecaster: &'a Forecaster,
    budget: Option<Duration>,
    context: &'a RunContext<'a>,
    record: BuildForecast,
    /// In the migration's order. `None` for one that has no forecast.
    builds: Vec<Option<ForecastBuild>>,
    /// The first reason why the forecast is not whole.
    trouble: Option<Error>,
}

pub fn run(request: &ForecastRequest, ui: &dyn Ui) -> Result<Reply> {
    let destination = &request.destination;
    let metadata = metadata::now(Kind::Forecast);
    let context = RunContext {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let output = destination.claim("forecast", &BuildForecast::file_names())?;
    let forecaster = Forecaster::new(&request.config, request.server.as_deref(), &context)?;
    let mut forecasting = Forecasting {
        forecaster: &forecaster,
        budget: request.budget,
        context: &context,
        record: BuildForecast::empty(metadata, forecaster.running_server()),
        builds: forecaster.builds.iter().map(|_| None).collect(),
        trouble: None,
    };
    forecasting.sample_all();
    let (mut record, trouble) = forecasting.finish(request.jobs)?;
    let output = match trouble {
        Some(_) => output.sparing_earlier(Kind::Forecast),
        None => Ok(output),
    };
    let saved = output.and_then(|output| save(&mut record, output));
    let mut reply = destination.reply(Printout::of(&record)?, saved, trouble);
    let failing = Vec::from_iter(record.builds.iter().filter(|it| it.will_fail));
    if !failing.is_empty() {
        let names = units::list(failing.iter().map(|it| &it.index), "and");
        reply.fail(failure!("the build of {names} will fail"));
    }
    Ok(reply)
}

impl Forecasting<'_> {
    /// A build whose samples fail leaves the others their forecasts.
    fn sample_all(&mut self) {
        for build in self.forecaster.left_out.clone() {
            self.leave_out(build.statement, build.why);
        }
        for positions in self.forecaster.by_table() {
            for &at in &positions {
                if self.trouble.as_ref().is_some_and(Error::ends_run) {
                    break;
                }
                if let Err(error) = self.sample_one(at) {
                    let statement = self.forecaster.builds[at].terms.statement.clone();
                    self.leave_out(statement, error);
                }
            }
            let hint_bytes = self.forecaster.finish_table(positions[0]);
            let first = positions.iter().find(|at| self.builds[**at].is_some());
            if let Some(first) = first.and_then(|at| self.builds[*at].as_mut()) {
                add_hint_wal(&mut first.forecast, hint_bytes);
            }
        }
    }

    fn leave_out(&mut self, statement: String, error: Error) {
        let why = error.to_string();
        (self.record.metadata.warnings).push(Warning::NotForecast { statement, why });
        self.note_trouble(error);
    }

    fn note_trouble(&mut self, error: Error) {
        if error.ends_run() {
            self.record.metadata.stopped = Some(error.to_string());
            self.trouble = Some(error);
        } else {
            self.trouble.get_or_insert(error);
        }
    }

    fn sample_one(&mut self, at: usize) -> Result<()> {
        let forecaster = self.forecaster;
        let mut server = forecaster.sample_server(at, self.context)?;
        let budget = (self.budget).map(|it| it.as_secs_f64() * forecaster.share_of_work(at));
        let mut terms = forecaster.builds[at].terms.clone();
        if terms.index.is_empty() {
            terms.index = server.index_name();
        }
        let name = match forecaster.builds.len() {
            1 => "the build",
            _ => &terms.index,
        };
        let sampling = match sample(&mut server, name, budget, self.context) {
            Ok(sampling) => sampling,
            Err(error) => return Err(server.fail(error)),
        };
        if let Some(violation) = server.violation.take() {
            terms.conflicts.push(violation);
            terms.unfollowed_line =
                (terms.unfollowed_line).or(forecaster.builds[at].other_update_line);
        }
        let facts = server.finish();
        let build = sampling.project(terms);

        let record = &mut self.record;
        let mut known = self.builds.iter().flatten();
        if known.all(|it| it.forecast.seconds.value < build.forecast.seconds.value) {
            record.server = facts.server.unwrap_or_default();
            record.samples = sampling.samples.iter().map(measured).collect();
        }
        record.sampling_seconds += sampling.spent_seconds;
        record.time_is_lower_bound |= sampling.why_time_is_open().is_some();
        let of_build = |warning: Warning| match forecaster.builds.len() {
            1 => warning,
            _ => Warning::OfBuild {
                index: build.forecast.index.clone(),
                warning: warning.into(),
            },
        };
        let metadata = &mut record.metadata;
        metadata.warnings.extend(facts.remarks.warnings);
        (metadata.warnings).extend(sampling.doubts().into_iter().map(of_build));
        metadata.notes.extend(facts.remarks.notes);
        metadata.notes.extend(sampling.remarks.notes);
        self.builds[at] = Some(build);
        if let Some(error) = sampling.stopped {
            self.note_trouble(error);
        }
        Ok(())
    }

    /// Fails if no build has a forecast.
    fn finish(self, jobs: usize) -> Result<(BuildForecast, Option<Error>)> {
        let (mut record, remarks) = (self.record, self.forecaster.remarks());
        let builds = Vec::from_iter(self.builds.into_iter().flatten());
        if let Some(error) = self.trouble.clone().filter(|_| builds.is_empty()) {
            let warnings = remarks.warnings.iter();
            return Err(warnings.fold(error, |error, warning| error.then(&warning.to_string())));
        }
        record.builds_left_out =
            self.forecaster.builds.len() + self.forecaster.left_out.len() - builds.len();
        summarise(&mut record, builds, jobs);
        let metadata = &mut record.metadata;
        metadata.warnings = without_repeats(metadata.warnings.drain(..).chain(remarks.warnings));
        metadata.notes = without_repeats(metadata.notes.drain(..).chain(remarks.notes));
        Ok((record, self.trouble))
    }
}

fn measured(sample: &SampleBuild) -> MeasuredSample {
    MeasuredSample {
        rows: sample.rows,
        seconds: sample.seconds,
        index_bytes: sample.index_bytes,
        temp_bytes: sample.usage.peak_temp_bytes(),
    }
}
