//! Measures the engine: plans the work, runs it in fresh processes, and records the results.

mod build;
mod files;
mod job;
mod pilot;
mod plan;
mod queries;
mod results;
mod rounds;
pub mod variants;
pub mod worker;

pub use build::{Task, build_once};
use job::{Job, Launcher, ProfileReply, Stretch, in_parallel};
use plan::Plan;
use results::{record_indexes, record_times};
use variants::EngineVariant;

use super::{Options, callgrind, compare, describe_table, diagnose, new_run};
use crate::engine::heap::LONGEST_PLAIN_VALUE;
use crate::engine::toggle::Toggle;
use crate::error::Result;
use crate::os::scratch::Scratch;
use crate::profile::Stacks;
use crate::record::Run;
use crate::workload::{Dataset, Experiment, Order, arrange};

/// Refuses, from a sample, a run so large that only making its rows would take long.
pub fn check_size(
    sample: &Dataset,
    total: usize,
    variants: &[EngineVariant],
    options: Options,
) -> Result<()> {
    Plan::new(&Task::of(sample), &sample.rows, total, variants, options).map(drop)
}

pub fn measure(table: &Dataset, variants: &[EngineVariant], options: Options) -> Result<Run> {
    let task = Task::of(table);
    let plan = Plan::new(&task, &table.rows, table.rows.len(), variants, options)?;
    options.progress.expect(plan.total_seconds);
    let scratch = Scratch::new()?;
    let launcher = Launcher::new(&task, &table.rows, scratch.path(), options.stop)?;
    let timing = rounds::time(&launcher, &table.rows, variants, &plan, options)?;

    let mut run = new_run(describe_table(table), plan.schedule, plan.reason.into());
    run.notes.clone_from(&table.notes);
    run.stopped = timing.stopped.clone();
    record_times(&mut run, variants, &timing, &plan);
    record_indexes(&mut run, table, &timing.index_files, options)?;
    if run.stopped.is_none() {
        let extras = add_extras(
            &mut run,
            table,
            &launcher,
            variants,
            &plan,
            &timing.samples,
            options,
        );
        // The times are worth keeping even if what follows them is cut short.
        run.stopped = extras.err().map(|error| error.to_string());
    }
    compare::warn_of_wrong_results(&mut run);
    warn_of_differences_from_servers(&mut run, table, options);
    Ok(run)
}

/// Profiles, instruction counts and the diagnosis: all in builds of their own.
fn add_extras(
    run: &mut Run,
    table: &Dataset,
    launcher: &Launcher,
    variants: &[EngineVariant],
    plan: &Plan,
    samples: &[Stretch],
    options: Options,
) -> Result<()> {
    let whole = || Stretch {
        rows: table.rows.all(),
        snapshot: None,
    };
    if options.profile {
        options.progress.doing("profiling");
        let replies = in_parallel(plan.workers, variants.iter().map(Ok), |variant| {
            let stretches = if variant.toggles.has(Toggle::Bulk) {
                vec![whole()]
            } else {
                samples.to_vec()
            };
            let reply: Result<ProfileReply> = launcher.run(
                Job::Profile {
                    stretches,
                    toggles: variant.toggles,
                },
                &[],
            );
            options.progress.advance(plan.profile_seconds);
            reply
        });
        for (variant, reply) in run.variants.iter_mut().zip(replies.into_result()?) {
            let mut stacks = Stacks::default();
            reply
                .stacks
                .into_iter()
                .for_each(|(names, weight)| stacks.add_named(names, weight));
            variant.profile = options.save_profile(&variant.name, stacks, reply.seconds)?;
        }
    }
    if options.count_instructions {
        options.progress.doing("counting instructions");
        let counts = in_parallel(
            plan.workers,
            variants.iter().zip(0..).map(Ok),
            |(variant, number)| {
                let file = launcher.folder.join(format!("counts-{number:02}"));
                let wrapper = callgrind::wrapper(&format!("*::{}", build::ROOT), &file);
                launcher.run::<()>(
                    Job::Count {
                        stretch: whole(),
                        toggles: variant.toggles,
                    },
                    &wrapper,
                )?;
                options
                    .progress
                    .advance(plan.build_seconds * callgrind::SLOWDOWN);
                callgrind::read_count(&file)
            },
        );
        run.variants
            .iter_mut()
            .zip(counts.into_result()?)
            .for_each(|(variant, count)| variant.instructions = Some(count));
        compare::add_instructions(run, 0.0);
    }
    if !options.times_only
        && diagnose::is_too_deep(run.baseline())
        && table.order != Some(Order::Shuffled)
    {
        options.progress.doing("building the same rows shuffled");
        let shuffled = arrange(table.rows.clone(), Order::Shuffled, table.seed);
        let seconds = build_once(launcher.task, shuffled, variants[0].toggles)?.cpu;
        run.diagnoses
            .extend(diagnose::row_order(run.baseline(), seconds, "t"));
    }
    Ok(())
}

fn warn_of_differences_from_servers(run: &mut Run, table: &Dataset, options: Options) {
    let rows = &table.rows;
    if options.keep_index
        && rows
            .values()
            .flatten()
            .any(|value| value.0.len() > LONGEST_PLAIN_VALUE)
    {
        run.warnings.push(format!("a server compresses values over {LONGEST_PLAIN_VALUE} bytes, so the kept index may name other TIDs than its table has"));
    }
    if matches!(table.experiment, Experiment::BtreeConcurrently { .. }) {
        let mut keys: Vec<Option<[u8; 4]>> = rows
            .values()
            .map(|value| value?.0.try_into().ok())
            .collect();
        keys.sort_unstable_by_key(|key| key.map(u32::from_ne_bytes));
        if keys.array_windows().any(|[a, b]| a == b) {
            run.notes.push(
                "keys repeat, and the engine does not merge them as PostgreSQL 13 and later do, so its btree is larger"
                    .into(),
            );
        }
    }
}
