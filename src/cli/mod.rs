//! The command line: flags become a `Spec` or a request, and the reply is printed. It decides
//! nothing.

mod bisect;
mod commands;
mod encoding;
mod forecast;
mod hunt;
mod manual;
mod measuring;
mod print;
mod reading;
mod server_flags;
mod spec_flags;
mod terminal;
mod values;
mod watch;

use std::process::ExitCode;

use clap::Parser;

use crate::app::{self, Reply};
use crate::error::Result;
use crate::record::Run;
use commands::{Cli, Command};
use terminal::Terminal;

pub fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => print::reply(run(cli.command)),
        Err(error) if error.use_stderr() => print::usage_error(&error),
        Err(help) => help.exit(),
    }
}

fn run(command: Command) -> Result<Reply> {
    match command {
        Command::Build(args) => app::build::run(&args.request()?, &args.terminal()),
        Command::Scale(args) => app::scale::run(&args.request()?, &args.terminal()),
        Command::Sweep(args) => app::sweep::run(&args.request()?, &args.terminal()),
        Command::Hunt(args) => app::hunt::run(&args.request()?, &Terminal::new(false)),
        Command::Bisect(args) => app::bisect::run(&args.request()?, &args.terminal()),
        Command::Forecast(args) => app::forecast::run(&args.request()?, &args.terminal()),
        Command::Watch(args) => app::watch::run(&args.request()?, &Terminal::new(false)),
        Command::List { json } => app::list::run(json),
        Command::Show(args) => app::show::run(&args.into()),
        Command::Compare(args) => app::compare::run(&args.into()),
        Command::Gate(args) => app::gate::run(&args.into()),
        Command::Inspect(args) => app::inspect::run(&args.into()),
        Command::Cache { action, json } => app::cache::run(action, json),
        Command::Completions { shell } => Ok(Reply::success(manual::completions(shell))),
        Command::Man => manual::man_page().map(Reply::success),
        Command::Schema => Reply::json(&schemars::schema_for!(Run)),
        Command::Worker => app::serve_worker().map(|()| Reply::success(String::new())),
        Command::Once(args) => app::once::run(&args.spec()?),
    }
}
