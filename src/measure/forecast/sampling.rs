//! Decides which samples to build.

use super::projection::WalLogging;
use super::sample::{SampleBuild, Trend};
use crate::error::{Error, Result};
use crate::measure::context::RunContext;
use crate::measure::diagnose::Fix;
use crate::measure::outcome::{Remarks, TriedFixes};
use crate::measure::stats::TableStats;
use crate::record::TriedFix;
use crate::record::forecast::Figure;
use crate::units;

const FIRST_PAGES: f64 = 12.0;
/// Without a budget of the user's, the samples get this share of the forecast, within these limits.
const SHARE_OF_THE_BUILD: f64 = 0.14;
const SHORTEST_BUDGET: f64 = 1.5;
const LONGEST_BUDGET: f64 = 300.0;
/// Samples that are still too short to tell may take as long as the build, or else this long.
const SHORTEST_BUDGET_TO_TELL: f64 = 10.0;
/// Growth of an unforeseen kind must not make one sample take for ever.
const LONGEST_STEP: f64 = 8.0;
/// The last two samples should be this far apart to show a trend.
const LAST_STEP: f64 = 4.0;
/// The trend is stable once a sample of this length changes the forecast by less than this factor.
const STABLE_SECONDS: f64 = 10.0;
const STABLE_CHANGE: f64 = 1.1;

pub trait SampleBench {
    /// The statistics of the whole table, as far as the samples so far have shown it.
    fn stats(&self) -> &TableStats;

    /// Whether a sample gets the workers of the whole build, and its share of the memory.
    fn scales_settings(&self) -> bool;

    /// On this share of the table's pages, which may be none.
    fn build(&mut self, share: f64, context: &RunContext) -> Result<SampleBuild>;

    /// Builds the last sample again, and returns its seconds.
    fn repeat(&mut self, context: &RunContext) -> Result<f64>;

    fn wal_logging(&self) -> WalLogging;

    /// On the last sample, which built in `seconds`. `fix` is meant for the whole table.
    fn try_fix(&mut self, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>>;
}

#[derive(Debug, Default)]
pub struct Sampling {
    /// What a sentence calls the build.
    pub(super) name: String,
    pub stats: TableStats,
    pub(super) scales_settings: bool,
    pub(super) wal_logging: WalLogging,
    pub(super) empty: SampleBuild,
    /// Smallest first, and at least one.
    pub samples: Vec<SampleBuild>,
    pub(super) tried_fixes: TriedFixes,
    pub spent_seconds: f64,
    pub remarks: Remarks,
    /// Why it ended early.
    pub stopped: Option<Error>,
}

/// A sample that fails ends it, as the real build would fail too. A stop keeps those that finished.
pub fn sample(
    bench: &mut dyn SampleBench,
    name: &str,
    budget: Option<f64>,
    context: &RunContext,
) -> Result<Sampling> {
    let mut sampling = Sampling {
        empty: bench.build(0.0, context)?,
        stats: bench.stats().clone(),
        scales_settings: bench.scales_settings(),
        name: name.into(),
        wal_logging: bench.wal_logging(),
        ..Sampling::default()
    };
    let ended = sampling
        .grow(bench, budget, context)
        .and_then(|()| sampling.try_fixes(bench, context));
    match ended {
        Err(error) if !error.is_stop() || !sampling.has_rows() => Err(error),
        ended => Ok(Sampling {
            stopped: ended.err(),
            ..sampling
        }),
    }
}

impl Sampling {
    fn has_rows(&self) -> bool {
        self.samples.last().is_some_and(|last| last.rows > 0)
    }

    fn grow(
        &mut self,
        bench: &mut dyn SampleBench,
        budget: Option<f64>,
        context: &RunContext,
    ) -> Result<()> {
        // With powers of two, what doubles as an index grows is at the same stage in every sample.
        let first = (FIRST_PAGES / self.stats.pages.max(1) as f64)
            .log2()
            .ceil()
            .exp2();
        let mut next = Some(first.min(1.0));
        while let Some(share) = next {
            let place = format!(
                "a sample of {}% of the table",
                units::three_digits(100.0 * share)
            );
            context
                .ui
                .doing(&format!("{}: building {place}", self.name));
            let built = bench
                .build(share, context)
                .map_err(|error| error.at(place))?;
            self.spent_seconds += built.total_seconds;
            self.stats = bench.stats().clone();
            if share == 1.0 {
                self.stats.rows = built.rows;
            }
            self.samples.push(built);
            self.repeat_if_decisive(bench, context)?;
            next = self.next_share(share, budget);
        }
        Ok(())
    }

    /// One slow sample can multiply the forecast, and noise only ever adds time.
    fn repeat_if_decisive(
        &mut self,
        bench: &mut dyn SampleBench,
        context: &RunContext,
    ) -> Result<()> {
        if !self.trend(self.stats.rows).has_one_steep_step(&self.stats) {
            return Ok(());
        }
        let again = bench.repeat(context)?;
        self.spent_seconds += again;
        let last = self.samples.last_mut().expect("a step has samples");
        last.seconds = last.seconds.min(again);
        Ok(())
    }

