//! What the builds of a migration take together, one after another or several at once.

use crate::record::Diagnosis;
use crate::record::forecast::{Estimate, IndexForecast, Lock};

/// How the real build will be run.
#[derive(Debug, Clone)]
pub struct BuildTerms {
    /// Empty if the server will choose it.
    pub index: String,
    pub statement: String,
    pub lock: Lock,
    /// The strongest that its transaction has on the table by then.
    pub held_lock: Lock,
    /// The size of the index that it replaces.
    pub replaced_bytes: u64,
    /// Builds with the same number are one statement, or in one transaction.
    pub statement_number: usize,
    pub transaction: usize,
    pub limits: Limits,
    /// Why it will fail on any database.
    pub obstacles: Vec<String>,
    /// Why it would fail on the database as it is.
    pub conflicts: Vec<String>,
    /// Of an earlier statement that may remove those.
    pub unfollowed_line: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    /// For each process.
    pub temp_bytes: Option<f64>,
    pub statement_seconds: Option<f64>,
    pub transaction_seconds: Option<f64>,
}

pub struct ForecastBuild {
    pub terms: BuildTerms,
    pub forecast: IndexForecast,
    pub diagnoses: Vec<Diagnosis>,
}

pub struct Totals {
    /// From the start of the first build to the end of the last.
    pub window: Estimate,
    pub peak_temp_bytes: Estimate,
    pub peak_disk_bytes: Estimate,
    pub peak_memory_bytes: Estimate,
}

impl ForecastBuild {
    fn start(&self) -> f64 {
        self.forecast.starts_after_seconds
    }

    fn end(&self) -> f64 {
        self.start() + self.forecast.seconds.value
    }

    fn runs_at(&self, moment: f64) -> bool {
        (self.start()..self.end()).contains(&moment) || self.start() == moment
    }

    /// Only plain `CREATE INDEX` statements take locks on a table that admit each other.
    fn conflicts_with(&self, other: &ForecastBuild) -> bool {
        let are_shared = [self, other].iter().all(|it| it.terms.lock == Lock::Share);
        self.forecast.table == other.forecast.table && !are_shared
    }
}

/// Several jobs run each build as a statement of its own, in no larger transaction.
pub fn separate(builds: &mut [ForecastBuild]) {
    for (
        number,
        ForecastBuild {
            terms, forecast, ..
        },
    ) in builds.iter_mut().enumerate()
    {
        (terms.statement_number, terms.transaction) = (number, number);
        forecast.lock = terms.lock;
    }
}

/// Gives each build its start. One job keeps their order. Several take the longest first, and leave
/// the builds in the order of their starts.
pub fn schedule(builds: &mut [ForecastBuild], jobs: usize) {
    if jobs > 1 {
        builds.sort_by(|a, b| (b.forecast.seconds.value).total_cmp(&a.forecast.seconds.value));
    }
    let mut now = 0.0;
    for done in 0..builds.len() {
        let (placed, waiting) = builds.split_at_mut(done);
        loop {
            let running = Vec::from_iter(placed.iter().filter(|it| it.end() > now));
            let can_start = |build: &ForecastBuild| {
                running.len() < jobs && !running.iter().any(|it| it.conflicts_with(build))
            };
            if let Some(next) = waiting.iter().position(can_start) {
                waiting[..=next].rotate_right(1);
                waiting[0].forecast.starts_after_seconds = now;
                break;
            }
            now = running
                .iter()
                .map(|it| it.end())
                .fold(f64::INFINITY, f64::min);
        }
    }
}

