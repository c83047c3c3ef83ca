//! `spgbench build`: measures a spec, and writes the run folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout};
use crate::bench;
use crate::error::{Error, Result};
use crate::measure::{Host, Occasion, Outcome, Ui, analyse, measure};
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
    analyse_and_save(spec, &outcome, occasion, output).reply(destination)
}

pub(super) struct SavedRun {
    pub opened: Opened,
    /// The file to open first.
    pub saved: Result<PathBuf>,
    /// Why the run or its folder is not whole.
    pub trouble: Option<Error>,
}

impl SavedRun {
    pub fn reply(self, destination: &Destination) -> Result<Reply> {
        let printout = Printout {
            json: to_json(&self.opened.run)?,
            text: plain::terminal(&summary::brief(&self.opened)),
            pointer: "Report",
        };
        Ok(destination.reply(printout, self.saved, self.trouble))
    }
}

pub(super) fn analyse_and_save(
    spec: &Spec,
    outcome: &Outcome,
    occasion: Occasion,
    output: Output,
) -> SavedRun {
    let mut opened = with_profiles(analyse(spec, outcome, occasion), outcome);
    let mut trouble = trouble(spec, outcome);
    let saved = save(&mut opened, spec, outcome, output).map(|saved| {
        trouble = trouble.take().or(saved.lacks);
        saved.first_to_open
    });
    SavedRun {
        opened,
        saved,
        trouble,
    }
}

pub(super) fn with_profiles(run: Run, outcome: &Outcome) -> Opened {
    let mut stacks = Vec::new();
    let mut sources = BTreeMap::new();
    let mut timelines = BTreeMap::new();
    for (variant, measured) in run.variants.iter().zip(&outcome.variants) {
        if let Some(recording) = measured.samples() {
            stacks.push((variant.name.clone(), recording.stacks.clone()));
            sources.insert(variant.name.clone(), Ok(recording.sources.clone()));
        }
        if let Some(timeline) = &measured.facts.timeline {
            timelines.insert(variant.name.clone(), Ok(timeline.clone()));
        }
    }
    Opened {
        sources,
        timelines,
        ..Opened::new(run, stacks)
    }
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

struct Saved {
    first_to_open: PathBuf,
    /// Why only the record and the samples could be written.
    lacks: Option<Error>,
}

fn save(opened: &mut Opened, spec: &Spec, outcome: &Outcome, mut output: Output) -> Result<Saved> {
    let compares_nothing = spec.variants.len() > 1 && opened.run.comparisons.is_empty();
    if outcome.stopped.is_some() || compares_nothing {
        output = output.sparing_earlier(RUN_FILE)?;
    }
    let Err(error) = write_derived_files(opened, spec, outcome, &output) else {
        return Ok(Saved {
            first_to_open: commit_with_record(opened, output)?.join("report.html"),
            lacks: None,
        });
    };
    // This frees the room for what cannot be made again.
    let folder = output
        .unstage_all()
        .and_then(|()| output.sparing_earlier(RUN_FILE))
        .and_then(|output| commit_with_record(opened, output));
    match folder {
        Ok(folder) => Ok(Saved {
            first_to_open: folder.join(RUN_FILE),
            lacks: Some(error),
        }),
        Err(_) => Err(error),
    }
}

/// Returns the folder.
fn commit_with_record(opened: &mut Opened, output: Output) -> Result<PathBuf> {
    report::write_samples(opened, &output)?;
    opened.run.files = output.staged_names();
    output.write(RUN_FILE, to_json(&opened.run)?)?;
    let folder = output.path().to_path_buf();
    output.commit()?;
    Ok(folder)
}

fn write_derived_files(
    opened: &Opened,
    spec: &Spec,
    outcome: &Outcome,
    output: &Output,
) -> Result<()> {
    report::write_reports(opened, output)?;
    for (variant, measured) in spec.variants.iter().zip(&outcome.variants) {
        let name = variant.name();
        if let Some(mut pages) = measured.facts.index_file.as_ref() {
            output.write_from(&format!("{name}.idx"), &mut pages)?;
        }
        if let Some(changes) = variant.working_tree_changes() {
            output.write(&format!("{name}.uncommitted.patch"), changes)?;
        }
    }
    Ok(())
}
