//! Settings and index definitions as things to choose between, and which is shown to be better.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Direction, Interval, Quantity, Run, ServerInfo, Test, Variant, Warning};

/// What a choice is made by. Peak memory is left out, because a setting often means to raise it.
pub const CRITERIA: [Quantity; 5] = [
    Quantity::Recall,
    Quantity::BuildTime,
    Quantity::QueryTime,
    Quantity::WriteTime,
    Quantity::IndexSize,
];

/// The machine's speed drifts between two runs, which their own rounds do not show.
const DRIFT: f64 = 1.05;
/// The same for a time of which a run keeps only the median, and so no spread either.
const DRIFT_OF_MEDIAN: f64 = 1.2;
/// Fewer builds say too little of their spread.
const FEWEST_BUILDS: usize = 3;

/// A variant of a run in which all variants have the same code.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub variant: String,
    /// The settings that set it apart from the others.
    pub settings: BTreeMap<String, String>,
    pub statement: String,
    /// Of the table.
    #[serde(default)]
    pub rows: u64,
    pub figures: Vec<Figure>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Figure {
    pub quantity: Quantity,
    /// Seconds, bytes or a share.
    pub value: f64,
    /// Its ratio to the baseline of its run. Left out where there was too little work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_run: Option<Interval>,
    /// The values that it may have in another run. Left out after fewer than three builds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub across_runs: Option<Interval>,
}

/// Where two candidates were measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measured {
    Together,
    Apart,
}

impl Candidate {
    /// The variants without a fault, and none if any two run different code. `varied` names the
    /// settings that differ from other runs.
    pub fn all_of(run: &Run, varied: &[&str]) -> Vec<Candidate> {
        let started = || run.variants.iter().filter(|it| it.server.is_some());
        if !started().all(|one| started().all(|other| have_same_code(one, other))) {
            return Vec::new();
        }
        let servers: Vec<&ServerInfo> = started().flat_map(|it| &it.server).collect();
        let candidate = |variant: &Variant| {
            let mut settings = variant.server.as_ref()?.settings.clone();
            settings.retain(|name, value| {
                varied.iter().any(|it| it.eq_ignore_ascii_case(name))
                    || servers
                        .iter()
                        .any(|it| it.settings.get(name) != Some(value))
            });
            let statement = variant.statement.as_ref();
            let figures = CRITERIA.map(|quantity| Figure::of(run, variant, quantity));
            Some(Candidate {
                variant: variant.name.clone(),
                settings,
                statement: statement.unwrap_or(&run.workload.statement).clone(),
                rows: run.workload.rows,
                figures: figures.into_iter().flatten().collect(),
            })
        };
        let sound = started().filter(|it| it.fault().is_none() && it.seconds.is_some());
        sound.filter_map(candidate).collect()
    }

    pub fn figure(&self, quantity: Quantity) -> Option<&Figure> {
        self.figures.iter().find(|it| it.quantity == quantity)
    }

    pub fn is_built_like(&self, other: &Candidate) -> bool {
        self.settings == other.settings && self.statement == other.statement
    }

    /// Whether the two intervals lie apart, by more than is negligible.
    pub fn beats(&self, other: &Candidate, quantity: Quantity, measured: Measured) -> bool {
        let interval = |candidate: &Candidate| match measured {
            Measured::Together => candidate.figure(quantity)?.in_run,
            Measured::Apart => candidate.figure(quantity)?.across_runs,
        };
        let Some((own, others)) = interval(self).zip(interval(other)) else {
            return false;
        };
        let ratio = Interval {
            low: own.low / others.high,
            high: own.high / others.low,
        };
        match quantity {
            // A build's own verdict knows no negligible change, and the two must agree.
            Quantity::BuildTime => ratio.high < 1.0,
            _ => Direction::of(quantity, ratio) == Direction::Better,
        }
    }
}

impl Figure {
    fn of(run: &Run, variant: &Variant, quantity: Quantity) -> Option<Figure> {
        let value = run.shown_value(variant, quantity)?;
        let in_run = if variant.name == run.baseline().name {
            Some((1.0..=1.0).into())
        } else {
            let comparison = run.comparisons.of(quantity, &variant.name);
            comparison.and_then(|it| it.interval)
        };
        let is_of_busy_machine = |it: &Warning| matches!(it, Warning::Queueing { .. });
        let across_runs = match quantity.definition().test {
            Test::Rebuilds { samples, .. } => spread(value, &samples(variant)?, 1.0),
            // A busy machine has stretched the times by more than any drift.
            _ if run.metadata.warnings.iter().any(is_of_busy_machine) => None,
            _ if quantity == Quantity::BuildTime => spread(value, &variant.samples, DRIFT),
            _ => spread(value, &vec![value; variant.samples.len()], DRIFT_OF_MEDIAN),
        };
        Some(Figure {
            quantity,
            value,
            in_run,
            across_runs,
        })
    }
}

/// From the least to the most of `builds`, on the scale of `value` and widened by `drift`.
fn spread(value: f64, builds: &[f64], drift: f64) -> Option<Interval> {
    if builds.len() < FEWEST_BUILDS {
        return None;
    }
    let median = crate::stats::median(builds.to_vec());
    let scale = if median > 0.0 { value / median } else { 1.0 };
    Some(Interval {
        low: builds.iter().copied().reduce(f64::min)? * scale / drift,
        high: builds.iter().copied().reduce(f64::max)? * scale * drift,
    })
}

/// One variant may have loaded a module that the other had no use for.
fn have_same_code(one: &Variant, other: &Variant) -> bool {
    let revision = |variant: &Variant| {
        let source = variant.source.as_ref()?;
        Some((source.commit.clone()?, source.patches.clone()))
    };
    let Some((own, others)) = one.server.as_ref().zip(other.server.as_ref()) else {
        return false;
    };
    let mut files = own.binaries.iter();
    (&own.version, &own.started) == (&others.version, &others.started)
        && revision(one) == revision(other)
        && files.all(|file| {
            others.binaries.contains(file) || others.binaries.iter().all(|it| it.file != file.file)
        })
}
