//! Time per phase of a build.

use std::time::Instant;

use crate::postgres::connect::Notice;
use crate::record::{NamedSpan, Phase};

const VALIDATION: &str = "index validation";

/// What a sort's three steps mean in the build itself, and in the validation of a concurrent one.
const BUILD_STEPS: [&str; 3] = [
    "building index: scanning table",
    "building index: sorting live tuples",
    "building index: loading tuples in tree",
];
const VALIDATION_STEPS: [&str; 3] = [
    "index validation: scanning index",
    "index validation: sorting tuples",
    "index validation: scanning table",
];

#[derive(Debug)]
struct PhaseStart {
    at: Instant,
    name: String,
}

/// The moments at which a phase was seen to begin.
#[derive(Debug, Default)]
pub struct PhaseLog(Vec<PhaseStart>);

impl PhaseLog {
    pub fn enter(&mut self, at: Instant, name: &str) {
        if self.0.last().is_none_or(|current| current.name != name) {
            self.0.push(PhaseStart {
                at,
                name: name.into(),
            });
        }
    }

    /// For servers before 12, which have no progress view.
    pub fn from_trace_sort(notices: &[Notice]) -> PhaseLog {
        let mut log = PhaseLog::default();
        let mut names = BUILD_STEPS;
        for Notice { at, text, .. } in notices {
            if text.starts_with("begin datum sort") {
                names = VALIDATION_STEPS;
            }
            let is_leaders = !text.contains("of worker ") || text.contains("of worker -1");
            if let Some(step) = sort_step(text).filter(|_| is_leaders) {
                log.enter(*at, names[step]);
            }
        }
        log
    }

    /// The first phase is taken to begin with the build, and the last to end with it.
    pub fn spans(&self, start: Instant, end: Instant) -> Vec<NamedSpan> {
        let since_start = |at: Instant| at.min(end).saturating_duration_since(start).as_secs_f64();
        let span = |(nth, PhaseStart { at, name }): (usize, &PhaseStart)| NamedSpan {
            name: name.clone(),
            from: if nth == 0 { 0.0 } else { since_start(*at) },
            to: since_start(self.0.get(nth + 1).map_or(end, |next| next.at)),
        };
        self.0.iter().enumerate().map(span).collect()
    }

    /// A phase that comes again is added to its first time.
    pub fn phases(&self, start: Instant, end: Instant) -> Vec<Phase> {
        let mut phases: Vec<Phase> = Vec::new();
        for NamedSpan { name, from, to } in self.spans(start, end) {
            let seconds = to - from;
            match phases.iter_mut().find(|phase| phase.name == name) {
                Some(phase) => phase.seconds += seconds,
                None => phases.push(Phase { name, seconds }),
            }
        }
        phases
    }
}

/// Which of a sort's three steps begins with this line of `trace_sort`.
fn sort_step(line: &str) -> Option<usize> {
    if line.starts_with("begin ") {
        Some(0)
    } else if line.starts_with("performsort") && line.contains(" starting") {
        Some(1)
    } else if line.starts_with("performsort") && line.contains(" done") {
        Some(2)
    } else {
        None
    }
}

pub fn validation_seconds(phases: &[Phase]) -> f64 {
    let validating = phases
        .iter()
        .filter(|phase| phase.name.starts_with(VALIDATION));
    validating.map(|phase| phase.seconds).sum()
}
