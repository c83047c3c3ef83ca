//! `spgbench watch`: follows a build that is already running, and writes a run folder.

use std::time::Duration;

use super::metadata;
use super::reply::Reply;
use super::results_folder::Destination;
use super::run_folder::MeasuredRun;
use crate::bench::watch::{Found, find};
use crate::error::Result;
use crate::measure::{RunContext, Ui, analyse_watch};
use crate::os::stop::Stop;
use crate::postgres::connect::Address;
use crate::record::Kind;
use crate::report::{self, plain};

pub struct WatchRequest {
    pub address: Address,
    pub pid: Option<i32>,
    pub is_profiled: bool,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &WatchRequest, ui: &dyn Ui) -> Result<Reply> {
    let WatchRequest {
        address,
        destination,
        ..
    } = request;
    let metadata = metadata::now(Kind::Run);
    let context = RunContext {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let monitor = match find(address, request.pid, context.stop)? {
        Found::Build(monitor) => monitor,
        Found::Nothing(idle) if destination.prints_json => return Reply::json(&idle),
        Found::Nothing(idle) => {
            return Ok(Reply::success(plain::terminal(&report::watch::no_build(
                &idle,
            ))));
        }
    };
    let name = monitor.name();
    let output = destination.claim(
        "watch",
        &report::run_file_names([name.as_str()].into_iter()),
    )?;
    let outcome = monitor.watch(request.is_profiled, &context);
    let run = analyse_watch(&outcome, metadata);
    let measured = MeasuredRun::new(
        run,
        std::slice::from_ref(&outcome.seen),
        outcome.stopped.clone(),
    );
    measured.save(output).reply(destination, false)
}
