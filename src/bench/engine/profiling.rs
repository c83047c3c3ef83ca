//! The job that samples one variant in all its layouts, and then counts its calls.

use std::hint::black_box;
use std::time::Instant;

use super::build::{Build, BuildInput, ROOT, Slice};
use super::job::{CountedCall, JobMessage, ProfileJob, ProfileReply, RowRange};
use super::worker::{load, use_one_thread};
use crate::engine::calls::counted;
use crate::engine::layout::{ALL_COPIES, COPIES, COUNTING_COPY, copies};
use crate::error::Result;
use crate::os::clock::Stopwatch;
use crate::profile::sample::ENGINE_HZ;
use crate::profile::sample::own::{OwnSampler, SampledStack};

/// If samples do not come, something blocks the signal; a thin profile is better than a hang.
const PATIENCE_SECONDS: f64 = 30.0;

/// A sample has this on its stack, and so tells its layout.
#[inline(never)]
fn run_in_layout<const L: usize>(build: &mut Build, slice: Slice) -> Result<()> {
    black_box(build.run(slice, black_box(L)))
}

const RUNS: [fn(&mut Build, Slice) -> Result<()>; ALL_COPIES] = copies!(run_in_layout);

/// One range is kept for all passes; several are loaded in turn, to bound the memory.
struct Ranges<'a> {
    message: &'a JobMessage,
    job: &'a ProfileJob,
    input: BuildInput,
}

impl Ranges<'_> {
    fn start(&mut self, range: &RowRange) -> Result<Build<'_>> {
        if self.job.ranges.len() > 1 {
            self.input = load(self.message, range)?;
        }
        Ok(Build::new(
            &self.message.task,
            &self.input,
            self.job.toggles,
        ))
    }

    /// Builds each range once, and returns the CPU seconds.
    fn pass(&mut self, layouts: &mut impl Iterator<Item = usize>) -> Result<f64> {
        let (job, mut seconds) = (self.job, 0.0);
        for range in &job.ranges {
            let mut build = self.start(range)?;
            let mut watch = Stopwatch::of_thread();
            for (nth, layout) in (0..job.slices).zip(&mut *layouts) {
                let count = job.slices;
                RUNS[layout](&mut build, Slice { nth, count })?;
            }
            seconds += watch.lap().cpu;
        }
        Ok(seconds)
    }

    fn count_calls(&mut self, sampler: &OwnSampler) -> Result<Vec<CountedCall>> {
        let mut all = Vec::new();
        for range in &self.job.ranges {
            let part = Slice {
                nth: 0,
                count: self.job.counted_parts,
            };
            let mut build = self.start(range)?;
            let (built, calls) = counted(|| build.run(part, COUNTING_COPY));
            built?;
            all.extend(calls.into_iter().map(|(call, calls)| CountedCall {
                // A return address can be past its function's end; the call before it is not.
                caller: sampler.frame_at(call.returns_to as u64 - 1),
                callee: sampler.frame_at(call.callee as u64).name,
                calls,
            }));
        }
        Ok(all)
    }
}

pub fn profile(message: &JobMessage, job: &ProfileJob) -> Result<ProfileReply> {
    use_one_thread()?;
    let mut sampler = OwnSampler::new()?;
    if !sampler.knows_names() {
        return Ok(ProfileReply::Stripped);
    }
    let mut ranges = Ranges {
        input: load(message, &job.ranges[0])?,
        message,
        job,
    };
    let mut layouts = (0..COPIES).cycle();
    let mut wanted_seconds = 1.1 * job.samples as f64 / ENGINE_HZ as f64;
    let (started, longest) = (Instant::now(), PATIENCE_SECONDS + 10.0 * wanted_seconds);
    let mut seconds = 0.0;
    let stacks = loop {
        while seconds < wanted_seconds && started.elapsed().as_secs_f64() < longest {
            seconds += ranges.pass(&mut layouts)?;
        }
        let stacks = sampler.stacks_under(ROOT)?;
        let samples: f64 = stacks.iter().map(|stack| stack.samples).sum();
        let has_given_up = stacks.is_empty() || seconds < wanted_seconds;
        if samples >= job.samples as f64 || has_given_up {
            break stacks;
        }
        wanted_seconds = seconds * 1.05 * job.samples as f64 / samples;
    };
    sampler.stop();
    Ok(ProfileReply::Sampled {
        layouts: by_layout(stacks),
        seconds,
        calls: ranges.count_calls(&sampler)?,
    })
}

fn by_layout(stacks: Vec<SampledStack>) -> Vec<Vec<SampledStack>> {
    let mut layouts: Vec<Vec<SampledStack>> = RUNS.iter().map(|_| Vec::new()).collect();
    for stack in stacks {
        let is_its =
            |run: &fn(&mut Build, Slice) -> _| stack.entered_from == Some(*run as usize as u64);
        layouts[RUNS.iter().position(is_its).unwrap_or(0)].push(stack);
    }
    layouts
}
