//! Turns repeated polls of a build's processes into a breakdown of each one's wall time.
//!
//! The kernel says exactly how long a process ran and queued. What is left of the time between two
//! polls goes to the wait event that one of them saw.

use crate::os::process::{Process, Scheduling};
use crate::postgres::activity::Activity;
use crate::record::{ProcessRole, Span, TimeBreakdown, Timeline, Track, Wait};

/// A process with this many spans has them merged into half as many.
const MOST_SPANS: usize = 400;
/// A helper that used less of the wall time as CPU time gets no row.
const SMALLEST_HELPER_SHARE: f64 = 0.01;

/// One process at one poll.
pub struct ProcessSample {
    pub activity: Activity,
    /// `None` if this machine cannot see the process.
    pub used: Option<Scheduling>,
}

struct ProcessLog {
    track: Track,
    /// The kernel's figures, as far as they are in the spans. They lag by up to a tick, so a span
    /// can be offered more than it has room for. That goes to the next one.
    booked: Scheduling,
    last_wait: Option<String>,
    shortest_span: f64,
    is_running: bool,
}

#[derive(Default)]
pub struct ActivityLog {
    processes: Vec<ProcessLog>,
    /// The time of the last poll.
    now: f64,
    parallel_seconds: f64,
}

impl ProcessLog {
    fn new(activity: &Activity, name: String, booked: Scheduling) -> ProcessLog {
        ProcessLog {
            track: Track {
                pid: activity.process.0,
                role: activity.role,
                name,
                spans: Vec::new(),
                samples: Vec::new(),
            },
            booked,
            last_wait: activity.wait.clone(),
            shortest_span: 0.0,
            is_running: true,
        }
    }

    fn book(&mut self, from: f64, to: f64, process_sample: &ProcessSample) {
        let seconds = to - from;
        let mut breakdown = TimeBreakdown {
            seconds,
            ..TimeBreakdown::default()
        };
        let mut rest = seconds;
        if let Some(used) = process_sample.used {
            let cpu = (used.running - self.booked.running).clamp(0.0, seconds);
            let queued = (used.queued - self.booked.queued).clamp(0.0, seconds - cpu);
            self.booked.running += cpu;
            self.booked.queued += queued;
            breakdown.cpu_seconds = Some(cpu);
            breakdown.queued_seconds = Some(queued);
            rest = seconds - cpu - queued;
        }
        let wait = process_sample.activity.wait.clone();
        let earlier = std::mem::replace(&mut self.last_wait, wait.clone());
        // Without the kernel's figures, a wait must not claim the time on both sides of its poll.
        match wait.or(earlier.filter(|_| process_sample.used.is_some())) {
            Some(event) if rest > 0.0 => breakdown.waits.push(Wait {
                event,
                seconds: rest,
            }),
            _ => breakdown.other_seconds = rest,
        }
        self.push(Span { from, breakdown });
        if self.track.spans.len() > MOST_SPANS {
            let spans = std::mem::take(&mut self.track.spans);
            self.shortest_span = (to - spans[0].from) / (MOST_SPANS / 2) as f64;
            spans.into_iter().for_each(|span| self.push(span));
        }
    }

    fn push(&mut self, span: Span) {
        match self.track.spans.last_mut() {
            Some(last) if last.breakdown.seconds < self.shortest_span => {
                last.breakdown.add(&span.breakdown);
            }
            _ => self.track.spans.push(span),
        }
    }

    fn is(&self, process: Process) -> bool {
        self.is_running && self.track.pid == process.0
    }
}

impl ActivityLog {
    /// For the processes that are there at the start. What they have used by then does not count.
    pub fn new(
        present: &[ProcessSample],
        name_of_helper: impl Fn(Process) -> String,
    ) -> ActivityLog {
        let mut log = ActivityLog::default();
        for ProcessSample { activity, used } in present {
            let name = match activity.role {
                ProcessRole::Leader => "leader".into(),
                ProcessRole::Worker => log.next_workers_name(),
                ProcessRole::Helper => name_of_helper(activity.process),
            };
            let booked = used.unwrap_or_default();
            log.processes.push(ProcessLog::new(activity, name, booked));
        }
        log
    }

    fn workers(&self) -> impl Iterator<Item = &ProcessLog> {
        let all = self.processes.iter();
        all.filter(|process| process.track.role == ProcessRole::Worker)
    }

    fn next_workers_name(&self) -> String {
        format!("worker {}", self.workers().count() + 1)
    }

