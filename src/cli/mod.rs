//! The command line: arguments, and one small file for each command.

mod build;
mod compare;
mod gate;
mod inspect;
mod list;
mod manual;
mod once;
mod scale;
mod show;
mod subject;
mod values;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Context, Result};
use crate::measure::engine::worker;
use crate::postgres::connect::redact;
use crate::text::printable;

const EXAMPLES: &str = "\
Examples:
  spgbench build --opt=all                  every micro-optimization, with no server
  spgbench build my.sql --server before=old/bin --server after=new/bin
  spgbench compare master.perf patched.perf --out diff
  spgbench gate reports/RUN --max-slowdown 2

Exit codes: 0 success, 1 failure, 2 bad usage or input, 3 regression, 4 inconclusive under --strict.";

/// Index build profiler for PostgreSQL: which build is faster, by how much, and in which functions
#[derive(Parser)]
#[command(name = "spgbench", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build an index with each variant, and compare times and profiles
    Build(build::Args),
    /// List the built-in workloads and the toggles
    List(list::Args),
    /// Show a run, or a profile from spgbench, perf, oprofile, gprof or a mail
    Show(show::Args),
    /// Compare two profiles, function by function
    Compare(compare::Args),
    /// Judge a run by rules, for CI
    Gate(gate::Args),
    /// Measure how a build grows with its rows
    Scale(scale::Args),
    /// Describe and check an SP-GiST index file
    Inspect(inspect::Args),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON Schema of run.json
    Schema,
    #[command(name = worker::COMMAND, hide = true)]
    Worker,
    #[command(name = "internal-once", hide = true)]
    Once(once::Args),
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => {
            // A misplaced argument is echoed, and may be a URL.
            let message: Vec<String> = error.to_string().lines().map(redact).collect();
            let _ = writeln!(std::io::stderr(), "{}", message.join("\n"));
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let succeeded = |()| ExitCode::SUCCESS;
    let outcome = match cli.command {
        Command::Build(args) => build::run(&args).map(succeeded),
        Command::List(args) => list::run(&args).map(succeeded),
        Command::Show(args) => show::run(&args).map(succeeded),
        Command::Compare(args) => compare::run(&args).map(succeeded),
        Command::Gate(args) => gate::run(&args),
        Command::Scale(args) => scale::run(&args).map(succeeded),
        Command::Inspect(args) => inspect::run(&args),
        Command::Completions { shell } => manual::completions(shell).map(succeeded),
        Command::Man => manual::man_page().map(succeeded),
        Command::Schema => print_json(&schemars::schema_for!(crate::record::Run)).map(succeeded),
        Command::Worker => worker::serve().map(succeeded),
        Command::Once(args) => once::run(&args).map(succeeded),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(
            std::io::stderr(),
            "error: {}",
            printable(&redact(&error.to_string()))
        );
        ExitCode::from(error.exit_code())
    })
}

/// A reader that has gone, as `head` does, is no error.
fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.or_fail("cannot write the output"),
    }
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string_pretty(value)
        .map(|json| json + "\n")
        .or_fail("cannot write JSON")
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(to_json(value)?)
}

/// This process's command line, fit to be recorded.
fn command_line() -> String {
    let word = |argument: std::ffi::OsString| {
        let text = redact(&argument.to_string_lossy());
        let is_plain = !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || "-_=+,./:".contains(c));
        if is_plain {
            text
        } else {
            shlex::try_quote(&text).map_or(text.clone(), String::from)
        }
    };
    ["spgbench".to_string()]
        .into_iter()
        .chain(std::env::args_os().skip(1).map(word))
        .collect::<Vec<_>>()
        .join(" ")
}
