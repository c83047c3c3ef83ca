//! The choice of samples and the projection of time, on builds whose cost is a formula.

use super::sampling::Sampling;
use super::*;
use crate::error::{Error, Result};
use crate::measure::scripted::silent_context;
use crate::measure::{Fix, RunContext, TableStats};
use crate::record::TriedFix;
use crate::record::forecast::Figure;

struct Formula {
    stats: TableStats,
    seconds: fn(f64) -> f64,
    /// What any build takes besides, with or without rows.
    fixed_seconds: f64,
    /// A larger sample is interrupted.
    largest_share: f64,
    last_rows: f64,
    /// The first build of a sample with at least this many rows takes three times as long.
    disturbed_from: f64,
}

impl Formula {
    fn new(rows: u64, seconds: fn(f64) -> f64) -> Formula {
        let stats = TableStats {
            rows,
            pages: rows / 100,
            largest_part_pages: rows / 100,
            ..TableStats::default()
        };
        Formula {
            stats,
            seconds,
            fixed_seconds: 0.0,
            largest_share: 1.0,
            last_rows: 0.0,
            disturbed_from: f64::INFINITY,
        }
    }

    fn sample(&mut self, budget: Option<f64>) -> Sampling {
        sample(self, "the build", budget, &silent_context()).unwrap()
    }
}

impl SampleBench for Formula {
    fn stats(&self) -> &TableStats {
        &self.stats
    }

    fn scales_settings(&self) -> bool {
        true
    }

    fn build(&mut self, share: f64, _: &RunContext) -> Result<SampleBuild> {
        if share > self.largest_share {
            return Err(Error::Stopped("interrupted".into()));
        }
        let rows = share * self.stats.rows as f64;
        self.last_rows = rows;
        let seconds = if rows >= self.disturbed_from {
            3.0 * (self.seconds)(rows)
        } else if rows > 0.0 {
            (self.seconds)(rows)
        } else {
            0.0
        } + self.fixed_seconds;
        Ok(SampleBuild {
            rows: rows as u64,
            seconds,
            total_seconds: seconds + 0.05,
            ..SampleBuild::default()
        })
    }

    fn repeat(&mut self, _: &RunContext) -> Result<f64> {
        Ok((self.seconds)(self.last_rows) + self.fixed_seconds)
    }

    fn wal_logging(&self) -> WalLogging {
        WalLogging::AsSampled
    }

    fn try_fix(&mut self, _: &Fix, _: f64) -> Result<Option<TriedFix>> {
        Ok(None)
    }
}

const SORTING: fn(f64) -> f64 = |rows| 1e-7 * rows * rows.ln();

#[test]
fn each_kind_of_growth_is_foreseen_for_a_fifth_of_its_time() {
    let quadratic = |rows: f64| 1e-6 * rows + 1e-11 * rows * rows;
    let fixed_cost = |rows: f64| 2.0 + 1e-5 * rows;
    for formula in [SORTING, quadratic, fixed_cost] {
        let sampling = Formula::new(20_000_000, formula).sample(None);
        let (forecast, truth) = (sampling.seconds(), formula(2e7));
        assert!(
            (0.8..1.25).contains(&(forecast.value / truth)),
            "{forecast:?} for {truth}"
        );
        assert!((forecast.low..forecast.high).contains(&truth));
        assert!(sampling.spent_seconds < truth / 5.0);
    }
}

/// Such as the start of a worker for each of many partitions.
fn with_fixed_costs(seconds: f64) -> Formula {
    Formula {
        fixed_seconds: seconds,
        ..Formula::new(20_000_000, SORTING)
    }
}

#[test]
fn samples_grow_until_their_rows_outweigh_the_fixed_costs() {
    for fixed in [0.06, 0.3, 1.0] {
        let (sampling, truth) = (with_fixed_costs(fixed).sample(None), fixed + SORTING(2e7));
        let ratio = sampling.seconds().value / truth;
        assert!((0.8..1.25).contains(&ratio), "{ratio} with {fixed}");
        assert!(sampling.spent_seconds < truth / 2.0, "{sampling:?}");
    }
}

