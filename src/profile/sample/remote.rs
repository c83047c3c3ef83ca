//! Samples the processes of one build on a server through perf events, and no others.

use std::time::{Duration, Instant};

use nix::time::ClockId;
use rustc_hash::FxHashMap;

use super::binary::BinaryCache;
use super::followed::{Followed, NamedStacks, Seen, UnwindCache};
use super::rings::{RingPlan, explain_refusal};
use super::roots::{ProcessRole, UNSAMPLED};
use super::timed::{Thinned, TimedSample, TimedSamples};
use crate::os::process::Process;
use crate::profile::Recording;

/// The processes that work for one build.
#[derive(Debug, Clone)]
pub struct BuildProcesses {
    pub leader: Process,
    pub helpers: Vec<Process>,
    /// For how many parallel workers there must be room.
    pub most_workers: usize,
}

impl BuildProcesses {
    pub fn alone(leader: Process) -> BuildProcesses {
        BuildProcesses {
            leader,
            helpers: Vec::new(),
            most_workers: 0,
        }
    }
}

struct Moment {
    /// Its place in `Sampler::followed`.
    of: usize,
    seen: Seen,
}

pub struct Sampler {
    plan: RingPlan,
    binaries: BinaryCache,
    followed: Vec<Followed>,
    cache: UnwindCache,
    moments: Thinned<Moment>,
    worker_refusal: Option<String>,
}

impl Sampler {
    /// Fails with the reason why the kernel refuses.
    pub fn start(
        processes: &BuildProcesses,
        hz: u64,
        binaries: &BinaryCache,
    ) -> Result<Sampler, String> {
        let mut plan = RingPlan::new(hz, 1 + processes.most_workers, processes.helpers.len());
        let start_leader =
            |plan| Followed::start(processes.leader, ProcessRole::Leader, plan, binaries);
        let leader = start_leader(plan).or_else(|_| {
            // Only a privileged user may sample the kernel.
            plan.with_kernel = false;
            start_leader(plan)
        });
        let mut sampler = Sampler {
            plan,
            binaries: binaries.clone(),
            followed: vec![leader.map_err(|error| explain_refusal(&error))?],
            cache: UnwindCache::new(),
            moments: Thinned::new(),
            worker_refusal: None,
        };
        for helper in processes.helpers.iter().take(plan.helpers) {
            sampler.follow(*helper, ProcessRole::Helper);
        }
        Ok(sampler)
    }

    fn follow(&mut self, process: Process, role: ProcessRole) {
        match Followed::start(process, role, self.plan, &self.binaries) {
            Ok(followed) => self.followed.push(followed),
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            // A helper does so little that it is not missed.
            Err(_) if role == ProcessRole::Helper => {}
            Err(error) => self.worker_refusal = Some(explain_refusal(&error)),
        }
    }

    /// Takes up the workers that are new, and lets go of those that are gone.
    pub fn follow_workers(&mut self, running: &[Process]) {
        self.drain();
        let mut new = running.to_vec();
        for followed in &mut self.followed {
            if running.contains(&followed.process) && followed.is_open() {
                new.retain(|worker| *worker != followed.process);
            } else if followed.role == ProcessRole::Worker {
                followed.close();
            }
        }
        for worker in new {
            self.follow(worker, ProcessRole::Worker);
        }
    }

    /// Empties the rings. Call it every few milliseconds.
    pub fn drain(&mut self) {
        for (of, followed) in self.followed.iter_mut().enumerate() {
            followed.drain(&mut self.cache, |seen| {
                self.moments.offer(Moment { of, seen })
            });
        }
    }

    pub fn stop(&mut self) {
        self.drain();
        self.followed.iter_mut().for_each(Followed::close);
    }

    /// `workers_seconds` is all the CPU time of the workers, if that is known. Each has used some
    /// before it was seen, which would otherwise be spread over all functions.
    pub fn finish(
        mut self,
        workers_seconds: Option<f64>,
        recording: &mut Recording,
    ) -> TimedSamples {
        self.stop();
        // A long build has far more stacks than moments are kept.
        let mut timed_stacks = vec![NamedStacks::default(); self.followed.len()];
        for Moment { of, seen } in &self.moments.kept {
            timed_stacks[*of].insert(seen.stack, Vec::new());
        }
        for (followed, wanted) in self.followed.iter().zip(&mut timed_stacks) {
            followed.add_to(recording, wanted);
        }
        if let Some(refusal) = self.worker_refusal.take() {
            recording.worker_refusal = Some(refusal);
        }

        let is_worker = |followed: &&Followed| followed.role == ProcessRole::Worker;
        let workers = self.followed.iter().filter(is_worker);
        let sampled: f64 = workers.map(|worker| worker.seconds).sum();
        let unsampled = (workers_seconds.unwrap_or(0.0) - sampled).max(0.0);
        let samples = (unsampled * self.plan.hz as f64).round();
        let stack = [ProcessRole::Worker.root(), UNSAMPLED];
        recording.stacks.add_named(stack, samples);
        recording.seconds += unsampled;
        self.timed_samples(&timed_stacks)
    }

    /// `stacks` has those of each process.
    fn timed_samples(&self, stacks: &[NamedStacks]) -> TimedSamples {
        let clock = ClockId::CLOCK_MONOTONIC.now();
        let clock = Duration::from(clock.expect("the monotonic clock can be read"));
        let now = Instant::now();
        let mut timed = TimedSamples {
            seconds_each: self.moments.stride as f64 / self.plan.hz as f64,
            ..TimedSamples::default()
        };
        let mut places: FxHashMap<&[String], usize> = FxHashMap::default();
        for Moment { of, seen } in &self.moments.kept {
            let names = &stacks[*of][&seen.stack];
            let stack = *places.entry(names).or_insert_with(|| {
                timed.stacks.push(names.clone());
                timed.stacks.len() - 1
            });
            timed.samples.push(TimedSample {
                process: self.followed[*of].process,
                at: now - clock.saturating_sub(seen.at),
                stack,
            });
        }
        timed
    }
}
