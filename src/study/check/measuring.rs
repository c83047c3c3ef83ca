//! Takes one benchmark from its source to its result.

use serde::{Deserialize, Serialize};

use super::benchmark::BenchmarkConfig;
use super::compiled::CompiledCode;
use crate::app::metadata;
use crate::app::run_folder::MeasuredRun;
use crate::bench;
use crate::config::RunConfig;
use crate::error::{Error, Result};
use crate::gate::{Rules, judge};
use crate::measure::Outcome;
use crate::record::check::Benchmark;
use crate::record::folder::{Output, remove_run};
use crate::record::judgement::{Line, Status};
use crate::record::{Kind, Warning};
use crate::spec::Collect;
use crate::study::runner::Runner;

const RUNS: &str = "working tree runs it";

#[derive(Serialize, Deserialize)]
pub struct Checked {
    pub benchmark: Benchmark,
    pub warnings: Vec<Warning>,
}

impl Checked {
    /// A side that did not compile or run may do so at the next try.
    pub fn is_final(&self) -> bool {
        self.benchmark.run.is_some() || self.benchmark.same_code == Some(true)
    }

    fn unmeasured(benchmark: &BenchmarkConfig, status: Status, rule: &str, why: String) -> Checked {
        Checked {
            benchmark: Benchmark::unmeasured(&benchmark.name, Line::new(status, rule, why)),
            warnings: Vec::new(),
        }
    }
}

/// `folder` is for its run, inside the check's. A fault of the working tree fails the benchmark,
/// and one of the base alone leaves it undecided.
pub fn check_one(
    benchmark: &BenchmarkConfig,
    folder: &str,
    code: &mut CompiledCode,
    runner: &mut Runner,
) -> Result<Checked> {
    let [base, new] = benchmark.run.servers()[..] else {
        return measure_and_judge(benchmark, &benchmark.rules, folder, runner);
    };
    let context = runner.context;
    let is_same = match [base, new].map(|side| code.of(side, &context)) {
        [Ok(base), Ok(new)] => base == new,
        [Err(error), _] | [_, Err(error)] if !matches!(error, Error::Failure(_)) => {
            return Err(error);
        }
        // Such as a cache that cannot be written, which is no fault of the change.
        [Err(base), Err(new)] if base.to_string() == new.to_string() => return Err(new),
        [_, Err(error)] => {
            return Ok(faulty(
                benchmark,
                Status::Fail,
                "working tree compiles",
                error,
                runner,
            ));
        }
        [Err(error), _] => {
            return Ok(faulty(
                benchmark,
                Status::Inconclusive,
                "base compiles",
                error,
                runner,
            ));
        }
    };
    let mut checked = if !is_same {
        measure_and_judge(benchmark, &benchmark.rules, folder, runner)?
    } else if benchmark.rules.has_absolute() {
        measure_and_judge(benchmark, &benchmark.rules.only_absolute(), folder, runner)?
    } else if benchmark.is_edited
        && let Some(error) = error_of_working_tree(&benchmark.run, runner)?
    {
        return Ok(faulty(benchmark, Status::Fail, RUNS, error, runner));
    } else {
        let evidence = "both sides compile to the same code".into();
        Checked::unmeasured(benchmark, Status::Pass, "same code", evidence)
    };
    checked.benchmark.same_code = Some(is_same);
    Ok(checked)
}

/// The log gets the whole error, of which a comment has room for only the start.
fn faulty(
    benchmark: &BenchmarkConfig,
    status: Status,
    rule: &str,
    error: Error,
    runner: &Runner,
) -> Checked {
    runner.context.ui.say(&error.to_string());
    Checked::unmeasured(benchmark, status, rule, error.to_string())
}

fn measure(config: &RunConfig, runner: &mut Runner) -> Result<Outcome> {
    let context = runner.context;
    let workload = bench::load_workload(config, &context)?;
    let outcome = runner.measure(config, &workload, context.stop)?;
    match outcome.stopped.clone().filter(Error::ends_run) {
        Some(error) => Err(error),
        None => Ok(outcome),
    }
}

fn measure_and_judge(
    benchmark: &BenchmarkConfig,
    rules: &Rules,
    folder: &str,
    runner: &mut Runner,
) -> Result<Checked> {
    let config = benchmark.run_for(rules);
    let metadata = metadata::now(Kind::Run);
    let outcome = measure(&config, runner)?;
    if let Some(checked) = blame_failure(benchmark, &config, &outcome, runner)? {
        return Ok(checked);
    }
    if let Some(error) = &outcome.stopped {
        return Err(error.clone());
    }
    let path = runner.output.path().join(folder);
    remove_run(&path);
    let run = MeasuredRun::of(&config, &outcome, metadata).save(Output::claim(&path, &[], true)?);
    run.saved?;
    let lines = judge(&run.opened, rules)?;
    let run = run.opened.run;
    let mut warnings = run.metadata.warnings.clone();
    warnings.retain(|it| !matches!(it, Warning::IdenticalCode { .. }));
    Ok(Checked {
        benchmark: Benchmark::of_run(&benchmark.name, folder.into(), &run, lines),
        warnings,
    })
}

/// `None` unless a server has failed. A change may bring a benchmark that its base cannot run.
fn blame_failure(
    benchmark: &BenchmarkConfig,
    config: &RunConfig,
    outcome: &Outcome,
    runner: &mut Runner,
) -> Result<Option<Checked>> {
    let errors = Vec::from_iter(outcome.variants.iter().map(|it| it.error.clone()));
    let (status, rule, error) = match &errors[..] {
        _ if config.servers().is_empty() => return Ok(None),
        [None, Some(error)] => (Status::Fail, RUNS, error.clone()),
        [Some(error), _] => match error_of_working_tree(config, runner)? {
            Some(own) => (Status::Fail, RUNS, own),
            None => (Status::Inconclusive, "base runs it", error.clone()),
        },
        _ => return Ok(None),
    };
    Ok(Some(faulty(benchmark, status, rule, error, runner)))
}

/// Builds on the working tree alone, in one round.
fn error_of_working_tree(config: &RunConfig, runner: &mut Runner) -> Result<Option<Error>> {
    let collect = Collect {
        needs_all_variants: true,
        ..Collect::default()
    };
    let alone = RunConfig {
        overrides: config.overrides,
        rounds: Some(1),
        queries: config.queries.clone(),
        writes: config.writes.clone(),
        ..RunConfig::new(
            config.workload.clone(),
            config.variants[1..].to_vec(),
            collect,
        )
    };
    Ok(measure(&alone, runner)?.variants.remove(0).error)
}
