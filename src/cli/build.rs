use super::{command_line, print, subject, to_json, values};
use crate::error::{Error, Result};
use crate::measure::{Options, Progress, callgrind};
use crate::os::stop::Stop;
use crate::record::folder::RUN_FILE;
use crate::record::{Opened, Run};
use crate::report::{self, plain, summary};

const EXAMPLES: &str = "\
Examples:
  spgbench build --opt=all
  spgbench build points-kd --opt=procinfo,labels,procinfo+labels --rows 1M
  spgbench build --data trips.csv --column lon,lat --type point
  spgbench build my.sql --server before=old/bin --server after=new/bin
  spgbench build --like-index orders_pkey --server postgresql://db/shop \\
      --set maintenance_work_mem=64MB --set maintenance_work_mem=1GB";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// How many rows [default: the workload's]
    #[arg(long, value_name = "N", value_parser = values::rows)]
    rows: Option<usize>,
    /// Time only: no profiles or flamegraphs
    #[arg(long)]
    no_profile: bool,
    /// Also count each build's instructions exactly, under Valgrind
    #[arg(long)]
    count_instructions: bool,
    /// Keep each variant's index file, as VARIANT.idx
    #[arg(long)]
    keep_index: bool,
    #[command(flatten)]
    subject: subject::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let started = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    let subject = args.subject.check("all")?;
    args.count_instructions
        .then(callgrind::require)
        .transpose()?;
    // Reading standard input blocks, so Ctrl-C must still end the process while it does.
    let piped = subject
        .reads_standard_input()
        .then(|| subject.load(args.rows))
        .transpose()?;
    let stop = Stop::install(args.subject.timeout)?;
    let output = args.subject.output(
        &subject,
        &report::run_file_names(subject.variant_names().into_iter()),
    )?;

    let progress = Progress::default();
    let options = Options {
        runs: args.subject.runs,
        profile: !args.no_profile,
        count_instructions: args.count_instructions,
        keep_index: args.keep_index,
        times_only: false,
        yes: args.subject.yes,
        stop,
        output: &output,
        progress: &progress,
    };
    let workload = piped.map_or_else(|| subject.load_for(args.rows, options), Ok)?;
    let run = Run {
        command: command_line(),
        started,
        ..subject.measure(&workload, options)?
    };
    drop(progress);

    let mut opened = Opened::with_profiles(run, &output.staged(""));
    report::write_run(&opened, &output)?;
    opened.run.files = output.staged_names();
    let json = to_json(&opened.run)?;
    output.write(RUN_FILE, &json)?;
    let page = output.path().join("report.html");
    output.commit()?;
    print(if args.subject.json {
        json
    } else {
        format!(
            "{}\nReport: {}\n",
            plain::terminal(&summary::brief(&opened)),
            page.display()
        )
    })?;
    opened.run.stopped.map_or(Ok(()), |why| {
        Err(Error::Failure(why).then("what had finished is kept"))
    })
}
