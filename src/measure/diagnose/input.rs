//! All that is known of one build, and the phrases that the findings share.

use crate::measure::outcome::{Outcome, Round, ServerUsage};
use crate::measure::stats::{MEGABYTE, TableStats};
use crate::profile::Stacks;
use crate::record::{Blocker, Clock, Index, Queries, TriedFix, Workers};
use crate::units;

/// A smaller gain may be the noise of the machine.
const FEWEST_SECONDS_GAINED: f64 = 0.05;
/// Noise seldom makes a build this many times slower, so then half that gain will do.
const PLAIN_SPEEDUP: f64 = 4.0;
/// A share of fewer samples means little.
const FEWEST_SAMPLES: f64 = 50.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Basis {
    #[default]
    Measured,
    /// The figures are projected, and fixes are tried on a sample.
    Forecast,
    /// The build's own session may have other settings than those that we see.
    Watched { is_slowing: bool },
}

#[derive(Default)]
pub struct DiagnosisInput<'a> {
    /// What a sentence calls the build.
    pub name: &'a str,
    pub basis: Basis,
    /// `None` in the engine.
    pub stats: Option<&'a TableStats>,
    /// `None` if it never finished.
    pub seconds: Option<f64>,
    /// `None` in the engine, and if it never finished.
    pub workers: Option<Workers>,
    /// The temporary files of a sort that did not fit in memory.
    pub spilled_bytes: Option<u64>,
    /// How many rows an HNSW graph had when it outgrew the memory.
    pub graph_overflowed_at: Option<u64>,
    pub blockers: &'a [Blocker],
    /// The connections that have waited for it.
    pub queued: &'a [Blocker],
    /// The peak of all its processes together.
    pub private_memory_bytes: Option<u64>,
    /// The `maintenance_work_mem` that would hold its sort or its graph.
    pub memory_needed: Option<u64>,
    pub index: Option<&'a Index>,
    /// The high end of its size, if that is projected.
    pub most_index_bytes: Option<u64>,
    pub queries: Option<&'a Queries>,
    pub stacks: Option<&'a Stacks>,
}

impl<'a> DiagnosisInput<'a> {
    pub fn of_variant(name: &'a str, outcome: &'a Outcome, at: usize) -> DiagnosisInput<'a> {
        let variant = &outcome.variants[at];
        let warmup = variant.warmup.as_ref().map(|warmup| &warmup.timing);
        let usage = warmup.and_then(|warmup| warmup.server.as_ref());
        let stats = variant.facts.stats.as_ref();
        let sort = usage.map(ServerUsage::sort_size).unwrap_or_default();
        DiagnosisInput {
            name,
            basis: Basis::Measured,
            stats,
            seconds: shortest_build(outcome, at),
            memory_needed: stats.and_then(|stats| stats.memory_needed(sort, stats.rows)),
            index: variant.facts.index.as_ref(),
            most_index_bytes: None,
            queries: variant.facts.queries.as_ref(),
            stacks: variant.samples().map(|recording| &recording.stacks),
            ..usage.map(DiagnosisInput::of_usage).unwrap_or_default()
        }
    }

    /// With nothing but what one build on a server used.
    pub(super) fn of_usage(usage: &'a ServerUsage) -> DiagnosisInput<'a> {
        DiagnosisInput {
            workers: Some(usage.workers),
            spilled_bytes: Some(usage.temp_bytes)
                .filter(|bytes| usage.sorted_on_disk && *bytes > 0),
            graph_overflowed_at: usage.graph_overflowed_at,
            blockers: &usage.blockers,
            private_memory_bytes: usage.memory.map(|memory| memory.private_bytes),
            ..DiagnosisInput::default()
        }
    }

    pub(super) fn is_watched(&self) -> bool {
        matches!(self.basis, Basis::Watched { .. })
    }

    /// The one of the two that suits a build that has run, or one that has yet to.
    pub(super) fn tense(&self, past: &'a str, future: &'a str) -> &'a str {
        if self.basis == Basis::Forecast {
            future
        } else {
            past
        }
    }

    /// `maintenance_work_mem at 64MB`.
    pub(super) fn memory_setting(&self, stats: &TableStats) -> String {
        let proviso = if self.is_watched() {
            " (unless its session has set another value)"
        } else {
            ""
        };
        let value = as_setting(stats.memory_bytes);
        format!("maintenance_work_mem at {value}{proviso}")
    }

    /// A sentence that begins with a space and `condition`, or nothing if the fix was not tried.
    pub(super) fn gain(&self, condition: &str, tried: Option<&TriedFix>) -> String {
        let Some(tried) = tried else {
            return String::new();
        };
        let rows = self.tense("the same rows", "a sample");
        let [with, without] = [tried.seconds, tried.seconds_before].map(units::seconds);
        let more = if tried.unfinished { "more than " } else { "" };
        format!(" {condition}, {rows} built in {more}{with} instead of {without}.")
    }

    /// The share of the samples that have a frame which passes `test`.
    pub(super) fn share_under(&self, test: impl Fn(&str) -> bool) -> Option<f64> {
        let stacks = self
            .stacks
            .filter(|stacks| stacks.total() >= FEWEST_SAMPLES)?;
        let all = stacks.sorted();
        let under = all
            .iter()
            .filter(|(frames, _)| frames.iter().any(|frame| test(frame)));
        Some(under.map(|(_, weight)| weight).sum::<f64>() / stacks.total())
    }

    /// The share of the time that a cause takes: by its fix if that was tried, and otherwise by
    /// its frames in the profile.
    pub(super) fn share_of_cause(
        &self,
        tried: Option<&TriedFix>,
        is_its_frame: impl Fn(&str) -> bool,
    ) -> Option<f64> {
        match tried {
            Some(tried) => share_saved(tried),
            None => self.share_under(is_its_frame),
        }
    }
}

/// `None` if it is too little to trust.
pub(super) fn share_saved(tried: &TriedFix) -> Option<f64> {
    let saved = tried.seconds_before - tried.seconds;
    let fewest = if tried.speedup() >= PLAIN_SPEEDUP {
        FEWEST_SECONDS_GAINED / 2.0
    } else {
        FEWEST_SECONDS_GAINED
    };
    Some(saved / tried.seconds_before).filter(|_| saved >= fewest)
}

/// Noise only ever adds time, so a fix is held against the best that the build can do.
fn shortest_build(outcome: &Outcome, at: usize) -> Option<f64> {
    let clock = outcome.plan.as_ref().map_or(Clock::Wall, |plan| plan.clock);
    let of_round = |round: &Round| -> Option<f64> {
        let legs = round.legs.iter();
        legs.map(|leg| Some(leg.timings[at].as_ref()?.seconds(clock)))
            .sum()
    };
    let warmup = outcome.variants[at]
        .warmup
        .iter()
        .map(|warmup| warmup.timing.wall);
    warmup
        .chain(outcome.rounds.iter().filter_map(of_round))
        .reduce(f64::min)
}

/// As the server reads a size.
pub(super) fn as_setting(bytes: u64) -> String {
    if bytes.is_multiple_of(MEGABYTE) {
        format!("{}MB", bytes / MEGABYTE)
    } else {
        format!("{}kB", bytes / 1024)
    }
}

pub(super) fn set_memory(bytes: u64) -> String {
    format!("SET maintenance_work_mem = '{}';", as_setting(bytes))
}
