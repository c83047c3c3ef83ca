//! `spgbench show --lines`: one function of a run, by line of source.

use std::path::Path;

use super::reply::Reply;
use super::show::{ShowFormat, ShowRequest};
use crate::error::{Result, bad_input};
use crate::record::Opened;
use crate::record::folder::RUN_FILE;
use crate::report::{answer, lines, markdown, plain};

pub fn run(request: &ShowRequest, symbol: &str) -> Result<Reply> {
    let (opened, variant) = open(&request.source)?;
    let lines = lines::lines_of(&opened, &variant, symbol)?;
    if request.prints_json {
        return Reply::json(&lines);
    }
    let blocks = lines::describe(&lines, request.top);
    Ok(Reply::success(match request.format {
        ShowFormat::Terminal => plain::terminal(&blocks),
        ShowFormat::Markdown => markdown::render(&blocks),
        ShowFormat::Mail => plain::mail(&blocks),
        _ => {
            return Err(bad_input!(
                "--lines can be shown as terminal, markdown, mail or --json; in report.html, \
                 click on the function"
            ));
        }
    }))
}

/// The run, and the variant that is named or else the one that its answer is about.
fn open(source: &str) -> Result<(Opened, String)> {
    let mut folder = Path::new(source).to_path_buf();
    if folder.ends_with(RUN_FILE) {
        folder.set_file_name(".");
    }
    if folder.is_dir() {
        let opened = Opened::read(&folder)?;
        let run = &opened.run;
        let variant = answer::subject(run).unwrap_or(run.baseline()).name.clone();
        return Ok((opened, variant));
    }
    match source.rsplit_once(':') {
        Some((folder, variant)) if Path::new(folder).is_dir() => {
            Ok((Opened::read(folder.as_ref())?, variant.into()))
        }
        _ => Err(bad_input!(
            "--lines needs a run's folder or RUN_DIR:VARIANT, and {source} is neither"
        )),
    }
}
