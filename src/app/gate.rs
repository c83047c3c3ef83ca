//! `spgbench gate`: judges a run by rules, and tells CI.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::reply::{Ending, Reply, to_json};
use crate::error::{Context, Result, bad_input};
use crate::gate::{Bound, Judgement, Line, Rules, Status, WorthRules, judge, judge_sweep};
use crate::record::Opened;
use crate::record::folder::read_run;
use crate::record::sweep::Sweep;
use crate::report::blocks::{Block, Table};
use crate::report::{markdown, summary, sweep};
use crate::text::printable;

pub struct GateRequest {
    /// One run, one sweep, or the shards of a sweep.
    pub folders: Vec<PathBuf>,
    pub older_run: Option<PathBuf>,
    pub max_slowdown: Option<f64>,
    pub speedups: Vec<Bound>,
    pub shares: Vec<Bound>,
    pub worth: WorthRules,
    pub requires_identical: bool,
    /// Whether a rule that cannot be decided gives an exit code other than 0.
    pub is_strict: bool,
    pub prints_json: bool,
}

pub fn run(request: &GateRequest) -> Result<Reply> {
    let mut rules = Rules {
        older: None,
        max_slowdown: request.max_slowdown,
        speedups: request.speedups.clone(),
        shares: request.shares.clone(),
        worth: request.worth,
        requires_identical: request.requires_identical,
    };
    let (lines, summary) = match &request.folders[..] {
        [folder] if !Sweep::is_in(folder) => {
            let opened = Opened::read(folder)?;
            if let Some(folder) = &request.older_run {
                rules.older = Some(read_run(folder)?);
            }
            (judge(&opened, &rules)?, summary::brief(&opened))
        }
        _ if request.older_run.is_some() => {
            return Err(bad_input!(
                "--baseline compares two runs; give it the folder of one cell of each sweep"
            ));
        }
        shards => {
            let record = Sweep::read_shards(shards)?;
            (judge_sweep(&record, &rules)?, sweep::describe(&record))
        }
    };
    let judgement = Judgement::of(lines);
    let text = if request.prints_json {
        to_json(&judgement)?
    } else {
        judgement.rules.iter().map(text_of).collect()
    };
    let mut ending = match judgement.status {
        Status::Fail => Ending::Regression,
        Status::Inconclusive if request.is_strict => Ending::Inconclusive,
        _ => Ending::Success,
    };
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty())
        && let Err(error) = append_job_summary(path.as_ref(), &judgement, summary)
    {
        ending = Ending::Failed(error);
    }
    Ok(Reply { text, ending })
}

fn text_of(line: &Line) -> String {
    format!(
        "{:<12} {}: {}\n",
        line.status.name(),
        line.rule,
        printable(&line.evidence)
    )
}

fn append_job_summary(path: &Path, judgement: &Judgement, summary: Vec<Block>) -> Result<()> {
    let row = |line: &Line| {
        vec![
            line.status.name().into(),
            line.rule.clone(),
            line.evidence.clone(),
        ]
    };
    let title = format!("spgbench gate: {}", judgement.status.name());
    let table = Table::new(
        title,
        ["result", "rule", "evidence"],
        judgement.rules.iter().map(row),
    );
    let mut blocks = Vec::from_iter(table.into_block());
    blocks.extend(summary);
    let append = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        writeln!(file, "{}", markdown::render(&blocks))
    };
    append().or_fail("cannot write the job summary")
}
