//! `spgbench inspect`: describes and checks an SP-GiST file.

use std::path::PathBuf;

use super::reply::{Ending, Reply};
use crate::bench::stored;
use crate::engine::opclass::{self, OpClass};
use crate::engine::page::{PAGE_SIZE, digest};
use crate::engine::spgist::check::check;
use crate::error::{Result, unknown_name};
use crate::postgres::index_file;
use crate::record::folder::to_json;
use crate::record::hex_digest;
use crate::report::inspection::{Inspection, describe};
use crate::report::plain;

pub struct InspectRequest {
    pub file: PathBuf,
    pub opclass: Option<String>,
    pub prints_json: bool,
}

pub fn run(request: &InspectRequest) -> Result<Reply> {
    let mut class = None;
    if let Some(name) = &request.opclass {
        class = Some(class_named(name)?);
    }
    let file = index_file::read(&request.file)?;
    let found = check(&file.pages, class);
    let inspection = Inspection {
        pages: file.pages.len() as u64,
        bytes: (file.pages.len() * PAGE_SIZE) as u64,
        segments: file.segments,
        depth: found.shape.depth,
        shape: stored::shape(&found.shape),
        digest: hex_digest(digest(&file.pages)),
        opclass: class.map(|class| class.name),
        unchecked: found.unchecked,
        problems: [file.problems, found.problems].concat(),
    };
    let text = if request.prints_json {
        to_json(&inspection)?
    } else {
        plain::terminal(&describe(&request.file.to_string_lossy(), &inspection))
    };
    let ending = if inspection.problems.is_empty() {
        Ending::Success
    } else {
        Ending::ProblemFound
    };
    Ok(Reply {
        output: text.into(),
        ending,
    })
}

fn class_named(name: &str) -> Result<&'static OpClass> {
    let known = opclass::ALL.iter().map(|class| class.name);
    opclass::named(name).ok_or_else(|| unknown_name("operator class", name, known))
}
