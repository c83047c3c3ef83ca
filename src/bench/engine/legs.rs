//! Runs the planned legs, each in a fresh process that starts from a snapshot of the index.

use std::ops::Range;
use std::path::PathBuf;

use super::files;
use super::job::{Built, Job, Launcher, LegJob, RowRange};
use super::plan::{LegPlan, PROFILE_SECONDS};
use crate::bench::parallel::{Finished, in_parallel};
use crate::config::EngineVariant;
use crate::engine::layout::COPIES;
use crate::engine::page::Page;
use crate::engine::spgist::{Builder, empty_index, seeded_draws};
use crate::engine::toggle::Toggles;
use crate::error::{Result, bad_input};
use crate::measure::{RunContext, TimedLeg, Timing};
use crate::record::Role;
use crate::spec::Collect;
use crate::workload::{Dataset, Experiment};

pub struct BuiltLeg {
    layout: usize,
    rows: usize,
    /// In the order of the variants.
    pub built: Vec<Built>,
}

impl BuiltLeg {
    pub fn timed(&self) -> TimedLeg {
        let timing = |built: &Built| Timing {
            wall: built.time.wall,
            cpu: Some(built.time.cpu),
            phases: built.phases.clone(),
            // The first phase is the plain build.
            validation_seconds: built.phases.iter().skip(1).map(|phase| phase.seconds).sum(),
            ..Timing::default()
        };
        let timings = self.built.iter().map(timing).map(Some).collect();
        TimedLeg {
            group: self.layout,
            rows: Some(self.rows),
            timings,
        }
    }
}

fn snapshot_file(launcher: &Launcher, leg_number: usize) -> PathBuf {
    launcher.file(&format!("snapshot-{leg_number}"))
}

/// Where the first round leaves a variant's pages, if they are wanted.
pub fn index_file(launcher: &Launcher, variant: usize) -> PathBuf {
    launcher.file(&format!("index-{variant}"))
}

/// Stretches that together stand for a build too long or large to sample whole. Otherwise empty.
pub fn profiled_ranges(launcher: &Launcher, plan: &LegPlan) -> Vec<RowRange> {
    let profiled = plan.profiled_legs();
    if profiled.is_empty() && plan.pieces.len() > 1 {
        // A scan does the same work all the way through.
        return vec![RowRange::from_nothing(plan.pieces[0].clone())];
    }
    let seconds_of_those = plan.build_seconds * profiled.len() as f64 / plan.legs.len() as f64;
    let share = (PROFILE_SECONDS / seconds_of_those).min(1.0);
    let range = |leg: usize| {
        let rows = &plan.legs[leg];
        let count = (rows.len() as f64 * share).ceil() as usize;
        let snapshot = Some(snapshot_file(launcher, leg)).filter(|file| file.exists());
        RowRange {
            rows: rows.start..rows.start + count,
            snapshot,
        }
    };
    profiled.into_iter().map(range).collect()
}

/// Builds ahead, untimed, to give each leg the index as it is at the leg's first row.
struct Snapshots<'a> {
    dataset: &'a Dataset,
    toggles: Toggles,
    pages: Vec<Page>,
    built_rows: usize,
}

impl Snapshots<'_> {
    /// `None` where the leg starts from nothing.
    fn write(&mut self, row: usize, file: PathBuf) -> Result<Option<PathBuf>> {
        let Experiment::Spgist(definition) = self.dataset.experiment else {
            return Ok(None);
        };
        if row == 0 {
            self.pages = empty_index();
            self.built_rows = 0;
            return Ok(None);
        }
        let draws = seeded_draws(self.dataset.seed);
        let mut builder = Builder::new(
            definition,
            self.toggles,
            draws,
            std::mem::take(&mut self.pages),
        );
        let inserted = builder.insert(&self.dataset.rows, self.built_rows..row, 0);
        inserted.map_err(|error| bad_input!("{error}"))?;
        self.pages = builder.finish();
        self.built_rows = row;
        files::write_pages(&file, &self.pages)?;
        Ok(Some(file))
    }
}

/// A micro-optimization builds the baseline's pages, so its own are needed only to be kept.
fn wants_pages(variant: &EngineVariant, experiment: &Experiment, collect: Collect) -> bool {
    let has_own_tree = matches!(variant.role, Role::Baseline | Role::Algorithm);
    match experiment {
        Experiment::CountScan => false,
        Experiment::Spgist(_) => collect.index_files || (collect.index_facts && has_own_tree),
        _ => collect.index_files,
    }
}

pub fn run(
    launcher: &Launcher,
    dataset: &Dataset,
    variants: &[&EngineVariant],
    plan: &LegPlan,
    rounds: Range<usize>,
    collect: Collect,
    context: &RunContext,
) -> Finished<BuiltLeg> {
    let per_round = plan.legs.len();
    let mut index_files = vec![None; variants.len()];
    for (at, variant) in variants.iter().enumerate() {
        if wants_pages(variant, &dataset.experiment, collect) {
            index_files[at] = Some(index_file(launcher, at));
        }
    }
    let mut snapshots = Snapshots {
        dataset,
        toggles: variants[0].toggles,
        pages: Vec::new(),
        built_rows: 0,
    };
    let jobs = (rounds.start * per_round..rounds.end * per_round).map(|number| {
        context.stop.check()?;
        let rows = plan.legs[number % per_round].clone();
        let snapshot = snapshots.write(rows.start, snapshot_file(launcher, number))?;
        let ends_first_round = number + 1 == per_round;
        let job = LegJob {
            range: RowRange { rows, snapshot },
            variants: variants.iter().map(|variant| variant.toggles).collect(),
            layout: plan.layouts[number % COPIES],
            slices: plan.slices,
            index_files: if ends_first_round {
                index_files.clone()
            } else {
                Vec::new()
            },
        };
        Ok((number, job))
    });
    let profiled = if collect.profiles {
        plan.profiled_legs()
    } else {
        Vec::new()
    };
    in_parallel(plan.processes, jobs, |(number, job)| {
        let round = number / per_round + 1;
        context.ui.doing(&format!("timing round {round}"));
        let layout = job.layout;
        let rows = job.range.rows.len();
        let built = launcher.run(Job::Leg(job), &[])?;
        if !profiled.contains(&number) {
            // A round's first leg has none.
            let _ = std::fs::remove_file(snapshot_file(launcher, number));
        }
        context
            .ui
            .advance(plan.outline.round_seconds / per_round as f64);
        Ok(BuiltLeg {
            layout,
            rows,
            built,
        })
    })
}
