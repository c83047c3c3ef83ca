//! `spgbench gate`: judges a run by rules, and tells CI.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::reply::{Ending, Reply};
use crate::error::{Context, Result, bad_input};
use crate::gate::{Rules, judge, judge_sweep};
use crate::record::folder::to_json;
use crate::record::judgement::{Judgement, Line, Status};
use crate::record::sweep::Sweep;
use crate::record::{Document, LoadedRun, Record, Run};
use crate::report::brief::PatchNumbers;
use crate::report::sections::Table;
use crate::report::{brief, markdown, sweep};
use crate::text::printable;
use crate::units::plural;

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
            let numbers = PatchNumbers::of(&opened.run);
            for speedup in &mut rules.speedups {
                speedup.name = numbers.name_of(&speedup.name).into();
            }
            if let Some(folder) = &request.older_run {
                rules.older = Some(Run::read(folder)?);
            }
            (judge(&opened, &rules)?, brief::markdown(&opened))
        }
        Some(Document::Sweep(_)) if request.older_run.is_some() => {
            return Err(bad_input!(
                "--baseline compares two runs; give it the folder of one cell of each sweep"
            ));
        }
        Some(Document::Run(_) | Document::Sweep(_)) => {
            let record = Sweep::read_shards(&request.folders)?;
            (
                judge_sweep(&record, &rules)?,
                markdown::render(&sweep::describe(&record)),
            )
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
        text_of(&judgement)
    };
    let mut ending = Ending::of_gate(judgement.status, request.is_strict);
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty())
        && let Err(error) = append_job_summary(path.as_ref(), &judgement, &summary)
    {
        ending = Ending::Failed(error);
    }
    Ok(Reply {
        output: text.into(),
        ending,
    })
}

/// The answer, and then a line for each check.
fn text_of(judgement: &Judgement) -> String {
    let Judgement { status, rules } = judgement;
    let all = plural(rules.len(), "check");
    let count = rules.iter().filter(|line| line.status == *status).count();
    let mut text = match status {
        Status::Pass => format!("The gate passed {all}.\n\n"),
        Status::Fail => format!("The gate failed {count} of {all}.\n\n"),
        Status::Inconclusive => format!("The gate could not decide {count} of {all}.\n\n"),
    };
    let widths = rules.iter().map(|line| line.status.name().len());
    let width = widths.max().unwrap_or(0);
    for line in rules {
        let (status, evidence) = (line.status.name(), printable(&line.evidence));
        text += &format!("{status:width$} {}: {evidence}\n", line.rule);
    }
    text
}

fn append_job_summary(path: &Path, judgement: &Judgement, summary: &str) -> Result<()> {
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
    let sections = Vec::from_iter(table.into_section());
    let append = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        writeln!(file, "{}\n{summary}", markdown::render(&sections))
    };
    append().or_fail("cannot write the job summary")
}
