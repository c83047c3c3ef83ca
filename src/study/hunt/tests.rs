//! The search, on losses that are written down beforehand.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::reading::{Observation, Reading, ShapeResult};
use super::search::{HuntResult, ShapeRunner, hunt};
use super::suspect::Suspect;
use crate::config::shape::{Feature, KeyType, RowOrder, TableShape};
use crate::error::{Error, Result};
use crate::record::hunt::LossKind;
use crate::record::{Interval, Quantity};

const SORTED: Feature = Feature::Order(RowOrder::Sorted);
const NULLS: Feature = Feature::Nulls(0.5);
const WIDE: Feature = Feature::Width(200);

struct ScriptedShapeRunner {
    /// The true ratio of build times.
    truth: fn(&[Feature]) -> f64,
    /// How far a screening may be off.
    noise: f64,
    /// Half the width of a confirmation's interval.
    margin: f64,
    /// All of these have the same ratio.
    metrics: Vec<LossKind>,
    random: Pcg64Mcg,
    seconds: f64,
    stops_after: f64,
}

impl ScriptedShapeRunner {
    fn shape_result(&mut self, seconds: f64, value: f64, margin: f64) -> Result<ShapeResult> {
        self.seconds += seconds;
        if self.seconds > self.stops_after {
            return Err(Error::Stopped("interrupted".into()));
        }
        let interval = Some(Interval::from(value - margin..=value + margin));
        let reading = |metric: &LossKind| Reading {
            variant: "patched".into(),
            metric: *metric,
            observation: Observation::Ratio { value, interval },
        };
        Ok(ShapeResult {
            readings: self.metrics.iter().map(reading).collect(),
            build_seconds: 0.02,
            ..ShapeResult::default()
        })
    }
}

impl ShapeRunner for ScriptedShapeRunner {
    fn screen(&mut self, shape: &TableShape) -> Result<ShapeResult> {
        let error = self.noise * self.random.random_range(-1.0..1.0);
        self.shape_result(3.0, (self.truth)(shape.features()) + error, 0.01)
    }

    fn confirm(&mut self, suspects: &[Suspect]) -> Result<ShapeResult> {
        self.shape_result(
            10.0,
            (self.truth)(suspects[0].shape.features()),
            self.margin,
        )
    }

    fn spent(&self) -> f64 {
        self.seconds / 300.0
    }
}

fn shapes(truth: fn(&[Feature]) -> f64, noise: f64) -> ScriptedShapeRunner {
    ScriptedShapeRunner {
        truth,
        noise,
        margin: 0.03,
        metrics: vec![LossKind::Worse(Quantity::BuildTime)],
        random: Pcg64Mcg::seed_from_u64(1),
        seconds: 0.0,
        stops_after: f64::MAX,
    }
}

fn run(shapes: &mut ScriptedShapeRunner) -> HuntResult {
    hunt(shapes, TableShape::plain(KeyType::Text), false).unwrap()
}

fn losing_features(result: &HuntResult) -> Vec<&[Feature]> {
    result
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
    let result = run(&mut shapes(truth, 0.03));
    assert_eq!(losing_features(&result), [[NULLS], [WIDE], [SORTED]]);
    assert_eq!(result.losses[0].found.shape.rows, 20_000);
}

#[test]
fn a_loss_that_needs_two_features_is_reduced_to_them() {
    let result = run(&mut shapes(
        |features| factor_if(features, &[NULLS, WIDE], 2.0),
        0.03,
    ));
    assert_eq!(losing_features(&result), [[NULLS, WIDE]]);
}

#[test]
fn a_loss_on_every_table_is_told_once_on_the_plain_one() {
    let result = run(&mut shapes(|_| 1.4, 0.03));
    assert_eq!(losing_features(&result), [[]; 1]);
    assert!(result.unconfirmed.is_empty());
}

#[test]
fn the_worst_of_many_noisy_screenings_is_no_loss() {
    let mut noisy = shapes(|_| 1.0, 0.3);
    let result = run(&mut noisy);
    assert!(result.losses.is_empty());
    assert!(result.screened.len() > 30 && !result.unconfirmed.is_empty());
    assert!(noisy.seconds <= 315.0);
}

#[test]
fn a_stop_keeps_what_was_screened_and_claims_nothing() {
    let mut stopping = shapes(|features| factor_if(features, &[SORTED], 2.0), 0.0);
    stopping.stops_after = 20.0;
    let result = run(&mut stopping);
    assert!(result.stopped.is_some() && result.losses.is_empty());
    assert_eq!(result.unconfirmed[0].shape.features(), [SORTED]);
}

#[test]
fn a_loss_that_the_interval_cannot_show_stays_open() {
    let mut vague = shapes(|features| factor_if(features, &[SORTED], 1.12), 0.0);
    vague.margin = 0.11;
    let result = run(&mut vague);
    assert!(result.losses.is_empty() && result.dismissed == 0);
    assert_eq!(result.unconfirmed[0].shape.features(), [SORTED]);
}

#[test]
fn a_large_loss_on_the_plain_table_is_confirmed_first() {
    let mut stopping = shapes(|_| 1.6, 0.0);
    stopping.stops_after = 17.0;
    let result = run(&mut stopping);
    assert_eq!(losing_features(&result), [[]; 1]);
    assert!(result.lacks_simple_shapes);
}

#[test]
fn one_confirmation_settles_all_that_a_simple_shape_loses_in() {
    let mut stopping = shapes(|_| 1.6, 0.0);
    stopping.metrics.push(LossKind::Worse(Quantity::QueryTime));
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
    let mut stopping = shapes(truth, 0.0);
    // Screening goes on for 105 s, and a confirmation takes 10.
    stopping.stops_after = 130.0;
    assert_eq!(losing_features(&run(&mut stopping)), [[SORTED], [NULLS]]);
}
