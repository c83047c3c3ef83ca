//! What it means when a screening was out of time, and each side then had that time to itself.

use std::time::Duration;

use super::reading::{Observation, Reading, Sighting};
use crate::record::Variant;
use crate::record::hunt::LossMetric;
use crate::units;

/// A side runs away only if another finishes in this share of the limit.
const RUNAWAY_FACTOR: u32 = 5;

pub enum Ending {
    Finished { took: Duration, times: SoloTimes },
    Failed(String),
    OutOfTime,
}

#[derive(Clone, Copy, Default)]
pub struct SoloTimes {
    pub build: Option<f64>,
    pub queries: Option<f64>,
    pub writes: Option<f64>,
}

pub struct SoloRun {
    pub variant: String,
    pub ending: Ending,
}

impl Ending {
    pub fn of_variant(variant: &Variant, took: Duration) -> Ending {
        if let Some(error) = &variant.error {
            return Ending::Failed(error.clone());
        }
        let times = SoloTimes {
            build: variant.seconds,
            queries: variant.queries.as_ref().and_then(|queries| queries.seconds),
            writes: variant.writes.as_ref().map(|writes| writes.seconds),
        };
        Ending::Finished { took, times }
    }

    fn took(&self) -> Option<Duration> {
        match self {
            Ending::Finished { took, .. } => Some(*took),
            _ => None,
        }
    }
}

impl Sighting {
    /// The first run is the baseline's.
    pub fn of_solo_runs(runs: &[SoloRun], limit: Duration) -> Sighting {
        let mut sighting = Sighting {
            build_seconds: limit.as_secs_f64(),
            ..Sighting::default()
        };
        let limit_text = units::seconds(limit.as_secs_f64());
        let Some(quickest) = runs.iter().filter_map(|run| run.ending.took()).min() else {
            sighting.shared_fault = Some(format!("failed or needed more than {limit_text}"));
            return sighting;
        };
        for (at, run) in runs.iter().enumerate() {
            let mut observe = |metric, observation| {
                sighting.readings.push(Reading {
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
                        LossMetric::Failure,
                        Observation::Fault(format!("failed: {error}")),
                    );
                }
                (Ending::OutOfTime, _) if quickest * RUNAWAY_FACTOR <= limit => {
                    let fault = format!(
                        "ran away: it had not finished after {limit_text}, where the other side took {}",
                        units::seconds(quickest.as_secs_f64())
                    );
                    observe(LossMetric::Failure, Observation::Fault(fault));
                }
                // It is at least this much slower, which a confirmation has the time to measure.
                (Ending::OutOfTime, Ending::Finished { took, .. }) => {
                    observe(LossMetric::BuildTime, ratio(limit.div_duration_f64(*took)));
                }
                (Ending::Finished { times, .. }, Ending::Finished { times: base, .. })
                    if at > 0 =>
                {
                    for (metric, after, before) in [
                        (LossMetric::BuildTime, times.build, base.build),
                        (LossMetric::QueryTime, times.queries, base.queries),
                        (LossMetric::WriteTime, times.writes, base.writes),
                    ] {
                        if let (Some(after), Some(before)) = (after, before) {
                            observe(metric, ratio(after / before));
                        }
                    }
                }
                _ => {}
            }
        }
        if sighting.readings.is_empty() {
            sighting.shared_fault = Some(format!("was too slow for a screening of {limit_text}"));
        }
        sighting
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(seconds: f64) -> Ending {
        Ending::Finished {
            took: Duration::from_secs_f64(seconds),
            times: SoloTimes {
                build: Some(seconds / 2.0),
                ..SoloTimes::default()
            },
        }
    }

    /// What is suspicious, with a limit of 20 s.
    fn suspects(old: Ending, new: Ending) -> Vec<String> {
        let runs = [("old", old), ("new", new)].map(|(name, ending)| SoloRun {
            variant: name.into(),
            ending,
        });
        let mut readings = Sighting::of_solo_runs(&runs, Duration::from_secs(20)).readings;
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
