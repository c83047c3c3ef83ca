//! `spgbench scale`: measures a spec at several sizes, and fits how its time grows.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::build::trouble;
use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout};
use crate::bench;
use crate::error::{Error, Result, bad_input};
use crate::measure::growth::{Series, analyse_growth};
use crate::measure::{Host, Ui, analyse, measure};
use crate::os::stop::Stop;
use crate::record::folder::Output;
use crate::record::scaling::{SCALING_FILE, Scaling};
use crate::record::{Metric, Role, Schedule};
use crate::report::{markdown, plain, scaling, scaling_plot};
use crate::spec::Spec;

const PLOT_FILE: &str = "scale.svg";
const MARKDOWN_FILE: &str = "scale.md";
const SERVER_ROUNDS: u32 = 3;
const BUDGET_SECONDS: f64 = 15.0;
const FEWEST_PASSES: u32 = 3;
const MOST_PASSES: u32 = 15;

pub struct ScaleRequest {
    /// Its rows are ignored.
    pub spec: Spec,
    pub sizes: Vec<usize>,
    pub forecast_rows: Option<usize>,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &ScaleRequest, ui: &dyn Ui) -> Result<Reply> {
    let ScaleRequest {
        spec, destination, ..
    } = request;
    let mut sizes = request.sizes.clone();
    sizes.sort_unstable();
    sizes.dedup();
    let [_, .., largest] = sizes[..] else {
        return Err(bad_input!(
            "--rows needs two or more different counts, such as 10000,20000,40000"
        ));
    };
    if spec.workload.reads_standard_input() {
        return Err(bad_input!(
            "scale reads its rows once for each size, so --data needs a file"
        ));
    }
    let host = Host {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let files = [SCALING_FILE, PLOT_FILE, MARKDOWN_FILE].map(String::from);
    let output = destination.claim(spec.workload.short_name(), &files)?;
    refuse_if_too_large(&at_size(spec, largest), &host)?;

    let mut measuring = Measuring {
        series: Series {
            runs: Vec::new(),
            metric: Metric::Wall,
            stopped: None,
        },
        trouble: None,
    };
    if let Err(error) = measuring.all_passes(spec, &sizes, &host) {
        if measuring.series.runs.is_empty() {
            return Err(error);
        }
        measuring.series.stopped = Some(error.clone());
        measuring.trouble = Some(error);
    }
    let found = analyse_growth(
        &measuring.series,
        request.forecast_rows.unwrap_or(100 * largest) as u64,
    );
    let printout = Printout {
        json: to_json(&found)?,
        text: plain::terminal(&scaling::describe(&found)),
        pointer: "Plot",
    };
    Ok(destination.reply(printout, save(&found, output), measuring.trouble))
}

/// One run of the series.
fn at_size(spec: &Spec, rows: usize) -> Spec {
    let mut spec = spec.clone();
    spec.overrides.rows = Some(rows);
    if spec.servers().is_empty() {
        spec.variants.retain(|variant| {
            variant
                .engine()
                .is_none_or(|engine| engine.role != Role::Control)
        });
        spec.rounds = Some(1);
    } else {
        // Starting a cluster is slow, so servers do all of a size's rounds at once.
        spec.rounds = Some(spec.rounds.unwrap_or(SERVER_ROUNDS));
        // Left to itself, each size could choose another schedule, and with it another clock.
        spec.schedule = Some(spec.schedule.unwrap_or(Schedule::InTurn));
    }
    spec
}

fn refuse_if_too_large(spec: &Spec, host: &Host) -> Result<()> {
    let workload = bench::load_workload(spec, host)?;
    bench::for_spec(spec, &workload, host)?;
    Ok(())
}

struct Measuring {
    series: Series,
    /// The first thing that went wrong.
    trouble: Option<Error>,
}

impl Measuring {
    /// The engine goes through the sizes several times, so that a slow minute does not pass for a
    /// large size. The smallest goes first, so that a stop keeps the most.
    fn all_passes(&mut self, spec: &Spec, sizes: &[usize], host: &Host) -> Result<()> {
        let started = Instant::now();
        for rows in sizes {
            self.one_run(&at_size(spec, *rows), host)?;
        }
        if !spec.servers().is_empty() {
            return Ok(());
        }
        let affordable = (BUDGET_SECONDS / started.elapsed().as_secs_f64()) as u32;
        for _ in 1..spec
            .rounds
            .unwrap_or(affordable.clamp(FEWEST_PASSES, MOST_PASSES))
        {
            for rows in sizes {
                self.one_run(&at_size(spec, *rows), host)?;
            }
        }
        Ok(())
    }

    fn one_run(&mut self, spec: &Spec, host: &Host) -> Result<()> {
        let workload = bench::load_workload(spec, host)?;
        let outcome = measure(&mut *bench::for_spec(spec, &workload, host)?, spec, host)?;
        if let Some(plan) = outcome.plan.as_ref().filter(|_| !outcome.rounds.is_empty()) {
            self.series.metric = plan.metric;
            self.series
                .runs
                .push(analyse(spec, &outcome, occasion::now()));
        }
        self.trouble = self.trouble.take().or(trouble(spec, &outcome));
        outcome.stopped.map_or(Ok(()), Err)
    }
}

/// Returns the path of the plot.
fn save(found: &Scaling, mut output: Output) -> Result<PathBuf> {
    if found.stopped.is_some() {
        output = output.sparing_earlier(SCALING_FILE)?;
    }
    output.write(SCALING_FILE, to_json(found)?)?;
    output.write(PLOT_FILE, scaling_plot::render(found))?;
    output.write(MARKDOWN_FILE, markdown::render(&scaling::describe(found)))?;
    let plot = output.path().join(PLOT_FILE);
    output.commit()?;
    Ok(plot)
}
