//! The lines that say how the builds stand.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::measure::Ui;
use crate::record::{Blocker, Progress};
use crate::units;

/// A log gets a line for each build this often, and whenever there is news.
const SAY_EVERY: Duration = Duration::from_secs(30);

/// One build at one moment.
pub struct Status {
    pub label: String,
    pub running_seconds: f64,
    pub progress: Option<Progress>,
    pub workers: usize,
    pub temp_bytes: u64,
    pub memory_bytes: Option<u64>,
    pub blockers: Vec<Blocker>,
    pub queued: Vec<Blocker>,
    pub wait: Option<String>,
}

/// What makes a line worth saying when it changes.
#[derive(PartialEq)]
struct News {
    label: String,
    phase: Option<String>,
    has_rate: bool,
    has_time_for_all: bool,
    is_slowing: bool,
    blockers: Vec<i32>,
    has_queue: bool,
}

struct Entry {
    status: Status,
    said_at: Instant,
}

/// The latest status of each backend.
pub struct StatusBoard<'a> {
    ui: &'a dyn Ui,
    entries: Mutex<BTreeMap<i32, Entry>>,
}

impl<'a> StatusBoard<'a> {
    pub fn new(ui: &'a dyn Ui) -> StatusBoard<'a> {
        let entries = Mutex::default();
        StatusBoard { ui, entries }
    }

    pub fn show(&self, pid: i32, status: Status) {
        let mut entries = self.entries.lock().expect("no monitor panics");
        let known = entries
            .get(&pid)
            .filter(|it| it.status.news() == status.news());
        let recently = known
            .map(|it| it.said_at)
            .filter(|at| at.elapsed() < SAY_EVERY);
        let line = status.line();
        if recently.is_none() {
            self.ui.say(&line);
        }
        let said_at = recently.unwrap_or_else(Instant::now);
        entries.insert(pid, Entry { status, said_at });
        if entries.len() == 1 {
            return self.ui.doing(&line);
        }
        let all = Vec::from_iter(entries.values().map(|it| it.status.in_brief()));
        self.ui.doing(&all.join(", "));
    }

    pub fn remove(&self, pid: i32) {
        let mut entries = self.entries.lock().expect("no monitor panics");
        entries.remove(&pid);
        if entries.is_empty() {
            self.ui.doing("no index is being built");
        }
    }
}

impl Status {
    fn news(&self) -> News {
        let progress = self.progress.as_ref();
        let rate = progress.and_then(|progress| progress.rate);
        News {
            label: self.label.clone(),
            phase: progress.map(|it| it.phase.clone()),
            has_rate: rate.is_some(),
            has_time_for_all: progress.is_some_and(|it| it.seconds_left_in_all.is_some()),
            is_slowing: rate.is_some_and(|rate| rate.fallen_from.is_some()),
            blockers: self.blockers.iter().map(|blocker| blocker.pid).collect(),
            has_queue: !self.queued.is_empty(),
        }
    }

    fn in_brief(&self) -> String {
        match self.progress.as_ref().and_then(|it| it.percent) {
            _ if !self.blockers.is_empty() => format!("{} waits", self.label),
            Some(percent) => format!("{} {:.0}%", self.label, percent.floor()),
            None => self.label.clone(),
        }
    }

    fn line(&self) -> String {
        let (label, running) = (&self.label, units::seconds(self.running_seconds));
        let mut parts = vec![match &self.progress {
            Some(progress) => format!("{label}: after {running}, {progress}"),
            None => format!("{label}: after {running}, with no progress to be seen"),
        }];
        if self.workers > 0 {
            parts.push(units::plural(self.workers, "worker"));
        }
        parts.extend(
            self.memory_bytes
                .map(|it| format!("{} of memory", units::bytes(it))),
        );
        if self.temp_bytes > 0 {
            parts.push(format!(
                "{} of temporary files",
                units::bytes(self.temp_bytes)
            ));
        }
        for blocker in &self.blockers {
            let since = match blocker.waited_seconds {
                0.0 => String::new(),
                seconds => format!(" {}", units::seconds(seconds)),
            };
            let state = blocker.state.as_ref().map(|it| format!(", which is {it}"));
            let state = state.unwrap_or_default();
            parts.push(format!(
                "waiting{since} for {}{state}",
                blocker.with_table()
            ));
        }
        if let Some(event) = self.wait.as_ref().filter(|_| self.blockers.is_empty()) {
            parts.push(format!("waiting on {event}"));
        }
        if let Some(longest) = Blocker::longest_of(&self.queued) {
            parts.push(format!(
                "it blocks {}, of which {} has waited {}",
                units::plural(self.queued.len(), "connection"),
                longest.who(),
                units::seconds(longest.waited_seconds)
            ));
        }
        parts.join("; ")
    }
}
