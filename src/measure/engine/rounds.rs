//! Runs the planned legs, each in a fresh process that starts from a snapshot of the index.

use std::path::PathBuf;

use rand::seq::SliceRandom;

use super::files;
use super::job::{Built, Job, Launcher, LegJob, Stretch, in_parallel};
use super::plan::{PROFILE_SECONDS, Plan};
use super::variants::EngineVariant;

use crate::engine::layout::COPIES;
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::spgist::{Builder, empty_index, seeded_draws};
use crate::engine::toggle::Toggles;
use crate::error::{Result, bad_input};
use crate::measure::{Options, unseeded_random};
use crate::record::Role;
use crate::workload::Experiment;

/// The places in a long build at which its profile is sampled.
const PROFILED_LEGS: usize = 12;

pub struct TimedLeg {
    pub round: usize,
    pub layout: usize,
    pub rows: usize,
    pub built: Vec<Built>,
}

pub struct Timing {
    /// Whole rounds only.
    pub legs: Vec<TimedLeg>,
    pub stopped: Option<String>,
    /// For each variant, its finished pages if they were wanted.
    pub index_files: Vec<Option<PathBuf>>,
    /// Stretches that together stand for the whole build.
    pub samples: Vec<Stretch>,
}

/// Builds ahead, untimed, to give each leg the index as it is at the leg's first row.
struct Snapshots<'a> {
    launcher: &'a Launcher<'a>,
    rows: &'a Rows,
    toggles: Toggles,
    pages: Vec<Page>,
    built_rows: usize,
}

impl Snapshots<'_> {
    fn write(&mut self, row: usize, file: PathBuf) -> Result<Option<PathBuf>> {
        let task = self.launcher.task;
        let Experiment::Spgist(definition) = task.experiment else {
            return Ok(None);
        };
        if row == 0 {
            (self.pages, self.built_rows) = (empty_index(), 0);
            return Ok(None);
        }
        let mut builder = Builder::new(
            definition,
            self.toggles,
            seeded_draws(task.seed),
            std::mem::take(&mut self.pages),
        );
        builder
            .insert(self.rows, self.built_rows..row, 0)
            .map_err(|error| bad_input!("{error}"))?;
        (self.pages, self.built_rows) = (builder.finish(), row);
        files::write_pages(&file, &self.pages).map(|()| Some(file))
    }
}

pub fn time(
    launcher: &Launcher,
    rows: &Rows,
    variants: &[EngineVariant],
    plan: &Plan,
    options: Options,
) -> Result<Timing> {
    let per_round = plan.legs.len();
    let snapshot_file = |number: usize| launcher.folder.join(format!("snapshot-{number}"));
    let is_spgist = matches!(launcher.task.experiment, Experiment::Spgist(_));
    let index_file = |(variant, at): (&EngineVariant, usize)| {
        let is_described = is_spgist
            && !options.times_only
            && matches!(variant.role, Role::Baseline | Role::Algorithm);
        let has_index = !matches!(launcher.task.experiment, Experiment::CountScan);
        (is_described || (options.keep_index && has_index))
            .then(|| launcher.folder.join(format!("index-{at}")))
    };
    let index_files: Vec<Option<PathBuf>> = variants.iter().zip(0..).map(index_file).collect();

    // Legs hold equal work, so the starts of evenly spaced ones stand for a build too long to sample whole.
    let is_long = plan.build_seconds > PROFILE_SECONDS && per_round > 1;
    let count = if is_long {
        PROFILED_LEGS.min(per_round)
    } else {
        0
    };
    let profiled: Vec<usize> = (0..count)
        .map(|nth| (2 * nth + 1) * per_round / (2 * count))
        .collect();
    let sample = |leg: &usize| {
        let rows = &plan.legs[*leg];
        let share =
            (PROFILE_SECONDS / plan.build_seconds * per_round as f64 / count as f64).min(1.0);
        let snapshot = (is_spgist && *leg > 0).then(|| snapshot_file(*leg));
        Stretch {
            rows: rows.start..rows.start + (rows.len() as f64 * share).ceil() as usize,
            snapshot,
        }
    };
    let samples = if is_long {
        profiled.iter().map(sample).collect()
    } else {
        vec![Stretch {
            rows: rows.all(),
            snapshot: None,
        }]
    };

    let mut layouts: Vec<usize> = (0..COPIES).collect();
    layouts.shuffle(&mut unseeded_random());
    let mut snapshots = Snapshots {
        launcher,
        rows,
        toggles: variants[0].toggles,
        pages: Vec::new(),
        built_rows: 0,
    };
    let jobs = (0..plan.rounds * per_round).map(|number| {
        options.stop.check()?;
        let rows = plan.legs[number % per_round].clone();
        let job = LegJob {
            stretch: Stretch {
                snapshot: snapshots.write(rows.start, snapshot_file(number))?,
                rows,
            },
            variants: variants.iter().map(|variant| variant.toggles).collect(),
            layout: layouts[number % COPIES],
            slices: plan.slices,
            index_files: if number + 1 == per_round {
                index_files.clone()
            } else {
                Vec::new()
            },
        };
        Ok((number, job))
    });
    let mut finished = in_parallel(plan.workers, jobs, |(number, job)| {
        let (round, layout, rows) = (number / per_round, job.layout, job.stretch.rows.len());
        options
            .progress
            .doing(format!("timing round {} of {}", round + 1, plan.rounds));
        let built = launcher.run(Job::Leg(job), &[])?;
        if !(options.profile && profiled.contains(&number)) {
            // A round's first leg has none.
            let _ = std::fs::remove_file(snapshot_file(number));
        }
        options.progress.advance(plan.leg_seconds);
        Ok(TimedLeg {
            round,
            layout,
            rows,
            built,
        })
    });
    finished
        .done
        .truncate(finished.done.len() / per_round * per_round);
    match finished.error {
        Some(error) if finished.done.is_empty() => Err(error),
        error => Ok(Timing {
            legs: finished.done,
            stopped: error.map(|error| error.to_string()),
            index_files,
            samples,
        }),
    }
}
