//! `spgbench hunt`: searches for the table on which a change loses most.

use std::path::PathBuf;
use std::time::Duration;

use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout};
use super::scout::ServerScout;
use crate::bench;
use crate::error::Result;
use crate::measure::hunt::{Hunted, MOST_LOSSES, hunt, loss_file, summarise};
use crate::measure::{Host, Ui};
use crate::os::stop::Stop;
use crate::record::TOOL;
use crate::record::folder::{Output, read_json};
use crate::record::hunt::{HUNT_FILE, Hunt};
use crate::report::{self, markdown, plain};
use crate::spec::HuntSpec;

const MARKDOWN_FILE: &str = "hunt.md";

pub struct HuntRequest {
    pub spec: HuntSpec,
    pub budget: Duration,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &HuntRequest, ui: &dyn Ui) -> Result<Reply> {
    let HuntRequest {
        spec, destination, ..
    } = request;
    let host = Host {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let mut files = Vec::from([HUNT_FILE, MARKDOWN_FILE].map(String::from));
    files.extend((0..MOST_LOSSES).map(loss_file));
    let output = destination.claim("hunt", &files)?;
    bench::get_ready(&spec.run, &[], &host)?;

    let mut scout = ServerScout::new(spec, host, request.budget);
    let hunted = hunt(&mut scout, spec.plain.shape.clone(), spec.has_fixed_rows)?;
    let mut record = Hunt {
        tool: TOOL.into(),
        command: occasion::now().command,
        variants: spec
            .run
            .variant_names()
            .into_iter()
            .map(String::from)
            .collect(),
        notes: scout.notes,
        ..summarise(&hunted)
    };
    record.warnings.extend(scout.warnings);
    let printout = Printout {
        json: to_json(&record)?,
        text: plain::terminal(&report::hunt::describe(&record)),
        pointer: "Report",
    };
    let saved = save(&record, spec, &hunted, output);
    Ok(destination.reply(printout, saved, hunted.stopped))
}

/// Returns the path of the report.
fn save(record: &Hunt, spec: &HuntSpec, hunted: &Hunted, mut output: Output) -> Result<PathBuf> {
    if record.stopped.is_some() {
        output = output.sparing_earlier(HUNT_FILE)?;
    }
    for (loss, confirmed) in record.losses.iter().zip(&hunted.losses) {
        let sql = spec.workload(&confirmed.found.shape).sql();
        let heading = format!(
            "-- {} loses in {} on the shape {}.\n\
             -- Give this file to `spgbench build`, with the variants of the hunt.\n",
            loss.variant,
            loss.metric.name(),
            loss.shape
        );
        output.write(&loss.workload, heading + &sql)?;
    }
    output.write(HUNT_FILE, to_json(record)?)?;
    output.write(
        MARKDOWN_FILE,
        markdown::render(&report::hunt::describe(record)),
    )?;
    let folder = output.path().to_path_buf();
    let earlier: Option<Hunt> = read_json(&folder.join(HUNT_FILE)).ok();
    output.commit()?;
    for outdated in record.losses.len()..earlier.map_or(0, |earlier| earlier.losses.len()) {
        let _ = std::fs::remove_file(folder.join(loss_file(outdated)));
    }
    Ok(folder.join(MARKDOWN_FILE))
}
