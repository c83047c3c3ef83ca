//! The fresh process: runs one job from standard input and answers on standard output.

use rand::seq::SliceRandom;
use serde::Serialize;

use super::build::{Build, BuildInput, Slice};
use super::files;
pub use super::job::COMMAND;
use super::job::{Built, Job, JobMessage, LegJob, RowRange};
use super::profiling::profile;
use crate::bench::random::unseeded_random;
use crate::engine::counter;
use crate::engine::page::digest;
use crate::engine::toggle::Toggles;
use crate::error::{Context, Result};
use crate::os::clock::Stopwatch;
use crate::workload::Experiment;

/// Enough to split a page, so that no variant is the first to fault that code in.
const WARM_UP_ROWS: usize = 500;

pub fn serve() -> Result<()> {
    fn answer(reply: Result<impl Serialize>) -> Result<()> {
        serde_json::to_writer(std::io::stdout().lock(), &reply).or_fail("cannot answer")
    }
    let message: JobMessage = serde_json::from_reader(std::io::stdin().lock())
        .or_fail("this command is for spgbench's own use")?;
    match &message.job {
        Job::Leg(leg) => answer(run_leg(&message, leg)),
        Job::Profile(job) => answer(profile(&message, job)),
        Job::Count { pieces, toggles } => answer(count(&message, pieces, *toggles)),
    }
}

pub(super) fn load(message: &JobMessage, range: &RowRange) -> Result<BuildInput> {
    let rows = files::read_rows(
        &message.rows_file,
        message.task.value_type,
        range.rows.clone(),
    )?;
    let mut snapshot = None;
    if let Some(file) = &range.snapshot {
        snapshot = Some(files::read_pages(file)?);
    }
    Ok(BuildInput::new(&message.task, rows, snapshot))
}

fn run_leg(message: &JobMessage, leg: &LegJob) -> Result<Vec<Built>> {
    let task = &message.task;
    let input = load(message, &leg.range)?;
    let mut order: Vec<usize> = (0..leg.variants.len()).collect();
    order.shuffle(&mut unseeded_random());
    let few = BuildInput::new(
        task,
        input.rows.select(input.rows.all().take(WARM_UP_ROWS)),
        None,
    );
    for variant in &order {
        // These rows alone may fail where the whole table does not.
        let _ = Build::new(task, &few, leg.variants[*variant]).run(Slice::WHOLE, leg.layout);
    }

    let mut results: Vec<Built> = order.iter().map(|_| Built::default()).collect();
    // Whole builds run one after another, and each frees its memory before the next starts.
    let builds_at_once = if leg.slices == 1 { 1 } else { order.len() };
    for group in order.chunks(builds_at_once) {
        let start = |(place, variant): (usize, &usize)| Runner {
            variant: *variant,
            build: Build::new(task, &input, leg.variants[*variant]),
            // Scans share one heap, so each starts elsewhere and none warms the cache for another.
            first_slice: match task.experiment {
                Experiment::CountScan => place * leg.slices / group.len(),
                _ => 0,
            },
            turns: 0,
            built: Built::default(),
        };
        let mut runners: Vec<Runner> = group.iter().enumerate().map(start).collect();
        let mut random = unseeded_random();
        while runners.iter().any(|runner| runner.has_work(leg)) {
            runners.shuffle(&mut random);
            for runner in runners.iter_mut().filter(|runner| runner.has_work(leg)) {
                runner.take_turn(leg)?;
            }
        }
        for runner in runners {
            let variant = runner.variant;
            results[variant] = runner.finish(leg)?;
        }
    }
    Ok(results)
}

/// One variant in the course of a leg.
struct Runner<'a> {
    variant: usize,
    build: Build<'a>,
    first_slice: usize,
    /// Taken so far.
    turns: usize,
    built: Built,
}

impl Runner<'_> {
    fn has_work(&self, leg: &LegJob) -> bool {
        self.turns < leg.slices || self.build.is_paused()
    }

    fn take_turn(&mut self, leg: &LegJob) -> Result<()> {
        let slice = Slice {
            nth: (self.first_slice + self.turns) % leg.slices,
            count: leg.slices,
        };
        self.turns += 1;
        counter::take();
        let mut watch = if leg.slices == 1 {
            Stopwatch::of_process()
        } else {
            Stopwatch::of_thread()
        };
        self.build.run(slice, leg.layout)?;
        self.built.time += watch.lap();
        self.built.counts.absorb(&counter::take());
        Ok(())
    }

    fn finish(mut self, leg: &LegJob) -> Result<Built> {
        let phases = std::mem::take(&mut self.build.phases);
        let depth = self.build.depth;
        let pages = self.build.into_pages();
        if let Some(Some(file)) = leg.index_files.get(self.variant) {
            files::write_pages(file, &pages)?;
        }
        Ok(Built {
            phases,
            depth,
            pages: pages.len(),
            digest: digest(&pages),
            ..self.built
        })
    }
}

/// Keeps `bulk` on the thread that is sampled or counted.
pub(super) fn use_one_thread() -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()
        .or_fail("cannot set up threads")
}

fn count(message: &JobMessage, pieces: &[RowRange], toggles: Toggles) -> Result<()> {
    use_one_thread()?;
    for piece in pieces {
        Build::new(&message.task, &load(message, piece)?, toggles).run(Slice::WHOLE, 0)?;
    }
    Ok(())
}
