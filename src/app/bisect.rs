//! `spgbench bisect`: finds the commits that made a build slower, and goes on after a stop.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout, shown_path};
use crate::bench;
use crate::error::{Error, Result, bad_input};
use crate::measure::bisect::{CommitName, LookRequest, Prober, SearchLimits, search, timed_look};
use crate::measure::{Host, Ui, analyse, measure};
use crate::os::stop::Stop;
use crate::postgres::compile::Revision;
use crate::record::TOOL;
use crate::record::bisection::{BISECTION_FILE, BisectProgress, Bisection, Look, PROGRESS_FILE};
use crate::record::folder::{Output, read_json};
use crate::report::{bisection, markdown, plain};
use crate::spec::BisectSpec;
use crate::workload::Workload;

const MARKDOWN_FILE: &str = "bisect.md";
const DEFAULT_MOST_LAYOUTS: u32 = 128;

pub struct BisectRequest {
    pub spec: BisectSpec,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &BisectRequest, ui: &dyn Ui) -> Result<Reply> {
    let BisectRequest {
        spec,
        timeout,
        destination,
    } = request;
    bench::require_disk_space(&spec.ends())?;
    let workload = spec.run.workload.load(spec.run.overrides)?;
    let host = Host {
        stop: Stop::install(*timeout)?,
        ui,
    };
    let (output, progress) = claim_or_resume(spec.digest(&workload)?, destination, ui)?;
    let mut prober = RunningProber {
        spec,
        workload: &workload,
        host,
        output,
        progress,
        replayed: 0,
    };

    let name = |revision: &Revision| CommitName {
        hash: revision.commit.clone(),
        subject: revision.subject.clone(),
    };
    let commits: Vec<CommitName> = spec.revisions.iter().map(name).collect();
    let most_layouts = spec
        .run
        .layouts
        .or(spec.run.rounds)
        .unwrap_or(DEFAULT_MOST_LAYOUTS) as usize;
    let limits = SearchLimits {
        threshold_percent: spec.threshold_percent,
        most_layouts,
    };
    let (found, trouble) = search(&mut prober, &commits, limits);
    if let Some(error) = &trouble
        && !prober.has_timed()
    {
        return Err(error.clone());
    }

    let found = Bisection {
        tool: TOOL.into(),
        command: occasion::now().command,
        workload: spec.run.workload.short_name().into(),
        ..found
    };
    let printout = Printout {
        json: to_json(&found)?,
        text: plain::terminal(&bisection::describe(&found)),
        pointer: "Report",
    };
    let trouble = trouble.map(|error| error.then("the same command goes on from here"));
    Ok(destination.reply(printout, save(&found, prober.output), trouble))
}

/// The folder of an unfinished search for the same thing, or else the one that the user asked for.
fn claim_or_resume(
    key: String,
    destination: &Destination,
    ui: &dyn Ui,
) -> Result<(Output, BisectProgress)> {
    for folder in destination.places_to_resume() {
        let Ok(progress) = read_json::<BisectProgress>(&folder.join(PROGRESS_FILE)) else {
            continue;
        };
        if progress.key != key && destination.folder.is_some() && !destination.overwrite {
            return Err(bad_input!(
                "{} holds an unfinished search with other options, commits, binaries or rows; \
                 pass --overwrite to start anew, or choose another --out",
                folder.display()
            ));
        }
        if progress.key == key {
            ui.say(&format!(
                "going on with the search in {}",
                shown_path(&folder)
            ));
            return Ok((Output::claim(&folder, &[], true)?, progress));
        }
    }
    let files = [BISECTION_FILE, MARKDOWN_FILE, PROGRESS_FILE].map(String::from);
    Ok((
        destination.claim("bisect", &files)?,
        BisectProgress {
            key,
            looks: Vec::new(),
        },
    ))
}

/// Takes looks from the saved progress while it lasts, and then from real runs.
struct RunningProber<'a> {
    spec: &'a BisectSpec,
    workload: &'a Workload,
    host: Host<'a>,
    output: Output,
    progress: BisectProgress,
    replayed: usize,
}

impl Prober for RunningProber<'_> {
    fn look(&mut self, request: &LookRequest) -> Result<Look> {
        if self.replayed == self.progress.looks.len() {
            let look = self.run_pair(request)?;
            let is_timed = matches!(look, Look::Timed(_));
            self.progress.looks.push(look);
            // A failure may pass, so it is saved only once the search has got beyond it.
            if is_timed {
                self.output
                    .write_at_once(PROGRESS_FILE, to_json(&self.progress)?)?;
            }
        }
        self.replayed += 1;
        Ok(self.progress.looks[self.replayed - 1].clone())
    }
}

impl RunningProber<'_> {
    fn has_timed(&self) -> bool {
        let mut looks = self.progress.looks.iter();
        looks.any(|look| matches!(look, Look::Timed(_)))
    }

    /// Bad input is the user's, unless the same input has worked with other commits.
    fn is_fault_of_commit(&self, error: &Error) -> bool {
        !matches!(error, Error::Input(_)) || self.has_timed()
    }

    fn run_pair(&self, request: &LookRequest) -> Result<Look> {
        let LookRequest {
            commits,
            layouts,
            schedule,
        } = *request;
        let spec = self.spec.pair(commits, layouts, schedule);
        let names = spec.variant_names();
        self.host.ui.say(&format!(
            "timing {} against {} in {layouts} layouts",
            names[1], names[0]
        ));
        let mut bench = bench::for_spec(&spec, self.workload, &self.host)?;
        let outcome = measure(&mut *bench, &spec, &self.host)?;
        for (position, variant) in commits.into_iter().zip(&outcome.variants) {
            if let Some(error) = &variant.error
                && self.is_fault_of_commit(error)
            {
                let why = error.to_string();
                return Ok(Look::Unusable { position, why });
            }
        }
        if let Some(error) = outcome.stopped {
            return Err(error);
        }
        let run = analyse(&spec, &outcome, occasion::now());
        Ok(Look::Timed(timed_look(&run, &outcome)))
    }
}

/// Returns the path of the report. A stopped search leaves an earlier whole one as it is.
fn save(found: &Bisection, output: Output) -> Result<PathBuf> {
    let folder = output.path().to_path_buf();
    if found.stopped.is_some() && holds_whole_search(&folder) {
        return Ok(folder.join(PROGRESS_FILE));
    }
    output.write(BISECTION_FILE, to_json(found)?)?;
    output.write(MARKDOWN_FILE, markdown::render(&bisection::describe(found)))?;
    output.commit()?;
    if found.stopped.is_none() {
        // If it stays, the same command only prints this result again.
        let _ = std::fs::remove_file(folder.join(PROGRESS_FILE));
    }
    Ok(folder.join(MARKDOWN_FILE))
}

fn holds_whole_search(folder: &Path) -> bool {
    read_json::<Bisection>(&folder.join(BISECTION_FILE))
        .is_ok_and(|earlier| earlier.stopped.is_none())
}
