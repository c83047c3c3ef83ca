//! One build of the baseline in this process, for benchmarks and Valgrind to run.

use serde_json::json;

use super::subject::{self, Variants};
use super::{print_json, values};
use crate::error::{Result, bad_input};
use crate::measure::engine::{Task, build_once};
use crate::os::machine::bytes_field;
use crate::os::process::Process;
use crate::workload::Workload;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_parser = values::rows)]
    rows: Option<usize>,
    #[command(flatten)]
    subject: subject::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let subject = args.subject.check("none")?;
    let (Variants::Engine(variants), Workload::Table(table)) =
        (&subject.variants, subject.load(args.rows)?)
    else {
        return Err(bad_input!("this command runs only the engine"));
    };
    let time = build_once(&Task::of(&table), table.rows, variants[0].toggles)?;
    let peak = bytes_field(&Process::own().file("status").unwrap_or_default(), "VmHWM");
    print_json(
        &json!({ "cpu_seconds": time.cpu, "wall_seconds": time.wall, "peak_memory_bytes": peak }),
    )
}