    /// Whether a figure cannot be told without a larger sample, which is then worth more than our own
    /// budget.
    fn needs_larger_sample(&self) -> bool {
        let (whole, seconds) = (self.trend(self.stats.rows), self.seconds());
        let can_close = self.scales_settings || !self.has_missed_the_cliff();
        let is_vague = whole.has_one_steep_step(&self.stats) && Figure::Seconds.is_vague(seconds);
        let is_worth_it = self.spent_seconds < seconds.value.clamp(SHORTEST_BUDGET, LONGEST_BUDGET);
        let is_short = whole.last.seconds + whole.last.handling_seconds < SHORTEST_BUDGET;
        whole.earlier.is_none()
            || (whole.may_be_steep(&self.stats) && is_short)
            || (self.why_time_is_open().is_some() && can_close)
            || ((is_vague || whole.is_mostly_spare()) && is_worth_it)
    }

    pub(super) fn trend(&self, rows: u64) -> Trend<'_> {
        Trend::new(&self.empty, &self.samples, rows)
    }

    fn next_share(&self, share: f64, budget: Option<f64>) -> Option<f64> {
        let room = 1.0 / share;
        if room == 1.0 || self.is_stable() {
            return None;
        }
        if !self.has_rows() {
            return Some(share * room.min(LONGEST_STEP));
        }
        let whole = self.trend(self.stats.rows);
        let seconds = whole.seconds(&self.stats).value;
        let own_budget = SHARE_OF_THE_BUILD * seconds;
        let left = budget.unwrap_or(own_budget.clamp(SHORTEST_BUDGET, LONGEST_BUDGET))
            - self.spent_seconds;
        let mut affordable = 1.0;
        while affordable < room && self.cost_of_next(2.0 * affordable) <= left {
            affordable *= 2.0;
        }
        if let (None, Some(shortfall)) = (budget, whole.too_short_by()) {
            let step = shortfall.log2().ceil().exp2().min(LAST_STEP).min(room);
            let most = seconds.clamp(SHORTEST_BUDGET_TO_TELL, LONGEST_BUDGET);
            if self.spent_seconds + self.cost_of_next(step) < most {
                affordable = affordable.max(step);
            }
        }
        if affordable > LONGEST_STEP {
            Some(share * LONGEST_STEP.min(affordable / LAST_STEP))
        } else if affordable > 1.0 {
            Some(share * affordable)
        } else if budget.is_none() && self.needs_larger_sample() {
            Some(share * 2.0)
        } else {
            None
        }
    }

    /// Whether the whole graph will outgrow the memory, and the last sample's hardly did.
    pub(super) fn has_missed_the_cliff(&self) -> bool {
        if self.trend(self.stats.rows).is_whole() {
            return false;
        }
        let fitted = self.trend(0).share_fitted(&self.stats).unwrap_or(1.0);
        let fitting = self.stats.share_in_graph_memory();
        fitting.is_some_and(|share| share < 1.0) && fitted > 0.75
    }

    /// The seconds of a sample that is `step` times the last, with the fixes that would be tried on it.
    fn cost_of_next(&self, step: f64) -> f64 {
        let last = self.trend(0).last;
        let fixed = self.empty.total_seconds;
        let build = self
            .trend((last.rows as f64 * step) as u64)
            .seconds(&self.stats)
            .value;
        let builds = 1 + self.with_diagnosis_input(|input| input.fixes().len());
        fixed + step * last.handling_seconds + builds as f64 * build
    }

    fn is_stable(&self) -> bool {
        let [earlier @ .., last] = &self.samples[..] else {
            return false;
        };
        if earlier.len() < 2 || last.seconds < STABLE_SECONDS {
            return false;
        }
        let forecast = |samples| {
            Trend::new(&self.empty, samples, self.stats.rows)
                .seconds(&self.stats)
                .value
        };
        (forecast(&self.samples) / forecast(earlier)).ln().abs() < STABLE_CHANGE.ln()
    }

    fn try_fixes(&mut self, bench: &mut dyn SampleBench, context: &RunContext) -> Result<()> {
        let (whole, seconds) = (self.trend(self.stats.rows), self.trend(0).last.seconds);
        // A fix would be judged by its fixed costs.
        if !whole.is_whole() && whole.too_short_by().is_some() {
            return Ok(());
        }
        for (kind, fix) in self.with_diagnosis_input(|input| input.fixes()) {
            context.ui.doing(&format!("trying {fix}"));
            let started = std::time::Instant::now();
            let result = bench.try_fix(&fix, seconds);
            self.spent_seconds += started.elapsed().as_secs_f64();
            let tried_fix = fix.unless_failed(result, &mut self.remarks)?;
            self.tried_fixes
                .extend(tried_fix.map(|tried_fix| (kind, tried_fix)));
        }
        Ok(())
    }
}
