//! What one run says of each variant, in each way that it could lose.

use std::collections::BTreeMap;

use crate::record::hunt::{GrownFunction, LossMetric};
use crate::record::{Comparison, Interval, Run, SAME_WITHIN, Variant};
use crate::stats::spread::{mean, per_thousand, ratio_interval};

/// It ranks a fault above any ratio.
const SEVERITY_OF_A_FAULT: f64 = 100.0;
/// About 40%.
const LARGE_SEVERITY: f64 = 0.33;

/// What one run on one shape showed.
#[derive(Debug, Clone, Default)]
pub struct Sighting {
    pub readings: Vec<Reading>,
    /// Of the slowest variant.
    pub build_seconds: f64,
    /// What went wrong on every side, and so is nobody's loss.
    pub shared_fault: Option<String>,
    /// Those of the last variant, if the run took profiles.
    pub grown: BTreeMap<LossMetric, Vec<GrownFunction>>,
}

#[derive(Debug, Clone)]
pub struct Reading {
    pub variant: String,
    pub metric: LossMetric,
    pub observation: Observation,
}

#[derive(Debug, Clone)]
pub enum Observation {
    /// Of the variant to the baseline.
    Ratio {
        value: f64,
        interval: Option<Interval>,
    },
    Fault(String),
}

impl Reading {
    /// The logarithm of the factor by which the variant is worse.
    pub fn severity(&self) -> f64 {
        match self.observation {
            Observation::Ratio { value, .. } => self.severity_of(value),
            Observation::Fault(_) => SEVERITY_OF_A_FAULT,
        }
    }

    fn severity_of(&self, ratio: f64) -> f64 {
        self.metric.times_worse(ratio.max(1e-6)).ln()
    }

    pub fn is_fault(&self) -> bool {
        matches!(self.observation, Observation::Fault(_))
    }

    pub fn is_large(&self) -> bool {
        self.severity() >= LARGE_SEVERITY
    }

    /// Whether it is large enough to matter, if it is real.
    pub fn is_suspicious(&self) -> bool {
        let smallest: f64 = match self.metric {
            LossMetric::Recall => 0.01,
            _ => 0.05,
        };
        self.severity() >= smallest.ln_1p()
    }

    /// Whether its whole interval shows a loss.
    pub fn is_certain_loss(&self) -> bool {
        let interval = match self.observation {
            Observation::Fault(_) => return true,
            Observation::Ratio { interval: None, .. } => return false,
            Observation::Ratio {
                interval: Some(interval),
                ..
            } => interval,
        };
        let least = self
            .severity_of(interval.low)
            .min(self.severity_of(interval.high));
        let negligible = match self.metric {
            LossMetric::Recall => 0.0,
            _ => SAME_WITHIN.ln_1p(),
        };
        self.is_suspicious() && least > negligible
    }
}

impl Sighting {
    pub fn of_run(run: &Run) -> Sighting {
        let seconds = run.variants.iter().filter_map(|variant| variant.seconds);
        let mut sighting = Sighting {
            build_seconds: seconds.fold(0.0, f64::max),
            ..Sighting::default()
        };
        if run.variants.iter().all(|variant| variant.fault().is_some()) {
            sighting.shared_fault = run.baseline().fault();
        } else {
            sighting
                .readings
                .extend(run.variants.iter().filter_map(fault));
        }
        for variant in &run.variants[1..] {
            sighting.readings.extend(ratios(run, variant));
        }
        sighting
    }

    pub fn reading(&self, variant: &str, metric: LossMetric) -> Option<&Reading> {
        let mut readings = self.readings.iter();
        readings.find(|reading| reading.variant == variant && reading.metric == metric)
    }
}

fn fault(variant: &Variant) -> Option<Reading> {
    Some(Reading {
        variant: variant.name.clone(),
        metric: match variant.error {
            Some(_) => LossMetric::Failure,
            None => LossMetric::Answers,
        },
        observation: Observation::Fault(variant.fault()?),
    })
}

fn ratios(run: &Run, variant: &Variant) -> Vec<Reading> {
    let name = &variant.name;
    let time = |comparison: Option<&Comparison>| {
        comparison.map(|found| Observation::Ratio {
            value: found.ratio,
            interval: found.interval,
        })
    };
    let of_rebuilds = |figures: fn(&Variant) -> Option<Vec<u64>>| {
        let (before, after) = (figures(run.baseline())?, figures(variant)?);
        let value = Some(mean(&after) / mean(&before)).filter(|ratio| ratio.is_finite())?;
        let interval = ratio_interval(&before, &after).map(Interval::from);
        Some(Observation::Ratio { value, interval })
    };
    let pages = |variant: &Variant| Some(variant.index.as_ref()?.rebuilt_pages.clone());
    let recalls = |variant: &Variant| Some(per_thousand(&variant.queries.as_ref()?.rebuilt_recall));
    let observations = [
        (LossMetric::BuildTime, time(run.time_comparison(name))),
        (LossMetric::QueryTime, time(run.query_comparison(name))),
        (LossMetric::WriteTime, time(run.write_comparison(name))),
        (LossMetric::Size, of_rebuilds(pages)),
        (LossMetric::Recall, of_rebuilds(recalls)),
    ];
    let mut readings = Vec::new();
    for (metric, observation) in observations {
        if let Some(observation) = observation {
            let variant = name.clone();
            readings.push(Reading {
                variant,
                metric,
                observation,
            });
        }
    }
    readings
}
