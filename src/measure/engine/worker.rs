//! The fresh process: runs one job from standard input and answers on standard output.

use std::time::Instant;

use rand::seq::SliceRandom;
use serde::Serialize;

use super::build::{Build, Input, ROOT, Slice};
use super::files;
pub use super::job::COMMAND;
use super::job::{Built, Job, LegJob, ProfileReply, Request, Stretch};
use crate::engine::counter;
use crate::engine::layout::COPIES;
use crate::engine::page::digest;
use crate::engine::toggle::Toggles;
use crate::error::{Context, Result};
use crate::measure::unseeded_random;
use crate::os::clock::Stopwatch;
use crate::profile::sample::own::Sampler;
use crate::profile::sample::{ENOUGH_SAMPLES, HZ};
use crate::workload::Experiment;

/// Enough to split a page, so that no variant is the first to fault that code in.
const WARM_UP_ROWS: usize = 500;
/// If samples do not come, something blocks the signal; a thin profile is better than a hang.
const LONGEST_PROFILE_SECONDS: f64 = 30.0;

pub fn serve() -> Result<()> {
    fn answer(reply: Result<impl Serialize>) -> Result<()> {
        serde_json::to_writer(std::io::stdout().lock(), &reply).or_fail("cannot answer")
    }
    let request: Request = serde_json::from_reader(std::io::stdin().lock())
        .or_fail("this command is for spgbench's own use")?;
    match &request.job {
        Job::Leg(leg) => answer(run_leg(&request, leg)),
        Job::Profile { stretches, toggles } => answer(profile(&request, stretches, *toggles)),
        Job::Count { stretch, toggles } => answer(count(&request, stretch, *toggles)),
    }
}

fn load(request: &Request, stretch: &Stretch) -> Result<Input> {
    let rows = files::read_rows(
        &request.rows_file,
        request.task.value_type,
        stretch.rows.clone(),
    )?;
    Ok(Input::new(
        &request.task,
        rows,
        stretch
            .snapshot
            .as_deref()
            .map(files::read_pages)
            .transpose()?,
    ))
}

fn run_leg(request: &Request, leg: &LegJob) -> Result<Vec<Built>> {
    let (task, input) = (&request.task, load(request, &leg.stretch)?);
    let mut random = unseeded_random();
    let mut order: Vec<usize> = (0..leg.variants.len()).collect();
    order.shuffle(&mut random);
    let few = Input::new(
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
    let groups: Vec<&[usize]> = order
        .chunks(if leg.slices == 1 { 1 } else { order.len() })
        .collect();
    for group in groups {
        let mut builds: Vec<(usize, Build)> = group
            .iter()
            .map(|at| (*at, Build::new(task, &input, leg.variants[*at])))
            .collect();
        for nth in 0..leg.slices {
            builds.shuffle(&mut random);
            for (at, build) in &mut builds {
                // Scans share one heap, so each starts elsewhere and none warms the cache for another.
                let lead = if matches!(task.experiment, Experiment::CountScan) {
                    order[*at] * leg.slices / order.len()
                } else {
                    0
                };
                counter::take();
                let mut watch = if leg.slices == 1 {
                    Stopwatch::of_process()
                } else {
                    Stopwatch::of_thread()
                };
                build.run(
                    Slice {
                        nth: (nth + lead) % leg.slices,
                        count: leg.slices,
                    },
                    leg.layout,
                )?;
                results[*at].time += watch.lap();
                results[*at].counts.absorb(&counter::take());
            }
        }
        for (at, mut build) in builds {
            let built = &mut results[at];
            (built.phases, built.depth) = (std::mem::take(&mut build.phases), build.depth);
            let pages = build.into_pages();
            (built.pages, built.digest) = (pages.len(), digest(&pages));
            if let Some(Some(file)) = leg.index_files.get(at) {
                files::write_pages(file, &pages)?;
            }
        }
    }
    Ok(results)
}

/// Keeps `bulk` on the thread that is sampled or counted.
fn use_one_thread() -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()
        .or_fail("cannot set up threads")
}

fn count(request: &Request, stretch: &Stretch, toggles: Toggles) -> Result<()> {
    use_one_thread()?;
    Build::new(&request.task, &load(request, stretch)?, toggles).run(Slice::WHOLE, 0)
}

fn profile(request: &Request, stretches: &[Stretch], toggles: Toggles) -> Result<ProfileReply> {
    use_one_thread()?;
    let task = &request.task;
    // One stretch is kept for all repetitions; several are loaded in turn, to bound the memory.
    let only = (stretches.len() == 1)
        .then(|| load(request, &stretches[0]))
        .transpose()?;
    let sampler = Sampler::new()?;
    let (started, mut watch) = (Instant::now(), Stopwatch::of_thread());
    let (mut building, mut layouts) = (0.0, (0..COPIES).cycle());
    let mut wanted = 1.1 * ENOUGH_SAMPLES as f64 / HZ as f64;
    loop {
        while building < wanted && started.elapsed().as_secs_f64() < LONGEST_PROFILE_SECONDS {
            for (stretch, layout) in stretches.iter().zip(&mut layouts) {
                let loaded = only.is_none().then(|| load(request, stretch)).transpose()?;
                let mut build = Build::new(
                    task,
                    only.as_ref()
                        .or(loaded.as_ref())
                        .expect("one of them is loaded"),
                    toggles,
                );
                watch.lap();
                build.run(Slice::WHOLE, layout)?;
                building += watch.lap().cpu;
            }
        }
        let stacks = sampler.stacks_under(ROOT)?;
        if stacks.total() >= ENOUGH_SAMPLES as f64 || stacks.distinct() == 0 || building < wanted {
            let owned = |(names, weight): (Vec<&str>, f64)| {
                (names.into_iter().map(String::from).collect(), weight)
            };
            return Ok(ProfileReply {
                stacks: stacks.sorted().into_iter().map(owned).collect(),
                seconds: building,
            });
        }
        wanted = building * (1.05 * ENOUGH_SAMPLES as f64 / stacks.total());
    }
}
