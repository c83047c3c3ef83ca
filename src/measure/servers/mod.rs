//! Measures real servers: loads each variant's site, looks at one untimed build, then times rounds.

mod extras;
mod first_build;
mod rounds;
mod summary;
pub mod variants;

use summary::summarise;
use variants::ServerVariant;

use super::{Options, compare, diagnose, new_run};
use crate::error::{Error, Result, bad_input};
use crate::postgres::Target;
use crate::postgres::build::{Event, Observation, Prepared, Sampling};
use crate::postgres::catalog::{self, IndexInfo};
use crate::postgres::connect::{APPLICATION, OnStop, Session};
use crate::postgres::queries::QuerySet;
use crate::postgres::site::Site;
use crate::record::{Metric, Role, Run, Schedule, Variant};
use crate::units;
use crate::workload::Workload;

#[derive(Clone, Default)]
pub struct ServerOptions {
    pub schedule: Option<Schedule>,
    pub queries: Option<QuerySet>,
}

/// One variant, and what is known of it so far.
struct Side {
    site: Site,
    record: Variant,
    /// Largest first.
    indexes: Vec<IndexInfo>,
    /// Builds that had the machine to themselves, starting with the untimed one.
    alone: Vec<Observation>,
    timed: Vec<Observation>,
}

impl Side {
    fn blame(name: &str) -> impl Fn(Error) -> Error {
        move |error| error.at(format_args!("variant {name}"))
    }

    fn on_event<'a>(name: &'a str, options: Options<'a>) -> impl Fn(Event) + 'a {
        move |event| match event {
            Event::Phase {
                name: phase,
                percent,
            } => options.progress.doing(format!(
                "{name}: {phase}{}",
                percent.map_or(String::new(), |percent| format!(", {percent}%"))
            )),
            Event::Blocked(blocker) => options
                .progress
                .say(&format!("the build of {name} is waiting for {blocker}")),
        }
    }

    /// One build with nothing else running. The index stays until the next one.
    fn build_alone(
        &mut self,
        sampling: Option<&mut Sampling>,
        options: Options,
    ) -> Result<Observation> {
        let name = &self.record.name;
        options.progress.doing(format!("{name}: building"));
        let built = Prepared::new(&mut self.site)
            .and_then(|prepared| prepared.run(sampling, &Side::on_event(name, options)));
        let (observation, session) = built.map_err(Side::blame(name))?;
        self.site.release(session);
        Ok(observation)
    }
}

pub fn measure(
    workload: &Workload,
    variants: &[ServerVariant],
    server_options: &ServerOptions,
    options: Options,
) -> Result<Run> {
    check_targets(workload, variants, options)?;
    let mut sides = Vec::new();
    for (variant, at) in variants.iter().zip(0..) {
        options.progress.doing(format!("{}: loading", variant.name));
        let site = Site::create(&variant.target, workload, &variant.settings, options.stop)
            .map_err(Side::blame(&variant.name))?;
        let record = Variant {
            name: variant.name.clone(),
            role: if at == 0 {
                Role::Baseline
            } else {
                Role::Server
            },
            ..Variant::default()
        };
        sides.push(Side {
            site,
            record,
            indexes: Vec::new(),
            alone: Vec::new(),
            timed: Vec::new(),
        });
    }
    let first = first_build::look(&mut sides, workload, variants, server_options, options)?;
    let (schedule, reason) = rounds::choose_schedule(&sides, server_options.schedule)?;
    let mut run = new_run(first.workload, schedule, reason);
    (run.warnings, run.notes) = (first.warnings, first.notes);

    let ended = rounds::time(&mut sides, schedule, options);
    if sides[0].timed.is_empty() {
        return ended.map(|()| run);
    }
    let metric = if schedule == Schedule::Paired {
        Metric::Cpu
    } else {
        Metric::Wall
    };
    run.variants = sides.iter().map(|side| summarise(side, metric)).collect();
    let blocks: Vec<Vec<f64>> = (0..sides[0].timed.len())
        .map(|round| {
            run.variants
                .iter()
                .map(|variant| variant.samples[round])
                .collect()
        })
        .collect();
    compare::add_times(&mut run, metric, &blocks);
    for (side, variant) in sides.iter().zip(&run.variants) {
        let blockers: std::collections::BTreeSet<&String> = side
            .alone
            .iter()
            .chain(&side.timed)
            .flat_map(|build| &build.blockers)
            .collect();
        run.warnings.extend(
            blockers
                .iter()
                .map(|blocker| format!("a build of {} waited for {blocker}", variant.name)),
        );
        run.diagnoses.extend(
            diagnose::spill(variant, side.alone[0].logged.sorted_on_disk)
                .into_iter()
                .chain(diagnose::missing_workers(variant)),
        );
    }
    run.stopped = ended
        .and_then(|()| extras::add(&mut run, &mut sides, workload, options))
        .err()
        .map(|error| error.to_string());
    compare::warn_of_wrong_results(&mut run);
    Ok(run)
}

/// Refuses what cannot work or must not happen, before anything is created.
fn check_targets(workload: &Workload, variants: &[ServerVariant], options: Options) -> Result<()> {
    let running = || {
        variants.iter().filter_map(|variant| {
            if let Target::Running(address) = &variant.target {
                Some(address)
            } else {
                None
            }
        })
    };
    if options.count_instructions && running().next().is_some() {
        return Err(bad_input!(
            "--count-instructions starts the server under Valgrind, so it needs --server BINDIR, not a URL"
        ));
    }
    match workload {
        Workload::Script(script) if running().next().is_some() => {
            match script
                .setup
                .iter()
                .find(|statement| statement.reaches_outside_database().is_some())
            {
                Some(statement) => Err(bad_input!(
                    "{}, line {}: {} would reach outside the scratch database of a running server; remove it, or use --server BINDIR",
                    script.file,
                    statement.line,
                    statement.reaches_outside_database().unwrap_or_default()
                )),
                None => Ok(()),
            }
        }
        Workload::LikeIndex(_) if running().count() < variants.len() => Err(bad_input!(
            "--like-index needs the URL of the server that has the index"
        )),
        Workload::LikeIndex(name) => {
            let address = running().next().expect("there is a variant");
            let mut session = Session::connect(address, APPLICATION, OnStop::Cancel(options.stop))?;
            session.limit_lock_waits()?;
            let index = catalog::user_index(&mut session, name)?;
            let (table, built) = (units::bytes(index.table_bytes), units::bytes(index.bytes));
            let plan = format!(
                "--like-index copies {} ({table}) and builds its index ({built}) in {}",
                index.table,
                units::plural(variants.len(), "scratch schema")
            );
            if !options.yes {
                return options.progress.confirm(&plan, options.stop);
            }
            options.progress.say(&plan);
            Ok(())
        }
        _ => Ok(()),
    }
}
