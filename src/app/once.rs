//! One build of the baseline in this process, for benchmarks and Valgrind to run.

use serde::Serialize;

use super::reply::Reply;
use crate::bench::engine::{Task, build_once};
use crate::config::RunConfig;
use crate::error::{Result, bad_input};
use crate::os::process::Process;
use crate::workload::Workload;

#[derive(Serialize)]
struct OneBuild {
    cpu_seconds: f64,
    wall_seconds: f64,
    peak_memory_bytes: Option<u64>,
}

pub fn run(config: &RunConfig) -> Result<Reply> {
    let workload = config.workload.load(config.overrides)?;
    let (Some(baseline), Workload::Table(dataset)) = (config.variants[0].engine(), workload) else {
        return Err(bad_input!("this command runs only the engine"));
    };
    let time = build_once(&Task::of(&dataset), dataset.rows, baseline.toggles)?;
    Reply::json(&OneBuild {
        cpu_seconds: time.cpu,
        wall_seconds: time.wall,
        peak_memory_bytes: Process::own().peak_memory(),
    })
}
