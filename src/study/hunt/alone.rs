//! What it means when a screening was out of time, and each side then had that time to itself.

use std::collections::BTreeMap;
use std::time::Duration;

use super::reading::{Observation, Reading, ShapeResult};
use crate::record::hunt::{FaultKind, LossKind};
use crate::record::{Quantity, Variant};
use crate::units;

/// A side runs away only if another finishes in this share of the limit.
const RUNAWAY_FACTOR: u32 = 5;

pub enum Ending {
    Finished { took: Duration, times: SoloTimes },
    Failed(String),
    OutOfTime,
}

/// The median of each time that it has.
pub type SoloTimes = BTreeMap<Quantity, f64>;

pub struct SoloRun {
    pub variant: String,
    pub ending: Ending,
}

impl Ending {
    pub fn of_variant(variant: &Variant, took: Duration) -> Ending {
        if let Some(error) = &variant.error {
            return Ending::Failed(error.clone());
        }
        let median = |quantity: Quantity| Some((quantity, quantity.median_seconds(variant)?));
        let times = Quantity::times().filter_map(median).collect();
        Ending::Finished { took, times }
    }

    fn took(&self) -> Option<Duration> {
        match self {
            Ending::Finished { took, .. } => Some(*took),
            _ => None,
        }
    }
}

impl ShapeResult {
    /// The first run is the baseline's.
    pub fn of_solo_runs(runs: &[SoloRun], limit: Duration) -> ShapeResult {
        let mut shape_result = ShapeResult {
            build_seconds: limit.as_secs_f64(),
            ..ShapeResult::default()
        };
        let limit_text = units::seconds(limit.as_secs_f64());
        let Some(quickest) = runs.iter().filter_map(|run| run.ending.took()).min() else {
            shape_result.shared_fault = Some(format!("failed or needed more than {limit_text}"));
            return shape_result;
        };
        for (at, run) in runs.iter().enumerate() {
            let mut observe = |metric, observation| {
                shape_result.readings.push(Reading {
                    variant: run.variant.clone(),
                    metric,
                    observation,
                });
            };
            let ratio = |value| Observation::Ratio {
                value,
                interval: None,
            };
            match (&run.ending, &runs[0].ending) {
                (Ending::Failed(error), _) => {
                    observe(
                        LossKind::Fault(FaultKind::Failure),
                        Observation::Fault(format!("failed: {error}")),
                    );
                }
                (Ending::OutOfTime, _) if quickest * RUNAWAY_FACTOR <= limit => {
                    let fault = format!(
                        "ran away: it had not finished after {limit_text}, where the other side took {}",
                        units::seconds(quickest.as_secs_f64())
                    );
                    observe(
                        LossKind::Fault(FaultKind::Failure),
                        Observation::Fault(fault),
                    );
                }
                // It is at least this much slower, which a confirmation has the time to measure.
                (Ending::OutOfTime, Ending::Finished { took, .. }) => {
                    observe(
                        LossKind::Worse(Quantity::BuildTime),
                        ratio(limit.div_duration_f64(*took)),
                    );
                }
                (Ending::Finished { times, .. }, Ending::Finished { times: base, .. })
                    if at > 0 =>
                {
                    for (quantity, after) in times {
                        if let Some(before) = base.get(quantity) {
                            observe(LossKind::Worse(*quantity), ratio(after / before));
                        }
                    }
                }
                _ => {}
            }
        }
        if shape_result.readings.is_empty() {
            shape_result.shared_fault =
                Some(format!("was too slow for a screening of {limit_text}"));
        }
        shape_result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(seconds: f64) -> Ending {
        Ending::Finished {
            took: Duration::from_secs_f64(seconds),
            times: [(Quantity::BuildTime, seconds / 2.0)].into(),
        }
    }

    /// What is suspicious, with a limit of 20 s.
    fn suspects(old: Ending, new: Ending) -> Vec<String> {
        let runs = [("old", old), ("new", new)].map(|(name, ending)| SoloRun {
            variant: name.into(),
            ending,
        });
        let mut readings = ShapeResult::of_solo_runs(&runs, Duration::from_secs(20)).readings;
        readings.retain(Reading::is_suspicious);
        let in_words = |found: &Reading| format!("{} {}", found.variant, found.metric.name());
        readings.iter().map(in_words).collect()
    }

    #[test]
    fn a_side_that_is_far_slower_is_a_suspect_whether_or_not_it_finishes() {
        assert_eq!(suspects(after(1.0), after(16.0)), ["new build time"]);
        assert_eq!(suspects(after(8.0), Ending::OutOfTime), ["new build time"]);
        assert_eq!(suspects(after(1.0), Ending::OutOfTime), ["new failures"]);
        assert!(suspects(after(15.0), after(15.0)).is_empty());
    }

    #[test]
    fn a_side_that_fails_at_once_has_not_finished() {
        let failed = || Ending::Failed("no".into());
        assert_eq!(suspects(failed(), after(16.0)), ["old failures"]);
        assert!(suspects(failed(), Ending::OutOfTime).is_empty());
    }
}