#[test]
fn a_budget_that_shows_only_fixed_costs_gives_no_time() {
    let forecast = with_fixed_costs(0.3).sample(Some(1.0)).seconds();
    assert!(Figure::Seconds.is_vague(forecast), "{forecast:?}");
    assert!((forecast.low..forecast.high).contains(&(0.3 + SORTING(2e7))));
}

#[test]
fn a_btree_grows_as_a_sort_does() {
    let mut bench = Formula::new(2_000_000_000, SORTING);
    bench.stats.method = "btree".into();
    let ratio = bench.sample(Some(2.0)).seconds().value / SORTING(2e9);
    assert!((0.95..1.05).contains(&ratio), "{ratio}");
}

#[test]
fn a_bloated_partition_sorts_no_more_than_its_rows() {
    let stats = TableStats {
        method: "btree".into(),
        rows: 1_000_000,
        pages: 12_000,
        largest_part_pages: 3_000,
        parts: 10,
        ..TableStats::default()
    };
    let mut sample = built((100_000, 1.0));
    (sample.largest_part_share, sample.usage.temp_bytes) = (Some(0.1), 1_000_000);
    let needs = project_needs(&stats, &SampleBuild::default(), &[sample]);
    assert_eq!(needs.temp_bytes.value, 1e7);
}

#[test]
fn a_small_table_is_built_whole() {
    let sampling = Formula::new(50_000, SORTING).sample(None);
    assert_eq!(sampling.seconds().value, SORTING(5e4));
}

#[test]
fn a_budget_is_kept_and_not_used_up_once_the_trend_is_stable() {
    let spent = |budget| {
        Formula::new(2_000_000_000, SORTING)
            .sample(Some(budget))
            .spent_seconds
    };
    assert!((1.0..=5.0).contains(&spent(5.0)));
    assert!(spent(3000.0) < 200.0);
}

#[test]
fn a_stop_keeps_the_samples_that_finished_and_says_what_they_cannot_show() {
    let mut bench = Formula::new(20_000_000, SORTING);
    bench.largest_share = 1e-4;
    let sampling = bench.sample(None);
    assert!(sampling.stopped.is_some());
    assert!(
        sampling
            .doubts()
            .unwrap()
            .to_string()
            .starts_with("one sample")
    );
}

#[test]
fn a_sample_that_would_multiply_the_forecast_is_built_again() {
    let mut bench = Formula::new(20_000_000, SORTING);
    let undisturbed = bench.sample(None);
    bench.disturbed_from = undisturbed.samples.last().unwrap().rows as f64;
    assert_eq!(bench.sample(None).seconds(), undisturbed.seconds());
}

fn built((rows, seconds): (u64, f64)) -> SampleBuild {
    SampleBuild {
        rows,
        seconds,
        ..SampleBuild::default()
    }
}

#[test]
fn one_slow_sample_is_not_taken_for_quadratic_growth() {
    let samples = [(8_000, 0.024), (64_000, 0.192), (128_000, 0.55)].map(built);
    let forecast = sample::Trend::new(&SampleBuild::default(), &samples, 4_000_000)
        .seconds(&TableStats::default());
    assert!(forecast.value < 2.0 * 12.0, "{forecast:?}");
}

#[test]
fn growth_that_noise_may_hide_is_not_ruled_out() {
    let (empty, stats) = (built((0, 0.004)), TableStats::default());
    let samples = [(3_000, 0.012), (24_000, 0.12)].map(built);
    let trend = sample::Trend::new(&empty, &samples, 200_000);
    let forecast = trend.seconds(&stats);
    assert!(trend.may_be_steep(&stats));
    assert!(forecast.high > 3.0 * forecast.value, "{forecast:?}");
}
