//! `spgbench scale`: measures a spec at several sizes, and fits how its time grows.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::build::trouble;
use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout};
use crate::bench;
use crate::error::{Error, Result};
use crate::measure::growth::{Series, analyse_growth};
use crate::measure::{Host, Ui, analyse, measure};
use crate::os::stop::Stop;
use crate::record::folder::Output;
use crate::record::scaling::{SCALING_FILE, Scaling};
use crate::report::{markdown, plain, scaling};
use crate::spec::{ScaleSpec, Spec};

const PLOT_FILE: &str = "scale.svg";
const MARKDOWN_FILE: &str = "scale.md";
const BUDGET_SECONDS: f64 = 15.0;
const FEWEST_PASSES: u32 = 3;
const MOST_PASSES: u32 = 15;

pub struct ScaleRequest {
    pub spec: ScaleSpec,
    pub forecast_rows: Option<usize>,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &ScaleRequest, ui: &dyn Ui) -> Result<Reply> {
    let ScaleRequest {
        spec, destination, ..
    } = request;
    let largest = &spec.sizes[spec.sizes.len() - 1];
    let host = Host {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let files = [SCALING_FILE, PLOT_FILE, MARKDOWN_FILE].map(String::from);
    let output = destination.claim(largest.workload.short_name(), &files)?;
    refuse_if_too_large(largest, &host)?;

    let mut measuring = Measuring::default();
    if let Err(error) = measuring.all_passes(spec, &host) {
        if measuring.series.runs.is_empty() {
            return Err(error);
        }
        measuring.series.stopped = Some(error.clone());
        measuring.trouble = Some(error);
    }
    let found = analyse_growth(
        &measuring.series,
        request.forecast_rows.unwrap_or(100 * spec.most_rows) as u64,
    );
    let printout = Printout {
        json: to_json(&found)?,
        text: plain::terminal(&scaling::describe(&found)),
        pointer: "Plot",
    };
    Ok(destination.reply(printout, save(&found, output), measuring.trouble))
}

fn refuse_if_too_large(spec: &Spec, host: &Host) -> Result<()> {
    let workload = bench::load_workload(spec, host)?;
    bench::for_spec(spec, &workload, host)?;
    Ok(())
}

#[derive(Default)]
struct Measuring {
    series: Series,
    /// The first thing that went wrong.
    trouble: Option<Error>,
}

impl Measuring {
    /// The engine goes through the sizes several times, so that a slow minute does not pass for a
    /// large size. The smallest goes first, so that a stop keeps the most.
    fn all_passes(&mut self, spec: &ScaleSpec, host: &Host) -> Result<()> {
        let started = Instant::now();
        for size in &spec.sizes {
            self.one_run(size, host)?;
        }
        if !spec.sizes[0].servers().is_empty() {
            return Ok(());
        }
        let affordable = (BUDGET_SECONDS / started.elapsed().as_secs_f64()) as u32;
        for _ in 1..spec
            .passes
            .unwrap_or(affordable.clamp(FEWEST_PASSES, MOST_PASSES))
        {
            for size in &spec.sizes {
                self.one_run(size, host)?;
            }
        }
        Ok(())
    }

    fn one_run(&mut self, spec: &Spec, host: &Host) -> Result<()> {
        let workload = bench::load_workload(spec, host)?;
        let outcome = measure(&mut *bench::for_spec(spec, &workload, host)?, spec, host)?;
        self.series
            .add(analyse(spec, &outcome, occasion::now()), &outcome);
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
    output.write(PLOT_FILE, scaling::plot(found))?;
    output.write(MARKDOWN_FILE, markdown::render(&scaling::describe(found)))?;
    let plot = output.path().join(PLOT_FILE);
    output.commit()?;
    Ok(plot)
}
