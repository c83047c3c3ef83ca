//! `spgbench gate`: judges a run by rules, and tells CI.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::reply::{Ending, Reply};
use crate::error::{Context, Result, bad_input};
use crate::gate::{Judgement, Line, Rules, Status, judge, judge_sweep};
use crate::record::folder::to_json;
use crate::record::sweep::Sweep;
use crate::record::{Document, LoadedRun, Record, Run};
use crate::report::sections::{Section, Table};
use crate::report::{markdown, summary, sweep};
use crate::text::printable;

pub struct GateRequest {
    /// One run, one sweep, or the shards of a sweep.
    pub folders: Vec<PathBuf>,
    pub older_run: Option<PathBuf>,
    /// Without the older run.
    pub rules: Rules,
    /// Whether a rule that cannot be decided gives an exit code other than 0.
    pub is_strict: bool,
    pub prints_json: bool,
}

pub fn run(request: &GateRequest) -> Result<Reply> {
    let mut rules = request.rules.clone();
    let first = &request.folders[0];
    if first.is_file() {
        return Err(bad_input!(
            "{} is a file; give the folder of the run",
            first.display()
        ));
    }
    let (lines, summary) = match Document::read(first)? {
        Some(Document::Run(run)) if request.folders.len() == 1 => {
            let opened = LoadedRun::with_profiles(run, first);
            if let Some(folder) = &request.older_run {
                rules.older = Some(Run::read(folder)?);
            }
            (judge(&opened, &rules)?, summary::brief(&opened))
        }
        Some(Document::Sweep(_)) if request.older_run.is_some() => {
            return Err(bad_input!(
                "--baseline compares two runs; give it the folder of one cell of each sweep"
            ));
        }
        Some(Document::Run(_) | Document::Sweep(_)) => {
            let record = Sweep::read_shards(&request.folders)?;
            (judge_sweep(&record, &rules)?, sweep::describe(&record))
        }
        Some(_) => {
            return Err(bad_input!(
                "{} holds another kind of result; gate judges the folders of build and sweep",
                first.display()
            ));
        }
        None => {
            return Err(bad_input!(
                "{} is not a run folder: it has no run.json or sweep.json",
                first.display()
            ));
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
    Ok(Reply {
        output: text.into(),
        ending,
    })
}

fn text_of(line: &Line) -> String {
    format!(
        "{:<12} {}: {}\n",
        line.status.name(),
        line.rule,
        printable(&line.evidence)
    )
}

fn append_job_summary(path: &Path, judgement: &Judgement, summary: Vec<Section>) -> Result<()> {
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
    let mut sections = Vec::from_iter(table.into_section());
    sections.extend(summary);
    let append = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        writeln!(file, "{}", markdown::render(&sections))
    };
    append().or_fail("cannot write the job summary")
}
