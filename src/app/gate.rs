//! `spgbench gate`: judges a run by rules, and tells CI.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::reply::{Ending, Reply, to_json};
use crate::error::{Context, Result};
use crate::gate::{Bound, Judgement, Line, Rules, Status, judge};
use crate::record::Opened;
use crate::record::folder::read_run;
use crate::report::blocks::Table;
use crate::report::{markdown, summary};
use crate::text::printable;

pub struct GateRequest {
    pub run: PathBuf,
    pub older_run: Option<PathBuf>,
    pub max_slowdown: Option<f64>,
    pub speedups: Vec<Bound>,
    pub shares: Vec<Bound>,
    pub is_strict: bool,
    pub prints_json: bool,
}

pub fn run(request: &GateRequest) -> Result<Reply> {
    let opened = Opened::read(&request.run)?;
    let mut rules = Rules {
        older: None,
        max_slowdown: request.max_slowdown,
        speedups: request.speedups.clone(),
        shares: request.shares.clone(),
    };
    if let Some(folder) = &request.older_run {
        rules.older = Some(read_run(folder)?);
    }
    let judgement = Judgement::of(judge(&opened, &rules)?);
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
        && let Err(error) = append_job_summary(path.as_ref(), &judgement, &opened)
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

fn append_job_summary(path: &Path, judgement: &Judgement, opened: &Opened) -> Result<()> {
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
    blocks.extend(summary::brief(opened));
    let append = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        writeln!(file, "{}", markdown::render(&blocks))
    };
    append().or_fail("cannot write the job summary")
}
