//! Decides which samples to build, and what they say of the whole.

use super::needs::project_needs;
use super::sample::{SampleBuild, Trend};
use crate::error::{Error, Result};
use crate::measure::context::RunContext;
use crate::measure::diagnose::{Basis, DiagnosisInput, Fix};
use crate::measure::outcome::{Remarks, TriedFixes};
use crate::measure::stats::{Coverage, TableStats};
use crate::record::forecast::{Estimate, Needs};
use crate::record::{Diagnosis, DiagnosisKind, Index, TriedFix, Warning, Workers};
use crate::units;

const FIRST_PAGES: f64 = 12.0;
/// Without a budget of the user's, the samples get this share of the forecast, within these limits.
const SHARE_OF_THE_BUILD: f64 = 0.14;
const SHORTEST_BUDGET: f64 = 1.5;
const LONGEST_BUDGET: f64 = 300.0;
/// Growth of an unforeseen kind must not make one sample take for ever.
const LONGEST_STEP: f64 = 8.0;
/// The last two samples should be this far apart to show a trend.
const LAST_STEP: f64 = 4.0;
/// A shorter build shows little but its fixed costs, so the next sample is worth any budget of ours.
const SHORTEST_TELLING_SECONDS: f64 = 0.05;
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

    /// On the last sample, which built in `seconds`. `fix` is meant for the whole table.
    fn try_fix(&mut self, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>>;
}

#[derive(Debug, Default)]
pub struct Sampling {
    pub stats: TableStats,
    scales_settings: bool,
    empty: SampleBuild,
    /// Smallest first, and at least one.
    pub samples: Vec<SampleBuild>,
    tried_fixes: TriedFixes,
    pub spent_seconds: f64,
    pub remarks: Remarks,
    /// Why it ended early.
    pub stopped: Option<Error>,
}

pub struct Projection {
    pub seconds: Estimate,
    pub needs: Needs,
    pub diagnoses: Vec<Diagnosis>,
}

