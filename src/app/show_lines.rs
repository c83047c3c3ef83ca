//! `spgbench show --lines`: one function of a run, by line of source.

use super::reply::Reply;
use super::show::ShowRequest;
use super::shown::NamedRun;
use crate::error::{Result, bad_input};
use crate::record::LoadedRun;
use crate::report::{answer, lines};

pub fn run(request: &ShowRequest, symbol: &str) -> Result<Reply> {
    let source = &request.source;
    let named = NamedRun::of(source).ok_or_else(|| {
        bad_input!("--lines needs a run's folder or RUN_DIR:VARIANT, and {source} is neither")
    })?;
    let opened = LoadedRun::read(&named.folder)?;
    let subject = answer::subject(&opened.run).unwrap_or(opened.run.baseline());
    let lines = lines::lines_of(&opened, named.variant.unwrap_or(&subject.name), symbol)?;
    if request.prints_json {
        return Reply::json(&lines);
    }
    let sections = lines::describe(&lines, request.top);
    let text = request.format.text_of(&sections);
    text.map(Reply::success).ok_or_else(|| {
        bad_input!(
            "--lines can be shown as terminal, markdown, mail or --json; in report.html, \
             click on the function"
        )
    })
}
