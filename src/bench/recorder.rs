//! Follows the processes of one build on a server, for its timeline and its samples.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::activity_log::{ActivityLog, ProcessSample};
use super::phases::PhaseLog;
use crate::os::process::Process;
use crate::postgres::activity::{Activity, workers_among};
use crate::profile::Recording;
use crate::profile::sample::remote::{BuildProcesses, Sampler};
use crate::profile::sample::{BinaryCache, TimedSamples};
use crate::record::{ProcessRole, Timeline, TrackSample};

pub const ELSEWHERE: &str = "its backend is not a process that this machine can see";

/// How a build is sampled, and where its samples go.
pub struct Sampling<'a> {
    pub hz: u64,
    pub binaries: &'a BinaryCache,
    pub recording: &'a mut Recording,
}

pub struct ProcessRecorder<'a> {
    members: BuildProcesses,
    /// Whether the processes's numbers are those of this machine's processes.
    is_local: bool,
    log: ActivityLog,
    sampling: Option<(Sampler, &'a mut Recording)>,
}

impl<'a> ProcessRecorder<'a> {
    /// `workers` are those that run already.
    pub fn start(
        members: BuildProcesses,
        workers: &[Process],
        is_local: bool,
        sampling: Option<Sampling<'a>>,
    ) -> ProcessRecorder<'a> {
        let mut recorder = ProcessRecorder {
            sampling: sampling.and_then(|sampling| start_sampler(&members, is_local, sampling)),
            members,
            is_local,
            log: ActivityLog::default(),
        };
        if let Some((sampler, _)) = &mut recorder.sampling {
            sampler.follow_workers(workers);
        }
        let workers = workers.iter().map(|it| computing(*it, ProcessRole::Worker));
        let present = recorder.process_samples(&Vec::from_iter(workers));
        recorder.log = ActivityLog::new(&present, name_of_helper);
        recorder
    }

    pub fn helpers(&self) -> &[Process] {
        &self.members.helpers
    }

    pub fn is_sampling(&self) -> bool {
        self.sampling.is_some()
    }

    /// Call it every few milliseconds.
    pub fn drain(&mut self) {
        if let Some((sampler, _)) = &mut self.sampling {
            sampler.drain();
        }
    }

    /// `seen` is what the server said of the processes when it was asked, this long after the start.
    pub fn poll(&mut self, asked: Duration, seen: &[Activity]) {
        // An idle leader has not begun yet, or has finished.
        if !seen.iter().any(|it| it.role == ProcessRole::Leader) {
            return;
        }
        self.log
            .poll(asked.as_secs_f64(), &self.process_samples(seen));
        if let Some((sampler, _)) = &mut self.sampling {
            sampler.follow_workers(&workers_among(seen));
        }
    }

    /// With the leader and the helpers, whether or not the server has listed them.
    fn process_samples(&self, seen: &[Activity]) -> Vec<ProcessSample> {
        let mut all = seen.to_vec();
        let helpers = self.members.helpers.iter();
        let helpers = helpers.map(|helper| computing(*helper, ProcessRole::Helper));
        for member in helpers.chain([computing(self.members.leader, ProcessRole::Leader)]) {
            if !seen.iter().any(|it| it.process == member.process) {
                all.push(member);
            }
        }
        let process_sample = |activity: Activity| {
            let used = self.is_local.then(|| activity.process.scheduling());
            // The leader's breakdown must reach the end even if it has crashed.
            let has_ended = matches!(used, Some(None)) && activity.role != ProcessRole::Leader;
            let used = used.flatten();
            (!has_ended).then_some(ProcessSample { activity, used })
        };
        all.into_iter().filter_map(process_sample).collect()
    }

    /// For the moment at which the build has ended. Unlike `finish`, it is quick.
    pub fn stop(&mut self, elapsed: Duration) {
        self.log
            .poll(elapsed.as_secs_f64(), &self.process_samples(&[]));
        if let Some((sampler, _)) = &mut self.sampling {
            sampler.stop();
        }
    }

    /// Names the samples. `workers_seconds` is all the CPU time of the workers, if that is known.
    pub fn finish(
        self,
        Range { start, end }: Range<Instant>,
        phases: &PhaseLog,
        workers_seconds: Option<f64>,
    ) -> Timeline {
        let mut timeline = self.log.into_timeline();
        timeline.phases = phases.spans(start, end);
        if let Some((sampler, recording)) = self.sampling {
            let samples = sampler.finish(workers_seconds, recording);
            timeline.lacks_kernel = recording.infers_kernel;
            add_samples(&mut timeline, samples, start);
        }
        timeline
    }
}

fn start_sampler<'a>(
    members: &BuildProcesses,
    is_local: bool,
    sampling: Sampling<'a>,
) -> Option<(Sampler, &'a mut Recording)> {
    let started = if is_local {
        Sampler::start(members, sampling.hz, sampling.binaries)
    } else {
        Err(ELSEWHERE.into())
    };
    match started {
        Ok(sampler) => Some((sampler, sampling.recording)),
        Err(refusal) => {
            sampling.recording.refusal = Some(refusal);
            None
        }
    }
}

fn computing(process: Process, role: ProcessRole) -> Activity {
    Activity {
        process,
        role,
        wait: None,
    }
}

/// From a title such as `postgres: io worker 0`.
fn name_of_helper(process: Process) -> String {
    let title = process.title().unwrap_or_default();
    let name = title.rsplit_once(": ").map_or("helper", |(_, name)| name);
    name.into()
}

fn add_samples(timeline: &mut Timeline, timed: TimedSamples, started: Instant) {
    for sample in timed.samples {
        let mut tracks = timeline.processes.iter_mut();
        if let Some(track) = tracks.find(|track| track.pid == sample.process.0)
            && let Some(at) = sample.at.checked_duration_since(started)
            && at.as_secs_f64() <= timeline.seconds
        {
            track.samples.push(TrackSample {
                at: at.as_secs_f32(),
                stack: sample.stack,
            });
        }
    }
    timeline.stacks = timed.stacks;
    timeline.sample_seconds = timed.seconds_each;
}