/// For builds that have been scheduled.
pub fn totals(builds: &[ForecastBuild]) -> Totals {
    let running = |moment: f64| builds.iter().filter(move |it| it.runs_at(moment));
    let peak = |at: &dyn Fn(f64) -> Estimate| {
        let starts = builds.iter().map(|it| at(it.start()));
        starts.fold(Estimate::default(), Estimate::larger)
    };
    let temp = |moment| running(moment).map(|it| it.forecast.needs.temp_bytes).sum();
    // A REINDEX keeps the old files until the COMMIT, or else until it has finished their table.
    let freed_at = |build: &ForecastBuild| {
        let together = builds.iter().filter(|other| {
            let follows_begin = build.terms.transaction != build.terms.statement_number;
            other.terms.transaction == build.terms.transaction
                && (follows_begin || other.forecast.table == build.forecast.table)
        });
        together.map(ForecastBuild::end).fold(build.end(), f64::max)
    };
    let freed_at = Vec::from_iter(builds.iter().map(freed_at));
    let disk = |moment: f64| {
        let begun = builds.iter().filter(|it| it.start() <= moment);
        let added: Estimate = begun.map(|it| it.forecast.needs.index_bytes).sum();
        let gone = builds
            .iter()
            .zip(&freed_at)
            .filter(|(_, at)| **at <= moment);
        let freed: u64 = gone.map(|(it, _)| it.terms.replaced_bytes).sum();
        let all: Estimate = [added, temp(moment)].into_iter().sum();
        all.map(|bytes| (bytes - freed as f64).max(0.0))
    };
    let sum: Estimate = builds.iter().map(|it| it.forecast.seconds).sum();
    let length = builds.iter().map(ForecastBuild::end).fold(0.0, f64::max);
    Totals {
        window: sum.map(|seconds| seconds * length / sum.value.max(f64::MIN_POSITIVE)),
        peak_temp_bytes: peak(&temp),
        peak_disk_bytes: peak(&disk),
        peak_memory_bytes: peak(&|moment| {
            running(moment)
                .map(|it| it.forecast.peak_memory_bytes)
                .sum()
        }),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Its index takes 100 bytes, and its temporary files and its memory 10.
    pub fn build(table: &str, seconds: f64, lock: Lock) -> ForecastBuild {
        let exactly = |value| Estimate::within(value, 1.0);
        let mut forecast = IndexForecast {
            table: table.into(),
            seconds: Estimate::within(seconds, 1.5),
            peak_memory_bytes: exactly(10.0),
            ..IndexForecast::default()
        };
        forecast.needs.index_bytes = exactly(100.0);
        forecast.needs.temp_bytes = exactly(10.0);
        let terms = BuildTerms {
            index: String::new(),
            statement: String::new(),
            lock,
            held_lock: lock,
            replaced_bytes: 0,
            statement_number: 0,
            transaction: 0,
            limits: Limits::default(),
            obstacles: Vec::new(),
            conflicts: Vec::new(),
            unfollowed_line: None,
        };
        ForecastBuild {
            terms,
            forecast,
            diagnoses: Vec::new(),
        }
    }

    fn planned(builds: &mut [ForecastBuild], jobs: usize) -> [f64; 3] {
        schedule(builds, jobs);
        let all = totals(builds);
        [all.window, all.peak_disk_bytes, all.peak_memory_bytes].map(|it| it.value)
    }

    #[test]
    fn builds_run_at_once_only_where_their_locks_allow() {
        let three = |lock| [("a", 2.0), ("a", 8.0), ("b", 3.0)].map(|it| build(it.0, it.1, lock));
        assert_eq!(planned(&mut three(Lock::Share), 1), [13.0, 310.0, 10.0]);
        assert_eq!(planned(&mut three(Lock::Share), 2), [8.0, 320.0, 20.0]);
        let mut concurrent = three(Lock::ShareUpdateExclusive);
        assert_eq!(planned(&mut concurrent, 3), [10.0, 310.0, 20.0]);
        assert_eq!(concurrent.map(|it| it.start()), [0.0, 0.0, 8.0]);
    }

    #[test]
    fn a_reindex_frees_the_old_indexes_table_by_table() {
        let mut builds = ["a", "a", "b"].map(|it| build(it, 1.0, Lock::ShareAndExclusiveIndex));
        builds
            .iter_mut()
            .for_each(|it| it.terms.replaced_bytes = 100);
        assert_eq!(planned(&mut builds, 1)[1], 210.0);
        builds
            .iter_mut()
            .for_each(|it| it.terms.statement_number = 1);
        assert_eq!(planned(&mut builds, 1)[1], 310.0, "after BEGIN");
    }
}
