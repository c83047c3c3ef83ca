use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::{print, print_json, values};
use crate::error::{Context, Result};
use crate::gate::{Bound, Line, Rules, Status, judge};
use crate::record::Opened;
use crate::record::folder::read_run;
use crate::report::blocks::{Block, Table};
use crate::report::{markdown, summary};
use crate::text::printable;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spgbench gate reports/RUN --max-slowdown 2 --require-speedup all=10\n  spgbench gate new --baseline old --max-slowdown 0.5 --strict\n\nExit codes: 0 passed, 2 bad input, 3 a rule failed, 4 inconclusive under --strict."
)]
pub struct Args {
    #[arg(value_name = "RUN_DIR")]
    run: PathBuf,
    /// Compare with this older run, by counters, index size and instruction counts
    #[arg(long, value_name = "OLD_RUN_DIR")]
    baseline: Option<PathBuf>,
    /// No variant, but for the control and probes, may be this much slower [default with --baseline: 1]
    #[arg(long, value_name = "PCT", value_parser = values::percent)]
    max_slowdown: Option<f64>,
    /// This variant must be at least this much faster than the baseline
    #[arg(long, value_name = "VARIANT=PCT", value_parser = values::bound)]
    require_speedup: Vec<Bound>,
    /// This function may have at most this share of self time, in every profile
    #[arg(long, value_name = "SYMBOL=PCT", value_parser = values::bound)]
    max_share: Vec<Bound>,
    /// Exit with 4 if a rule is inconclusive
    #[arg(long)]
    strict: bool,
    /// Print JSON alone
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let opened = Opened::read(&args.run)?;
    let older = args.baseline.as_deref().map(read_run).transpose()?;
    let lines = judge(
        &opened,
        &Rules {
            older,
            max_slowdown: args.max_slowdown,
            speedups: args.require_speedup.clone(),
            shares: args.max_share.clone(),
        },
    )?;
    let status = lines
        .iter()
        .map(|line| line.status)
        .max()
        .unwrap_or(Status::Pass);
    if args.json {
        print_json(&serde_json::json!({ "status": status, "rules": lines }))?;
    } else {
        print(
            lines
                .iter()
                .map(|line| {
                    format!(
                        "{:<12} {}: {}\n",
                        line.status.name(),
                        line.rule,
                        printable(&line.evidence)
                    )
                })
                .collect::<String>(),
        )?;
    }
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let row = |line: &Line| {
            vec![
                line.status.name().into(),
                line.rule.clone(),
                line.evidence.clone(),
            ]
        };
        let table = Table::new(
            format!("spgbench gate: {}", status.name()),
            ["result", "rule", "evidence"],
            lines.iter().map(row),
        );
        let blocks: Vec<Block> = table
            .into_block()
            .into_iter()
            .chain(summary::brief(&opened))
            .collect();
        let appended = File::options()
            .append(true)
            .create(true)
            .open(path)
            .and_then(|mut file| writeln!(file, "{}", markdown::render(&blocks)));
        appended.or_fail("cannot write the job summary")?;
    }
    Ok(ExitCode::from(match status {
        Status::Fail => 3,
        Status::Inconclusive if args.strict => 4,
        _ => 0,
    }))
}
