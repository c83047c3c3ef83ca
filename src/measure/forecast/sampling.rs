//! Decides which samples to build, and what they say of the whole.

use super::needs::project_needs;
use super::sample::{SampleBuild, Trend};
use crate::error::{Error, Result};
use crate::measure::diagnose::{Case, Remedy, Standpoint};
use crate::measure::host::Host;
use crate::measure::outcome::{Cures, Remarks, ServerUsage};
use crate::measure::survey::{Coverage, Survey};
use crate::record::forecast::{Estimate, Needs};
use crate::record::{Diagnosis, DiagnosisKind, Index, TriedCure, Workers};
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
    /// Of the whole table, as far as the samples so far have shown it.
    fn survey(&self) -> &Survey;

    /// Whether a sample gets the workers of the whole build, and its share of the memory.
    fn scales_settings(&self) -> bool;

    /// On this share of the table's pages, which may be none.
    fn build(&mut self, share: f64, host: &Host) -> Result<SampleBuild>;

    /// On the last sample, which built in `seconds`. `remedy` is meant for the whole table.
    fn try_remedy(&mut self, remedy: &Remedy, seconds: f64) -> Result<Option<TriedCure>>;
}

#[derive(Debug, Default)]
pub struct Sampling {
    pub survey: Survey,
    scales_settings: bool,
    empty: SampleBuild,
    /// Smallest first, and at least one.
    pub samples: Vec<SampleBuild>,
    cures: Cures,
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
pub fn sample(bench: &mut dyn SampleBench, budget: Option<f64>, host: &Host) -> Result<Sampling> {
    let mut sampling = Sampling {
        empty: bench.build(0.0, host)?,
        survey: bench.survey().clone(),
        scales_settings: bench.scales_settings(),
        ..Sampling::default()
    };
    let ended = sampling
        .grow(bench, budget, host)
        .and_then(|()| sampling.try_cures(bench, host));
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
        host: &Host,
    ) -> Result<()> {
        // With powers of two, what doubles as an index grows is at the same stage in every sample.
        let first = (FIRST_PAGES / self.survey.pages.max(1) as f64)
            .log2()
            .ceil()
            .exp2();
        let mut next = Some(first.min(1.0));
        while let Some(share) = next {
            let place = format!(
                "a sample of {}% of the table",
                units::three_digits(100.0 * share)
            );
            host.ui.doing(&format!("building {place}"));
            let built = bench.build(share, host).map_err(|error| error.at(place))?;
            self.spent_seconds += built.total_seconds;
            self.survey = bench.survey().clone();
            if share == 1.0 {
                self.survey.rows = built.rows;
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
        let whole = self.trend(self.survey.rows);
        let own_budget = SHARE_OF_THE_BUILD * whole.seconds(&self.survey).value;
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
        if self.trend(self.survey.rows).is_whole() {
            return false;
        }
        let fitted = self.trend(0).share_fitted(&self.survey).unwrap_or(1.0);
        let fitting = self.survey.share_in_graph_memory();
        fitting.is_some_and(|share| share < 1.0) && fitted > 0.75
    }

    /// Of a sample that is `step` times the last, with the cures that would be tried on it.
    fn cost_of_next(&self, step: f64) -> f64 {
        let last = self.trend(0).last;
        let fixed = self.empty.total_seconds;
        let build = self
            .trend((last.rows as f64 * step) as u64)
            .seconds(&self.survey)
            .value;
        let builds = 1 + self.with_case(|case| case.remedies().len());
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
            Trend::new(&self.empty, samples, self.survey.rows)
                .seconds(&self.survey)
                .value
        };
        (forecast(&self.samples) / forecast(earlier)).ln().abs() < STABLE_CHANGE.ln()
    }

    fn try_cures(&mut self, bench: &mut dyn SampleBench, host: &Host) -> Result<()> {
        let seconds = self.trend(0).last.seconds;
        for (kind, remedy) in self.with_case(|case| case.remedies()) {
            host.ui.doing(&format!("trying {remedy}"));
            let started = std::time::Instant::now();
            let result = bench.try_remedy(&remedy, seconds);
            self.spent_seconds += started.elapsed().as_secs_f64();
            let cure = remedy.unless_failed(result, &mut self.remarks)?;
            self.cures.extend(cure.map(|cure| (kind, cure)));
        }
        Ok(())
    }

    fn seconds(&self) -> Estimate {
        let trend = self.trend(self.survey.rows);
        let in_memory = self
            .cures
            .get(&DiagnosisKind::MemoryCliff)
            .filter(|_| !trend.is_whole());
        let share = in_memory.and_then(|cure| trend.share_of_disk_time(&self.survey, cure));
        let seconds = trend
            .seconds(&self.survey)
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
        project_needs(&self.survey, &self.empty, &self.samples)
    }

    /// The whole build, as if it had been measured.
    fn with_case<T>(&self, judge: impl FnOnce(&Case) -> T) -> T {
        let (needs, last) = (self.needs(), self.trend(0).last);
        let usage = ServerUsage {
            temp_bytes: needs.temp_bytes.value as u64,
            sorted_on_disk: self.survey.sort_spills(&last.usage, last.rows) == Some(true),
            workers: Workers {
                requested: needs.workers,
                started: needs.workers,
            },
            ..ServerUsage::default()
        };
        let index = Index {
            bytes: needs.index_bytes.value as u64,
            ..Index::default()
        };
        judge(&Case {
            name: "the build",
            standpoint: Standpoint::Forecast,
            survey: Some(&self.survey),
            seconds: Some(self.seconds().value),
            usage: Some(&usage),
            memory_needed: needs.memory_bytes,
            index: Some(&index),
            most_index_bytes: Some(needs.index_bytes.high as u64),
            ..Case::default()
        })
    }

    pub fn project(&self) -> Projection {
        Projection {
            seconds: self.seconds(),
            needs: self.needs(),
            diagnoses: self.with_case(|case| case.diagnoses(&self.cures)),
        }
    }

    /// What makes the forecast less sure than its range says.
    pub fn doubts(&self) -> Vec<String> {
        if self.trend(self.survey.rows).is_whole() {
            return Vec::new();
        }
        let mut doubts = Vec::from_iter(self.why_too_small());
        if self.survey.clusters_in_memory() {
            doubts.push("IVFFlat first clusters up to 50 rows for each list, and fails if that outgrows maintenance_work_mem; a sample has fewer rows to cluster, so it shows neither that memory nor that time".into());
        }
        doubts
    }

    fn why_too_small(&self) -> Option<String> {
        const FURTHEST_TESTED: f64 = 200.0;
        let trend = self.trend(self.survey.rows);
        let why = if self.has_missed_the_cliff() {
            let why = "no sample was large enough to show the pace once the graph has outgrown the memory, which is far slower";
            if !self.scales_settings {
                return Some(format!("{why}; --server BINDIR shows it on small samples"));
            }
            why.into()
        } else if trend.earlier.is_none() {
            "one sample cannot show how the time grows, so the build may take far longer than the range says".into()
        } else if let Some(covered) = self.too_few_covered() {
            format!(
                "the index holds only {} of the largest sample, so the whole may be far larger or slower than the ranges say",
                units::plural(covered, "row")
            )
        } else if trend.reach > FURTHEST_TESTED {
            format!(
                "the table has {} times the rows of the largest sample, so the build may meet a limit that no sample met",
                units::amount(trend.reach)
            )
        } else {
            return None;
        };
        Some(why + "; raise --budget")
    }

    /// The rows of the last sample that a partial index holds, if they leave much to chance. Rows
    /// that lie together are sampled together, so it also matters how few pages they could fill.
    fn too_few_covered(&self) -> Option<u64> {
        const FEWEST_ROWS: f64 = 500.0;
        const FEWEST_PAGES: f64 = 30.0;
        let Coverage::Share(share) = self.survey.coverage else {
            return None;
        };
        let trend = self.trend(self.survey.rows);
        let rows = share * trend.last.rows as f64;
        let pages = share * self.survey.pages as f64 / trend.reach;
        (rows < FEWEST_ROWS || pages < FEWEST_PAGES).then_some(rows.round() as u64)
    }
}
