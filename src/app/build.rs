//! `spgbench build`: measures a spec, and writes the run folder.

use std::path::PathBuf;
use std::time::Duration;

use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout};
use crate::bench;
use crate::error::{Error, Result};
use crate::measure::{Host, Outcome, Ui, analyse, measure};
use crate::os::stop::Stop;
use crate::record::folder::{Output, RUN_FILE};
use crate::record::{Opened, Run};
use crate::report::{self, plain, summary};
use crate::spec::Spec;

pub struct BuildRequest {
    pub spec: Spec,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &BuildRequest, ui: &dyn Ui) -> Result<Reply> {
    let BuildRequest {
        spec,
        timeout,
        destination,
    } = request;
    let occasion = occasion::now();
    let names = spec.variant_names();
    report::check_labels(&names)?;
    // Reading standard input blocks, so Ctrl-C must still end the process while it does.
    let mut piped = None;
    if spec.workload.reads_standard_input() {
        piped = Some(spec.workload.load(spec.overrides)?);
    }
    let host = Host {
        stop: Stop::install(*timeout)?,
        ui,
    };
    let files = report::run_file_names(names.iter().copied());
    let output = destination.claim(spec.workload.short_name(), &files)?;
    let workload = match piped {
        Some(workload) => workload,
        None => bench::load_workload(spec, &host)?,
    };
    let outcome = measure(&mut *bench::for_spec(spec, &workload, &host)?, spec, &host)?;

    let mut opened = with_profiles(analyse(spec, &outcome, occasion), &outcome);
    let saved = save(&mut opened, &outcome, output);
    let printout = Printout {
        json: to_json(&opened.run)?,
        text: plain::terminal(&summary::brief(&opened)),
        pointer: "Report",
    };
    Ok(destination.reply(printout, saved, trouble(spec, &outcome)))
}

pub(super) fn with_profiles(run: Run, outcome: &Outcome) -> Opened {
    let mut stacks = Vec::new();
    for (variant, measured) in run.variants.iter().zip(&outcome.variants) {
        if let Some(recording) = measured.samples() {
            stacks.push((variant.name.clone(), recording.stacks.clone()));
        }
    }
    Opened::new(run, stacks)
}

/// Why the run is not whole: it was stopped, or a variant failed.
pub(super) fn trouble(spec: &Spec, outcome: &Outcome) -> Option<Error> {
    let mut variants = spec.variants.iter().zip(&outcome.variants);
    let first_failure = variants.find_map(|(variant, measured)| {
        Some(
            measured
                .error
                .clone()?
                .at(format_args!("variant {}", variant.name())),
        )
    });
    outcome.stopped.clone().or(first_failure)
}

/// Returns the path of the page.
pub(super) fn save(opened: &mut Opened, outcome: &Outcome, mut output: Output) -> Result<PathBuf> {
    if outcome.stopped.is_some() {
        output = output.sparing_earlier(RUN_FILE)?;
    }
    report::write_run(opened, &output)?;
    for (variant, measured) in opened.run.variants.iter().zip(&outcome.variants) {
        if let Some(mut pages) = measured.facts.index_file.as_ref() {
            output.write_from(&format!("{}.idx", variant.name), &mut pages)?;
        }
    }
    opened.run.files = output.staged_names();
    output.write(RUN_FILE, to_json(&opened.run)?)?;
    let page = output.path().join("report.html");
    output.commit()?;
    Ok(page)
}
