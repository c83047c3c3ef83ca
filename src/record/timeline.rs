//! One build on a server across time. All times are seconds from its start.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::profile::sample::roots::ProcessRole;

/// What `run.json` says of a timeline.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TimelineSummary {
    /// Each process's time in short spans, with the phases and the samples.
    pub file: String,
    /// From 0 to 1: the part of the wall time in which no parallel worker ran.
    pub serial_share: f64,
    /// What would be saved if the parallel part took no time. Left out if no worker ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_gain_seconds: Option<f64>,
    /// Its `seconds` are the wall time of the build.
    pub leader: TimeBreakdown,
    /// The time of all parallel workers together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers: Option<TimeBreakdown>,
}

/// Where wall time went. The parts add up to `seconds`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TimeBreakdown {
    pub seconds: f64,
    /// Left out for a server whose processes this machine cannot see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_seconds: Option<f64>,
    /// Ready to run while something else had the core. Left out like `cpu_seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queued_seconds: Option<f64>,
    /// Longest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
    /// The rest, in which no wait event was seen.
    pub other_seconds: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    pub event: String,
    pub seconds: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Timeline {
    pub seconds: f64,
    /// In which no parallel worker ran.
    pub serial_seconds: f64,
    pub phases: Vec<NamedSpan>,
    /// The leader comes first.
    pub processes: Vec<Track>,
    /// Each root first.
    pub stacks: Vec<Vec<String>>,
    /// The CPU time that one sample stands for.
    pub sample_seconds: f64,
    /// Whether no samples could be taken while a process was in the kernel.
    pub lacks_kernel: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NamedSpan {
    pub name: String,
    pub from: f64,
    pub to: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Track {
    pub pid: i32,
    pub role: ProcessRole,
    /// Such as `leader`, `worker 2` or `walwriter`.
    pub name: String,
    /// Each begins where the one before it ends.
    pub spans: Vec<Span>,
    pub samples: Vec<TrackSample>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Span {
    pub from: f64,
    #[serde(flatten)]
    pub breakdown: TimeBreakdown,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct TrackSample {
    pub at: f32,
    /// Its place in `Timeline::stacks`.
    pub stack: usize,
}

impl TimeBreakdown {
    pub fn add(&mut self, other: &TimeBreakdown) {
        let sum = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b);
        self.seconds += other.seconds;
        self.cpu_seconds = sum(self.cpu_seconds, other.cpu_seconds);
        self.queued_seconds = sum(self.queued_seconds, other.queued_seconds);
        self.other_seconds += other.other_seconds;
        for wait in &other.waits {
            match self.waits.iter_mut().find(|it| it.event == wait.event) {
                Some(known) => known.seconds += wait.seconds,
                None => self.waits.push(wait.clone()),
            }
        }
        self.waits.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    }

    pub fn waiting_seconds(&self) -> f64 {
        self.waits.iter().fold(0.0, |sum, wait| sum + wait.seconds)
    }
}

impl Span {
    pub fn to(&self) -> f64 {
        self.from + self.breakdown.seconds
    }
}

impl Track {
    pub fn breakdown(&self) -> TimeBreakdown {
        let mut sum = TimeBreakdown::default();
        self.spans.iter().for_each(|span| sum.add(&span.breakdown));
        sum
    }

    /// The ranges that it spent mostly in one wait.
    pub fn long_waits(&self) -> Vec<NamedSpan> {
        let mut waits: Vec<NamedSpan> = Vec::new();
        let mut goes_on = false;
        for span in &self.spans {
            let longest = span.breakdown.waits.first();
            let main = longest.filter(|wait| wait.seconds > span.breakdown.seconds / 2.0);
            match (main, waits.last_mut()) {
                (Some(wait), Some(last)) if goes_on && last.name == wait.event => {
                    last.to = span.to()
                }
                (Some(wait), _) => waits.push(NamedSpan {
                    name: wait.event.clone(),
                    from: span.from,
                    to: span.to(),
                }),
                (None, _) => {}
            }
            goes_on = main.is_some();
        }
        waits
    }
}

impl Timeline {
    /// `None` if no process had this role.
    pub fn breakdown(&self, role: ProcessRole) -> Option<TimeBreakdown> {
        let tracks = self.processes.iter().filter(|track| track.role == role);
        tracks.map(Track::breakdown).reduce(|mut sum, next| {
            sum.add(&next);
            sum
        })
    }

    pub fn has_samples(&self) -> bool {
        !self.stacks.is_empty()
    }

    /// False for a file that was tampered with.
    pub fn is_consistent(&self) -> bool {
        let mut samples = self.processes.iter().flat_map(|track| &track.samples);
        (1e-6..1e9).contains(&self.seconds)
            && samples.all(|sample| sample.stack < self.stacks.len())
    }
}
