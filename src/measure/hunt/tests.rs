//! The search, on losses that are written down beforehand.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;
use crate::error::{Error, Result};
use crate::record::Interval;
use crate::record::hunt::LossMetric;
use crate::spec::shape::{Feature, KeyType, RowOrder, TableShape};

const SORTED: Feature = Feature::Order(RowOrder::Sorted);
const NULLS: Feature = Feature::Nulls(0.5);
const WIDE: Feature = Feature::Width(200);

struct ScriptedScout {
    /// The true ratio of build times.
    truth: fn(&[Feature]) -> f64,
    /// How far a screening may be off.
    noise: f64,
    /// Half the width of a confirmation's interval.
    margin: f64,
    /// All of these have the same ratio.
    metrics: Vec<LossMetric>,
    random: Pcg64Mcg,
    seconds: f64,
    stops_after: f64,
}

impl ScriptedScout {
    fn sighting(&mut self, seconds: f64, value: f64, margin: f64) -> Result<Sighting> {
        self.seconds += seconds;
        if self.seconds > self.stops_after {
            return Err(Error::Stopped("interrupted".into()));
        }
        let interval = Some(Interval::from(value - margin..=value + margin));
        let reading = |metric: &LossMetric| Reading {
            variant: "patched".into(),
            metric: *metric,
            observation: Observation::Ratio { value, interval },
        };
        Ok(Sighting {
            readings: self.metrics.iter().map(reading).collect(),
            build_seconds: 0.02,
            ..Sighting::default()
        })
    }
}

impl Scout for ScriptedScout {
    fn screen(&mut self, shape: &TableShape) -> Result<Sighting> {
        let error = self.noise * self.random.random_range(-1.0..1.0);
        self.sighting(3.0, (self.truth)(shape.features()) + error, 0.01)
    }

    fn confirm(&mut self, suspects: &[Suspect]) -> Result<Sighting> {
        self.sighting(
            10.0,
            (self.truth)(suspects[0].shape.features()),
            self.margin,
        )
    }

    fn spent(&self) -> f64 {
        self.seconds / 300.0
    }
}

fn scout(truth: fn(&[Feature]) -> f64, noise: f64) -> ScriptedScout {
    ScriptedScout {
        truth,
        noise,
        margin: 0.03,
        metrics: vec![LossMetric::BuildTime],
        random: Pcg64Mcg::seed_from_u64(1),
        seconds: 0.0,
        stops_after: f64::MAX,
    }
}

fn run(scout: &mut ScriptedScout) -> Hunted {
    hunt(scout, TableShape::plain(KeyType::Text), false).unwrap()
}

fn losing_features(hunted: &Hunted) -> Vec<&[Feature]> {
    hunted
        .losses
        .iter()
        .map(|loss| loss.found.shape.features())
        .collect()
}

fn factor_if(features: &[Feature], needed: &[Feature], factor: f64) -> f64 {
    if needed.iter().all(|feature| features.contains(feature)) {
        factor
    } else {
        1.0
    }
}

#[test]
fn separate_losses_are_each_found_by_themselves_and_the_worst_comes_first() {
    let truth = |features: &[Feature]| {
        factor_if(features, &[SORTED], 1.3)
            * factor_if(features, &[NULLS], 2.0)
            * factor_if(features, &[WIDE], 1.5)
    };
    let hunted = run(&mut scout(truth, 0.03));
    assert_eq!(losing_features(&hunted), [[NULLS], [WIDE], [SORTED]]);
    assert_eq!(hunted.losses[0].found.shape.rows, 20_000);
}

#[test]
fn a_loss_that_needs_two_features_is_reduced_to_them() {
    let hunted = run(&mut scout(
        |features| factor_if(features, &[NULLS, WIDE], 2.0),
        0.03,
    ));
    assert_eq!(losing_features(&hunted), [[NULLS, WIDE]]);
}

#[test]
fn a_loss_on_every_table_is_told_once_on_the_plain_one() {
    let hunted = run(&mut scout(|_| 1.4, 0.03));
    assert_eq!(losing_features(&hunted), [[]; 1]);
    assert!(hunted.unconfirmed.is_empty());
}

#[test]
fn the_worst_of_many_noisy_screenings_is_no_loss() {
    let mut noisy = scout(|_| 1.0, 0.3);
    let hunted = run(&mut noisy);
    assert!(hunted.losses.is_empty());
    assert!(hunted.screened.len() > 30 && !hunted.unconfirmed.is_empty());
    assert!(noisy.seconds <= 315.0);
}

#[test]
fn a_stop_keeps_what_was_screened_and_claims_nothing() {
    let mut stopping = scout(|features| factor_if(features, &[SORTED], 2.0), 0.0);
    stopping.stops_after = 20.0;
    let hunted = run(&mut stopping);
    assert!(hunted.stopped.is_some() && hunted.losses.is_empty());
    assert_eq!(hunted.unconfirmed[0].shape.features(), [SORTED]);
}

#[test]
fn a_loss_that_the_interval_cannot_show_stays_open() {
    let mut vague = scout(|features| factor_if(features, &[SORTED], 1.12), 0.0);
    vague.margin = 0.11;
    let hunted = run(&mut vague);
    assert!(hunted.losses.is_empty() && hunted.dismissed == 0);
    assert_eq!(hunted.unconfirmed[0].shape.features(), [SORTED]);
}

#[test]
fn a_large_loss_on_the_plain_table_is_confirmed_first() {
    let mut stopping = scout(|_| 1.6, 0.0);
    stopping.stops_after = 17.0;
    let hunted = run(&mut stopping);
    assert_eq!(losing_features(&hunted), [[]; 1]);
    assert!(hunted.lacks_simple_shapes);
}

#[test]
fn one_confirmation_settles_all_that_a_simple_shape_loses_in() {
    let mut stopping = scout(|_| 1.6, 0.0);
    stopping.metrics.push(LossMetric::QueryTime);
    stopping.stops_after = 17.0;
    assert_eq!(run(&mut stopping).losses.len(), 2);
}

#[test]
fn another_kind_of_data_is_confirmed_before_more_of_the_same() {
    let truth = |features: &[Feature]| match features {
        [Feature::Order(_)] => 2.0,
        [NULLS] => 1.3,
        _ => 1.0,
    };
    let mut stopping = scout(truth, 0.0);
    // Screening goes on for 105 s, and a confirmation takes 10.
    stopping.stops_after = 130.0;
    assert_eq!(losing_features(&run(&mut stopping)), [[SORTED], [NULLS]]);
}
