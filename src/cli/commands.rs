//! The commands, as `--help` lists them.

use clap::{Parser, Subcommand};

use super::bisect::BisectArgs;
use super::check::CheckArgs;
use super::forecast::ForecastArgs;
use super::hunt::HuntArgs;
use super::measuring::{BUILD_EXAMPLES, BuildArgs, OnceArgs, ScaleArgs, SweepArgs};
use super::reading::{CompareArgs, GateArgs, InspectArgs, ShowArgs};
use super::watch::WatchArgs;
use crate::app::WORKER_COMMAND;
use crate::app::cache::CacheAction;
use crate::record::Kind;

pub const EXAMPLES: &str = "\
Examples:
  spgbench build --opt=all                  every micro-optimization, with no server
  spgbench build my.sql --git master --git my-branch
  spgbench build my.sql --server before=old/bin --server after=new/bin
  spgbench forecast 'CREATE INDEX ON orders (placed)' --from postgresql://db/shop
  spgbench compare master.perf patched.perf --out diff
  spgbench gate reports/RUN --max-slowdown 2
  spgbench check                            the benchmarks of spgbench.toml, in CI

Exit codes: 0 success, 1 failure, 2 bad usage or input, 3 regression, \
4 inconclusive gate or check.";

/// Index build profiler for PostgreSQL: which build is faster, by how much, and in which functions
#[derive(Parser)]
#[command(name = "spgbench", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build an index with each variant, and compare times and profiles
    #[command(after_help = BUILD_EXAMPLES)]
    Build {
        /// Print every table and note, not only the answer
        #[arg(long)]
        full: bool,
        #[command(flatten)]
        args: BuildArgs,
    },
    /// List the built-in workloads and the toggles
    List {
        /// Print JSON alone
        #[arg(long)]
        json: bool,
    },
    /// Show a run, or a profile from spgbench, perf, oprofile, gprof or a mail
    Show(ShowArgs),
    /// Compare two profiles, function by function
    Compare(CompareArgs),
    /// Judge a run by rules, for CI
    Gate(GateArgs),
    /// Measure and judge the benchmarks of spgbench.toml, for CI
    Check(CheckArgs),
    /// Measure how a build grows with its rows
    Scale(ScaleArgs),
    /// Compare the variants over a grid of rows, settings or workloads
    Sweep(SweepArgs),
    /// Search for the table on which a change loses most
    Hunt(HuntArgs),
    /// Find the commits that made a build slower
    Bisect(BisectArgs),
    /// Say what index builds will take, from samples of their tables
    Forecast(ForecastArgs),
    /// Follow the builds that are running
    Watch(WatchArgs),
    /// Describe and check an SP-GiST index file
    Inspect(InspectArgs),
    /// List or clear what --git has compiled
    Cache {
        action: CacheAction,
        /// Print JSON alone
        #[arg(long)]
        json: bool,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON Schema of run.json, or of another kind of result
    Schema {
        #[arg(default_value = "run")]
        kind: Kind,
    },
    #[command(name = WORKER_COMMAND, hide = true)]
    Worker,
    #[command(name = "internal-once", hide = true)]
    Once(OnceArgs),
}
