//! `spgbench check`: measures and judges each benchmark of `spgbench.toml`.

mod benchmark;
mod compiled;
mod measuring;

use std::collections::BTreeSet;
use std::path::Path;

pub use benchmark::BenchmarkConfig;
use compiled::CompiledCode;
use measuring::{Checked, check_one};

use super::run_folders::RunFolders;
use super::runner::{Conclusion, Runner, Study};
use crate::app::Ending;
use crate::config::{Shard, digest_of, digest_with_inputs};
use crate::error::{Error, Result};
use crate::record::check::{Base, Benchmark, Check};
use crate::record::folder::file_safe;
use crate::record::judgement::{Line, Status};
use crate::record::without_repeats;

const RUNS: RunFolders = RunFolders { prefix: "runs-" };

pub struct CheckStudy {
    /// Those of the shard.
    benchmarks: Vec<BenchmarkConfig>,
    base: Option<Base>,
    shard: Option<Shard>,
    is_strict: bool,
}

impl CheckStudy {
    pub fn new(
        mut all: Vec<BenchmarkConfig>,
        base: Option<Base>,
        shard: Option<Shard>,
        is_strict: bool,
    ) -> CheckStudy {
        compiled::share_contrib(&mut all);
        let numbered = all.into_iter().enumerate();
        let own = numbered.filter(|(at, _)| shard.unwrap_or(Shard::WHOLE).has(*at));
        CheckStudy {
            benchmarks: own.map(|(_, benchmark)| benchmark).collect(),
            base,
            shard,
            is_strict,
        }
    }

    /// A name for each benchmark's run folder, which differs from the others in any file system.
    fn folder_names(&self) -> Vec<String> {
        let mut taken = BTreeSet::from([String::new()]);
        let name_of = |benchmark: &BenchmarkConfig| {
            let mut name = file_safe(&benchmark.name);
            while !taken.insert(name.to_lowercase()) {
                name.push('_');
            }
            name
        };
        self.benchmarks.iter().map(name_of).collect()
    }

    fn unstarted(&self, runner: &Runner) -> Check {
        let missing = |benchmark: &BenchmarkConfig| {
            let evidence = "the check ended before it was measured";
            let rule = Line::new(Status::Inconclusive, "benchmark measured", evidence);
            Benchmark::unmeasured(&benchmark.name, rule)
        };
        let mut metadata = runner.metadata.clone();
        if self
            .benchmarks
            .iter()
            .any(BenchmarkConfig::compares_base_with_itself)
        {
            let note = "the working tree is the base itself; name an older commit with --base";
            metadata.notes.push(note.into());
        }
        Check {
            metadata,
            result: Status::Inconclusive,
            base: self.base.clone(),
            shard: self.shard.map(|shard| shard.to_string()),
            benchmarks: self.benchmarks.iter().map(missing).collect(),
        }
    }

    fn check_all(&self, record: &mut Check, runner: &mut Runner) -> Result<()> {
        let runs = RUNS.choose(runner)?;
        let mut code = CompiledCode::default();
        for (at, (benchmark, name)) in self.benchmarks.iter().zip(self.folder_names()).enumerate() {
            let folder = format!("{runs}/{name}");
            let work = |runner: &mut Runner| {
                let (number, all) = (at + 1, self.benchmarks.len());
                let place = format!("benchmark {number} of {all}: {}", benchmark.name);
                runner.context.ui.say(&place);
                check_one(benchmark, &folder, &mut code, runner)
            };
            let checked = runner.step(&folder, work, Checked::is_final);
            let checked = checked.map_err(|error| error.at(&benchmark.name))?;
            record.benchmarks[at] = checked.benchmark;
            let earlier = std::mem::take(&mut record.metadata.warnings);
            record.metadata.warnings = without_repeats([earlier, checked.warnings].concat());
            record.result = worst(record);
            runner.publish(record)?;
        }
        Ok(())
    }
}

/// A shard may have no benchmark.
fn worst(record: &Check) -> Status {
    let results = record.benchmarks.iter().map(|benchmark| benchmark.result);
    results.max().unwrap_or(Status::Pass)
}

impl Study for CheckStudy {
    type Record = Check;

    fn key(&self) -> Result<String> {
        let mut keys = Vec::new();
        for BenchmarkConfig {
            name, run, rules, ..
        } in &self.benchmarks
        {
            let run = digest_with_inputs(std::slice::from_ref(run))?;
            keys.push(digest_of(&(name, run, rules)));
        }
        Ok(digest_of(&(keys, &self.base, self.shard)))
    }

    fn run(&self, runner: &mut Runner) -> Result<Conclusion<Check>> {
        let mut record = self.unstarted(runner);
        let trouble: Option<Error> = self.check_all(&mut record, runner).err();
        if let Some(error) = &trouble {
            let has_measured = record.benchmarks.iter().any(|it| it.run.is_some());
            if !has_measured && !error.is_stop() {
                return Err(error.clone());
            }
            record.metadata.stopped = Some(error.to_string());
        }
        record.result = worst(&record);
        Ok(Conclusion { record, trouble })
    }

    fn ending(&self, record: &Check) -> Ending {
        Ending::of_gate(record.result, self.is_strict)
    }

    fn remove_earlier(record: &Check, folder: &Path) {
        let kept = record.benchmarks.iter().filter_map(|it| it.run.as_deref());
        RUNS.remove_others(folder, &Vec::from_iter(kept));
    }
}