    /// `at` is in seconds from the start. A process that is not among `process_samples` has ended.
    pub fn poll(&mut self, at: f64, process_samples: &[ProcessSample]) {
        let before = self.now;
        if at <= before {
            return;
        }
        let mut parallel_from = at;
        for process_sample in process_samples {
            let activity = &process_sample.activity;
            if let Some(known) = self.processes.iter_mut().find(|it| it.is(activity.process)) {
                known.book(before, at, process_sample);
                if activity.role == ProcessRole::Worker {
                    parallel_from = before;
                }
            } else if activity.role == ProcessRole::Worker {
                let busy = process_sample.used.map(|used| used.running + used.queued);
                let from = busy.map_or(before, |busy| before.max(at - busy));
                let name = self.next_workers_name();
                let mut new = ProcessLog::new(activity, name, Scheduling::default());
                new.book(from, at, process_sample);
                self.processes.push(new);
                parallel_from = parallel_from.min(from);
            }
        }
        for process in &mut self.processes {
            process.is_running = process_samples
                .iter()
                .any(|it| process.is(it.activity.process));
        }
        self.parallel_seconds += at - parallel_from;
        self.now = at;
    }

    /// Without phases and samples.
    pub fn into_timeline(self) -> Timeline {
        let matters = |track: &Track| {
            let cpu = track.breakdown().cpu_seconds.unwrap_or(0.0);
            track.role != ProcessRole::Helper || cpu >= SMALLEST_HELPER_SHARE * self.now
        };
        let tracks = self.processes.into_iter().map(|process| process.track);
        let mut processes: Vec<Track> = tracks.filter(matters).collect();
        processes.sort_by_key(|track| track.role);
        Timeline {
            seconds: self.now,
            serial_seconds: (self.now - self.parallel_seconds).max(0.0),
            processes,
            ..Timeline::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(pid: i32, running: f64, queued: f64, wait: Option<&str>) -> ProcessSample {
        let role = match pid {
            1 => ProcessRole::Leader,
            _ => ProcessRole::Worker,
        };
        ProcessSample {
            activity: Activity {
                process: Process(pid),
                role,
                wait: wait.map(String::from),
            },
            used: Some(Scheduling { running, queued }),
        }
    }

    fn log_of_a_leader() -> ActivityLog {
        ActivityLog::new(&[seen(1, 100.0, 0.0, None)], |_| String::new())
    }

    #[test]
    fn a_wait_event_gets_only_the_time_off_the_core() {
        let mut log = log_of_a_leader();
        log.poll(1.0, &[seen(1, 101.0, 0.0, Some("IO: cached"))]);
        log.poll(2.0, &[seen(1, 101.25, 0.25, Some("Lock: relation"))]);
        log.poll(3.0, &[seen(1, 102.0, 0.25, None)]);
        log.poll(4.0, &[seen(1, 102.5, 0.25, None)]);
        let breakdown = log.into_timeline().breakdown(ProcessRole::Leader).unwrap();
        let waits = breakdown.waits.iter().map(|it| (&*it.event, it.seconds));
        assert_eq!(Vec::from_iter(waits), [("Lock: relation", 0.75)]);
        assert_eq!(breakdown.cpu_seconds, Some(2.5));
        assert_eq!(breakdown.queued_seconds, Some(0.25));
        assert_eq!((breakdown.other_seconds, breakdown.seconds), (0.5, 4.0));
    }

    #[test]
    fn the_serial_part_is_the_time_in_which_no_worker_was_seen_to_run() {
        let mut log = log_of_a_leader();
        log.poll(1.0, &[seen(1, 101.0, 0.0, None), seen(2, 0.5, 0.0, None)]);
        log.poll(2.0, &[seen(1, 102.0, 0.0, None), seen(2, 1.5, 0.0, None)]);
        log.poll(3.0, &[seen(1, 103.0, 0.0, None)]);
        log.poll(9.0, &[seen(1, 109.0, 0.0, None)]);
        let timeline = log.into_timeline();
        assert_eq!(timeline.serial_seconds, 7.5);
        assert_eq!(timeline.processes[1].spans[0].from, 0.5);
    }

    #[test]
    fn a_long_build_has_few_spans_that_still_add_up() {
        let mut log = log_of_a_leader();
        for at in (1..=50_000).map(f64::from) {
            log.poll(at, &[seen(1, 100.0 + at / 2.0, 0.0, None)]);
        }
        let leader = &log.into_timeline().processes[0];
        assert!((MOST_SPANS / 4..=MOST_SPANS).contains(&leader.spans.len()));
        assert!(leader.spans.windows(2).all(|it| it[0].to() == it[1].from));
        assert_eq!(leader.breakdown().seconds, 50_000.0);
        assert_eq!(leader.breakdown().cpu_seconds, Some(25_000.0));
    }
}
