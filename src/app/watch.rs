//! `spgbench watch`: follows a build that is already running, and writes a run folder.

use std::time::Duration;

use super::build::analyse_and_save;
use super::occasion;
use super::reply::Reply;
use super::results_folder::Destination;
use crate::bench::watch::{Found, find};
use crate::error::Result;
use crate::measure::{Host, Ui};
use crate::os::stop::Stop;
use crate::postgres::connect::Address;
use crate::report::{self, plain};
use crate::spec::Spec;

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
    let occasion = occasion::now();
    let host = Host {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let vigil = match find(address, request.pid, host.stop)? {
        Found::Build(vigil) => vigil,
        Found::Nothing(idle) if destination.prints_json => return Reply::json(&idle),
        Found::Nothing(idle) => {
            return Ok(Reply::success(plain::terminal(&report::watch::no_build(
                &idle,
            ))));
        }
    };
    let name = vigil.name();
    let output = destination.claim(
        "watch",
        &report::run_file_names([name.as_str()].into_iter()),
    )?;
    let outcome = vigil.keep(request.is_profiled, &host);
    analyse_and_save(
        &Spec::of_watched(&name, address),
        &outcome,
        occasion,
        output,
    )
    .reply(destination)
}
