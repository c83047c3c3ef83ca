//! `spgbench build`: measures a config, and writes the run folder.

use std::time::Duration;

use super::run_folder::MeasuredRun;
use super::{Destination, Reply, metadata};
use crate::config::RunConfig;
use crate::error::Result;
use crate::measure::{RunContext, Ui, measure};
use crate::os::stop::Stop;
use crate::record::Kind;
use crate::{bench, report};

pub struct BuildRequest {
    pub config: RunConfig,
    pub timeout: Option<Duration>,
    pub destination: Destination,
    /// Whether the whole report is printed, and not the brief one.
    pub is_full: bool,
}

pub fn run(request: &BuildRequest, ui: &dyn Ui) -> Result<Reply> {
    let BuildRequest {
        config,
        timeout,
        destination,
        is_full,
    } = request;
    let metadata = metadata::now(Kind::Run);
    let names = config.variant_names();
    report::check_labels(&names)?;
    // Reading standard input blocks, so Ctrl-C must still end the process while it does.
    let mut piped = None;
    if config.workload.reads_standard_input() {
        piped = Some(config.workload.load(config.overrides)?);
    }
    let context = RunContext {
        stop: Stop::install(*timeout)?,
        ui,
    };
    let files = report::run_file_names(names.iter().copied());
    let output = destination.claim(config.workload.short_name(), &files)?;
    let workload = match piped {
        Some(workload) => workload,
        None => bench::load_workload(config, &context)?,
    };
    let outcome = measure(
        &mut *bench::for_config(config, &workload, None, &context)?,
        &config.spec(),
        &context,
    )?;
    MeasuredRun::of(config, &outcome, metadata)
        .save(output)
        .reply(destination, *is_full)
}