/// A sample that fails ends it, as the real build would fail too. A stop keeps those that finished.
pub fn sample(
    bench: &mut dyn SampleBench,
    budget: Option<f64>,
    context: &RunContext,
) -> Result<Sampling> {
    let mut sampling = Sampling {
        empty: bench.build(0.0, context)?,
        stats: bench.stats().clone(),
        scales_settings: bench.scales_settings(),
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
            context.ui.doing(&format!("building {place}"));
            let built = bench
                .build(share, context)
                .map_err(|error| error.at(place))?;
            self.spent_seconds += built.total_seconds;
            self.stats = bench.stats().clone();
            if share == 1.0 {
                self.stats.rows = built.rows;
            }
            self.samples.push(built);
            next = self.next_share(share, budget);
        }
        Ok(())
    }

    fn trend(&self, rows: u64) -> Trend<'_> {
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
        let own_budget = SHARE_OF_THE_BUILD * whole.seconds(&self.stats).value;
        let left = budget.unwrap_or(own_budget.clamp(SHORTEST_BUDGET, LONGEST_BUDGET))
            - self.spent_seconds;
        let mut affordable = 1.0;
        while affordable < room && self.cost_of_next(2.0 * affordable) <= left {
            affordable *= 2.0;
        }
        if budget.is_none() && whole.last.seconds < SHORTEST_TELLING_SECONDS {
            affordable = affordable.max(LAST_STEP.min(room));
        }
        if affordable > LONGEST_STEP {
            Some(share * LONGEST_STEP.min(affordable / LAST_STEP))
        } else if affordable > 1.0 {
            Some(share * affordable)
        } else if budget.is_none()
            && (whole.earlier.is_none() || self.scales_settings && self.has_missed_the_cliff())
        {
            Some(share * 2.0)
        } else {
            None
        }
    }

    /// Whether the whole graph will outgrow the memory, and the last sample's hardly did.
    pub fn has_missed_the_cliff(&self) -> bool {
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
        let seconds = self.trend(0).last.seconds;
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

    fn seconds(&self) -> Estimate {
        let trend = self.trend(self.stats.rows);
        let in_memory = self
            .tried_fixes
            .get(&DiagnosisKind::MemoryCliff)
            .filter(|_| !trend.is_whole());
        let share =
            in_memory.and_then(|tried_fix| trend.share_of_disk_time(&self.stats, tried_fix));
        let seconds = trend
            .seconds(&self.stats)
            .map(|seconds| seconds * share.unwrap_or(1.0));
        // Workers that no sample had may win nothing, or their full share.
        let most_speedup = self.processes_beyond_the_samples();
        Estimate {
            value: seconds.value / most_speedup.sqrt(),
            low: seconds.low / most_speedup,
            high: seconds.high,
        }
    }

    /// How many times the last sample's processes the whole build will have.
    fn processes_beyond_the_samples(&self) -> f64 {
        if self.scales_settings {
            return 1.0;
        }
        let processes = |workers: u32| f64::from(1 + workers);
        let sampled = self.trend(0).last.usage.workers.requested;
        (processes(self.needs().workers) / processes(sampled)).max(1.0)
    }

    fn needs(&self) -> Needs {
        project_needs(&self.stats, &self.empty, &self.samples)
    }

    /// What is projected of the whole build.
    fn with_diagnosis_input<T>(&self, judge: impl FnOnce(&DiagnosisInput) -> T) -> T {
        let (needs, last) = (self.needs(), self.trend(0).last);
        let spills = self.stats.sort_spills(last.usage.sort_size(), last.rows) == Some(true);
        let index = Index {
            bytes: needs.index_bytes.value as u64,
            ..Index::default()
        };
        judge(&DiagnosisInput {
            name: "the build",
            basis: Basis::Forecast,
            stats: Some(&self.stats),
            seconds: Some(self.seconds().value),
            workers: Some(Workers {
                requested: needs.workers,
                started: needs.workers,
            }),
            spilled_bytes: Some(needs.temp_bytes.value as u64).filter(|bytes| spills && *bytes > 0),
            memory_needed: needs.memory_bytes,
            index: Some(&index),
            most_index_bytes: Some(needs.index_bytes.high as u64),
            ..DiagnosisInput::default()
        })
    }

    pub fn project(&self) -> Projection {
        Projection {
            seconds: self.seconds(),
            needs: self.needs(),
            diagnoses: self.with_diagnosis_input(|input| input.diagnoses(&self.tried_fixes)),
        }
    }

    /// What makes the forecast less sure than its range says.
    pub fn doubts(&self) -> Vec<Warning> {
        if self.trend(self.stats.rows).is_whole() {
            return Vec::new();
        }
        let mut doubts = Vec::from_iter(self.why_too_small());
        if self.stats.clusters_in_memory() {
            doubts.push(Warning::ClusteringUnseen);
        }
        doubts
    }

    fn why_too_small(&self) -> Option<Warning> {
        const FURTHEST_TESTED: f64 = 200.0;
        let trend = self.trend(self.stats.rows);
        if self.has_missed_the_cliff() {
            Some(Warning::CliffUnseen {
                is_on_own_cluster: self.scales_settings,
            })
        } else if trend.earlier.is_none() {
            Some(Warning::OneSample)
        } else if let Some(rows) = self.too_few_covered() {
            Some(Warning::FewRowsIndexed { rows })
        } else if trend.reach > FURTHEST_TESTED {
            Some(Warning::FarBeyondSamples {
                factor: trend.reach,
            })
        } else {
            None
        }
    }

    /// The rows of the last sample that a partial index holds, if they leave much to chance. Rows
    /// that lie together are sampled together, so it also matters how few pages they could fill.
    fn too_few_covered(&self) -> Option<u64> {
        const FEWEST_ROWS: f64 = 500.0;
        const FEWEST_PAGES: f64 = 30.0;
        let Coverage::Share(share) = self.stats.coverage else {
            return None;
        };
        let trend = self.trend(self.stats.rows);
        let rows = share * trend.last.rows as f64;
        let pages = share * self.stats.pages as f64 / trend.reach;
        (rows < FEWEST_ROWS || pages < FEWEST_PAGES).then_some(rows.round() as u64)
    }
}
