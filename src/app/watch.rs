//! `spgbench watch`: follows the builds that are running, and writes a run folder.

use std::time::Duration;

use super::metadata;
use super::reply::Reply;
use super::results_folder::Destination;
use super::run_folder::MeasuredRun;
use crate::bench::watch::JobMonitor;
use crate::error::{Result, failure};
use crate::measure::{RunContext, Ui, WatchOutcome, analyse_watch};
use crate::os::stop::Stop;
use crate::postgres::connect::Address;
use crate::record::{BuildState, Kind, Warning};
use crate::report::{self, plain};
use crate::units;

pub struct WatchRequest {
    pub address: Address,
    pub pid: Option<i32>,
    pub follows: bool,
    pub is_profiled: bool,
    pub is_full: bool,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &WatchRequest, ui: &dyn Ui) -> Result<Reply> {
    let WatchRequest {
        address,
        destination,
        ..
    } = request;
    let mut metadata = metadata::now(Kind::Run);
    let context = RunContext {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let monitor = JobMonitor::new(address, request.pid, context.stop)?;
    let idle = monitor.no_build()?;
    let say_idle = || match destination.prints_json {
        true => Reply::json(&idle),
        false => Ok(Reply::success(plain::terminal(&report::watch::no_build(
            &idle,
        )))),
    };
    if monitor.builds.is_empty() {
        if !request.follows || idle.is_standby {
            return say_idle();
        }
        ui.say("waiting for a build to begin; Ctrl-C ends that");
    }
    if let count @ 1.. = monitor.hidden_builds {
        metadata.warnings.push(Warning::HiddenBuilds { count });
    }
    let names = Vec::from_iter(
        monitor
            .builds
            .iter()
            .map(|it| WatchOutcome::variant_name(it.pid)),
    );
    let files = report::run_file_names(names.iter().map(String::as_str));
    let output = destination.claim("watch", &files)?;
    let (outcomes, stopped) = monitor.watch(request.follows, request.is_profiled, &context);
    let Some(longest) = outcomes
        .iter()
        .max_by(|a, b| a.seconds.total_cmp(&b.seconds))
    else {
        return stopped.map_or_else(say_idle, Err);
    };
    metadata.stopped = stopped.as_ref().map(ToString::to_string);
    let run = analyse_watch(&outcomes, longest, metadata);
    let failed = run
        .builds
        .iter()
        .filter(|it| it.state == BuildState::NoIndex);
    let failed = Vec::from_iter(failed.map(|it| it.index.clone()));
    let measured = MeasuredRun::new(run, std::slice::from_ref(&longest.seen), stopped);
    let mut reply = measured.save(output).reply(destination, request.is_full)?;
    if !failed.is_empty() {
        let failed = units::list(failed, "and");
        reply.fail(failure!("the build of {failed} left no new valid index"));
    }
    Ok(reply)
}
