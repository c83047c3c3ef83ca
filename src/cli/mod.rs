//! The command line: flags become a `RunConfig` or a request, and the reply is printed. It decides
//! nothing.

mod benchmark_keys;
mod bisect;
mod check;
mod commands;
mod config_flags;
mod encoding;
mod forecast;
mod hunt;
mod manual;
mod measuring;
mod print;
mod reading;
mod rule_flags;
mod server_flags;
mod terminal;
mod values;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use commands::{Cli, Command};
use terminal::Terminal;

use crate::app::{self, Reply};
use crate::error::Result;

pub fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => print::reply(run(cli.command)),
        Err(error) if error.use_stderr() => print::usage_error(&error),
        Err(help) => help.exit(),
    }
}

fn run(command: Command) -> Result<Reply> {
    match command {
        Command::Build { full, args } => app::build::run(&args.request(full)?, &args.terminal()),
        Command::Scale(args) => args.request()?.run(&args.terminal()),
        Command::Sweep(args) => args.request()?.run(&args.terminal()),
        Command::Hunt(args) => args.request()?.run(&Terminal::new(false)),
        Command::Bisect(args) => args.request()?.run(&args.terminal()),
        Command::Forecast(args) => app::forecast::run(&args.request()?, &args.terminal()),
        Command::Watch(args) => app::watch::run(&args.request()?, &Terminal::new(false)),
        Command::List { json } => app::list::run(json),
        Command::Show(args) => app::show::run(&args.into()),
        Command::Compare(args) => app::compare::run(&args.into()),
        Command::Gate(args) => app::gate::run(&args.into()),
        Command::Check(args) => args.request()?.run(&Terminal::new(false)),
        Command::Inspect(args) => app::inspect::run(&args.into()),
        Command::Cache { action, json } => app::cache::run(action, json),
        Command::Completions { shell } => Ok(Reply::success(manual::completions(shell))),
        Command::Man => manual::man_page().map(Reply::success),
        Command::Schema { kind } => Reply::json(&kind.schema()),
        Command::Worker => app::serve_worker().map(|()| Reply::success(String::new())),
        Command::Once(args) => app::once::run(&args.config()?),
    }
}
