//! All that is known of one build, and the phrases that the findings share.

use crate::measure::outcome::{Outcome, Round, ServerUsage};
use crate::measure::survey::{MEGABYTE, Survey};
use crate::profile::Stacks;
use crate::record::{Index, Metric, Queries, TriedCure};
use crate::units;

/// A smaller gain may be the noise of the machine.
const FEWEST_SECONDS_GAINED: f64 = 0.05;
/// Noise seldom makes a build this many times slower, so then half that gain will do.
const PLAIN_SPEEDUP: f64 = 4.0;
/// A share of fewer samples means little.
const FEWEST_SAMPLES: f64 = 50.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Standpoint {
    #[default]
    Measured,
    /// The figures are projected, and cures are tried on a sample.
    Forecast,
    /// The build's own session may have other settings than those that we see.
    Watched { is_slowing: bool },
}

#[derive(Default)]
pub struct Case<'a> {
    /// What a sentence calls the build.
    pub name: &'a str,
    pub standpoint: Standpoint,
    /// `None` in the engine.
    pub survey: Option<&'a Survey>,
    /// `None` if it never finished.
    pub seconds: Option<f64>,
    pub usage: Option<&'a ServerUsage>,
    /// The `maintenance_work_mem` that would hold its sort or its graph.
    pub memory_needed: Option<u64>,
    pub index: Option<&'a Index>,
    /// The high end of its size, if that is projected.
    pub most_index_bytes: Option<u64>,
    pub queries: Option<&'a Queries>,
    pub stacks: Option<&'a Stacks>,
}

impl<'a> Case<'a> {
    pub fn of_variant(name: &'a str, outcome: &'a Outcome, at: usize) -> Case<'a> {
        let variant = &outcome.variants[at];
        let trial = variant.trial.as_ref().map(|trial| &trial.timing);
        let usage = trial.and_then(|trial| trial.server.as_ref());
        let survey = variant.facts.survey.as_ref();
        let mut case = Case {
            name,
            standpoint: Standpoint::Measured,
            survey,
            seconds: shortest_build(outcome, at),
            usage,
            memory_needed: survey.and_then(|survey| survey.memory_needed(usage, survey.rows)),
            index: variant.facts.index.as_ref(),
            most_index_bytes: None,
            queries: variant.facts.queries.as_ref(),
            stacks: variant.samples().map(|recording| &recording.stacks),
        };
        if let Some(watched) = &outcome.watched {
            let rate = watched.progress.as_ref().and_then(|progress| progress.rate);
            let is_slowing = rate.is_some_and(|rate| rate.fallen_from.is_some());
            case.standpoint = Standpoint::Watched { is_slowing };
            case.seconds = Some(watched.running_seconds);
        }
        case
    }

    pub(super) fn is_watched(&self) -> bool {
        matches!(self.standpoint, Standpoint::Watched { .. })
    }

    /// The one of the two that suits a build that has run, or one that has yet to.
    pub(super) fn tense(&self, past: &'a str, future: &'a str) -> &'a str {
        if self.standpoint == Standpoint::Forecast {
            future
        } else {
            past
        }
    }

    /// `maintenance_work_mem at 64MB`.
    pub(super) fn memory_setting(&self, survey: &Survey) -> String {
        let proviso = if self.is_watched() {
            " (unless its session has set another value)"
        } else {
            ""
        };
        let value = as_setting(survey.memory_bytes);
        format!("maintenance_work_mem at {value}{proviso}")
    }

    /// A sentence that begins with a space and `condition`, or nothing if the cure was not tried.
    pub(super) fn gain(&self, condition: &str, tried: Option<&TriedCure>) -> String {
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

    /// The share of the time that a cause takes: by its cure if that was tried, and otherwise by
    /// its frames in the profile.
    pub(super) fn share_of_cause(
        &self,
        tried: Option<&TriedCure>,
        is_its_frame: impl Fn(&str) -> bool,
    ) -> Option<f64> {
        match tried {
            Some(tried) => share_saved(tried),
            None => self.share_under(is_its_frame),
        }
    }
}

/// `None` if it is too little to trust.
pub(super) fn share_saved(tried: &TriedCure) -> Option<f64> {
    let saved = tried.seconds_before - tried.seconds;
    let fewest = if tried.speedup() >= PLAIN_SPEEDUP {
        FEWEST_SECONDS_GAINED / 2.0
    } else {
        FEWEST_SECONDS_GAINED
    };
    Some(saved / tried.seconds_before).filter(|_| saved >= fewest)
}

/// Noise only ever adds time, so a cure is held against the best that the build can do.
fn shortest_build(outcome: &Outcome, at: usize) -> Option<f64> {
    let metric = outcome
        .plan
        .as_ref()
        .map_or(Metric::Wall, |plan| plan.metric);
    let of_round = |round: &Round| -> Option<f64> {
        let legs = round.legs.iter();
        legs.map(|leg| Some(leg.timings[at].as_ref()?.seconds(metric)))
            .sum()
    };
    let trial = outcome.variants[at]
        .trial
        .iter()
        .map(|trial| trial.timing.wall);
    trial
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
