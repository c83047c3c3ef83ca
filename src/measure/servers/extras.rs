//! What takes builds of its own after the timing: profiles, the diagnosis and instruction counts.

use std::time::Instant;

use super::Side;
use crate::error::{Result, failure};
use crate::measure::{Options, callgrind, compare, diagnose};
use crate::postgres::build::{Sampling, UNSEEN_BACKEND};
use crate::profile::sample::ENOUGH_SAMPLES;
use crate::profile::sample::remote::TRUNCATED;
use crate::record::Run;
use crate::workload::{Experiment, Workload};

/// A build of a few milliseconds would need hundreds of repetitions.
const LONGEST_PROFILE_SECONDS: f64 = 20.0;
const NOTEWORTHY_PERCENT: f64 = 5.0;

pub(super) fn add(
    run: &mut Run,
    sides: &mut [Side],
    workload: &Workload,
    options: Options,
) -> Result<()> {
    if options.profile {
        for (at, side) in sides.iter_mut().enumerate() {
            profile(run, at, side, options)?;
        }
        run.notes.dedup();
    }
    if let Some(at) = run.variants.iter().position(diagnose::is_too_deep) {
        options.progress.doing("building the same rows shuffled");
        let table = sides[at].indexes[0].table_name.clone();
        let seconds = time_shuffled(&mut sides[at]).map_err(Side::blame(&run.variants[at].name))?;
        run.diagnoses
            .extend(diagnose::row_order(&run.variants[at], seconds, &table));
    }
    if options.count_instructions {
        let function = match workload {
            Workload::Script(script) if script.build.is_reindex() => "standard_ProcessUtility*",
            Workload::Table(table) if matches!(table.experiment, Experiment::CountScan) => {
                "standard_ExecutorRun*"
            }
            _ => "DefineIndex*",
        };
        let mut spread: f64 = 0.0;
        for (variant, side) in run.variants.iter_mut().zip(sides) {
            options
                .progress
                .doing(format!("{}: counting instructions", variant.name));
            // Twice, because some builds draw random numbers.
            let mut count =
                || count_instructions(side, function).map_err(Side::blame(&variant.name));
            let (first, second) = (count()?, count()?);
            spread = spread.max(first.abs_diff(second) as f64 / first as f64);
            variant.instructions = Some(first);
        }
        if spread > 1e-3 {
            run.notes.push(format!(
                "two counts of one build differ by {:.2}%; the instruction intervals allow for that",
                100.0 * spread
            ));
        }
        compare::add_instructions(run, spread);
    }
    Ok(())
}

fn profile(run: &mut Run, at: usize, side: &mut Side, options: Options) -> Result<()> {
    let name = side.record.name.clone();
    let mut sampling = Sampling {
        workers: run.variants[at].workers.is_some(),
        ..Sampling::default()
    };
    let (started, mut sampled_seconds) = (Instant::now(), 0.0);
    // Known beforehand, which saves a build.
    if side.alone[0].usage.is_none() {
        sampling.refusal = Some(UNSEEN_BACKEND.into());
    }
    while sampling.refusal.is_none()
        && sampling.stacks.total() < ENOUGH_SAMPLES as f64
        && started.elapsed().as_secs_f64() < LONGEST_PROFILE_SECONDS
    {
        let build = side.build_alone(Some(&mut sampling), options)?;
        sampled_seconds += build.usage.map_or(build.wall, |usage| usage.cpu);
        options.progress.advance(build.wall);
    }
    let samples = sampling.stacks.total();
    let percent = |test: &dyn Fn(&[&str]) -> bool| {
        100.0
            * sampling
                .stacks
                .sorted()
                .iter()
                .filter(|(names, _)| test(names))
                .map(|(_, weight)| weight)
                .sum::<f64>()
            / samples
    };
    let unnamed = percent(&|names| {
        names
            .last()
            .is_some_and(|leaf| leaf.starts_with("[unknown"))
    });
    let truncated = percent(&|names| names.contains(&TRUNCATED));
    let notes = [
        sampling.refusal.as_ref().map(|refusal| format!("{name} was timed but not profiled: {refusal}")),
        (unnamed > NOTEWORTHY_PERCENT).then(|| {
            format!("{unnamed:.0}% of {name}'s time is in code without names; install its debug symbols (postgresql-NN-dbgsym or -debuginfo, libc6-dbg), or do not strip it")
        }),
        (truncated > NOTEWORTHY_PERCENT).then(|| format!("{truncated:.0}% of {name}'s stacks could not be followed to their root")),
        (sampling.lost > 0).then(|| format!("the kernel dropped {} samples of {name}", sampling.lost)),
        (samples > 0.0 && samples < ENOUGH_SAMPLES as f64).then(|| format!("{name} builds so fast that its profile has only {samples} samples")),
        sampling.misses_kernel.then(|| "time in the kernel is missing from the profiles; sampling it needs root or kernel.perf_event_paranoid=1".into()),
    ];
    run.notes.extend(notes.into_iter().flatten());
    run.variants[at].profile = options.save_profile(&name, sampling.stacks, sampled_seconds)?;
    Ok(())
}

fn time_shuffled(side: &mut Side) -> Result<f64> {
    let index = &side.indexes[0];
    side.site.with_session(|session, site| {
        let copy = site.schema().map_or("spgbench_shuffled".into(), |schema| {
            format!("{schema}.spgbench_shuffled")
        });
        session.execute(&format!(
            "CREATE TABLE {copy} AS SELECT * FROM {} ORDER BY random()",
            index.table
        ))?;
        let started = Instant::now();
        session.execute(&index.definition_on("spgbench_shuffled_index", &copy))?;
        let seconds = started.elapsed().as_secs_f64();
        session
            .execute(&format!("DROP TABLE {copy}"))
            .map(|()| seconds)
    })
}

fn count_instructions(side: &mut Side, function: &str) -> Result<u64> {
    let site = &mut side.site;
    site.refresh()?;
    site.with_session(|session, site| site.drop_built(session))?;
    let statements = [&site.preamble[..], std::slice::from_ref(&site.statement)].concat();
    let cluster = site
        .cluster()
        .ok_or_else(|| failure!("only a temporary cluster can run under Valgrind"))?;
    let file = cluster.home().join("counts");
    cluster.run_single_user(
        &callgrind::wrapper(function, &file),
        &[],
        &statements.join(";\n"),
    )?;
    callgrind::read_count(&file)
}
