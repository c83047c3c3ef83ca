//! Variants, schedules and rounds: drives the engine or servers, and fills the record.

pub mod callgrind;
mod compare;
mod diagnose;
pub mod engine;
mod progress;
pub mod scale;
pub mod servers;

pub use progress::Progress;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use crate::engine::opclass::OpClass;
use crate::engine::page::{PAGE_SIZE, Page, checksum, digest};
use crate::engine::spgist::check::check;
use crate::error::{Result, bad_input};
use crate::os::machine;
use crate::os::stop::Stop;
use crate::profile::{Profile, Stacks};
use crate::record::folder::Output;
use crate::record::{
    FORMAT, Index, Machine, ProfileSummary, Run, Schedule, Share, TOOL, WorkloadInfo, hex_digest,
};
use crate::workload::Dataset;
use crate::{limits, units};

const SMALLEST_SHARE_RECORDED: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub runs: Option<u32>,
    pub profile: bool,
    pub count_instructions: bool,
    pub keep_index: bool,
    /// Skips intervals, queries and the diagnosis, for a caller that wants only seconds.
    pub times_only: bool,
    /// Go on without asking.
    pub yes: bool,
    pub stop: Stop,
    pub output: &'a Output,
    pub progress: &'a Progress,
}

impl Options<'_> {
    /// Refuses a run of hours unless the user has agreed, and announces one of minutes.
    fn check_duration(&self, seconds: f64, why: &str) -> Result<()> {
        let forecast = format!("this run would take about {}{why}", units::seconds(seconds));
        if seconds > limits::UNASKED_SECONDS && !self.yes {
            return Err(bad_input!(
                "{forecast}; lower --rows or --runs, or pass --yes to run it anyway"
            ));
        }
        if seconds > 180.0 {
            self.progress.forecast(&forecast);
        }
        Ok(())
    }

    /// Stages a variant's folded stacks. `seconds` is the time that was sampled.
    fn save_profile(
        &self,
        variant: &str,
        stacks: Stacks,
        seconds: f64,
    ) -> Result<Option<ProfileSummary>> {
        if stacks.distinct() == 0 {
            return Ok(None);
        }
        let (file, samples) = (format!("{variant}.folded"), stacks.total());
        self.output.write(&file, stacks.to_folded())?;
        let functions = Profile::of_stacks(variant, stacks).functions.into_iter();
        let top = functions.filter(|function| function.self_percent >= SMALLEST_SHARE_RECORDED);
        let top = top
            .map(|function| Share {
                symbol: function.symbol,
                self_percent: function.self_percent,
            })
            .collect();
        Ok(Some(ProfileSummary {
            file,
            samples: samples as u64,
            hz: (samples / seconds).round(),
            top,
        }))
    }

    /// Stages an index file that a server accepts with checksums on or off.
    fn save_index(&self, variant: &str, mut pages: Vec<Page>) -> Result<()> {
        for (page, block) in pages
            .iter_mut()
            .zip(0..)
            .filter(|(page, _)| !page.is_zero())
        {
            page.store_checksum(checksum(page, block));
        }
        self.output
            .write(&format!("{variant}.idx"), bytemuck::cast_slice(&pages))
    }
}

/// The order of variants must owe nothing to `--seed`, or every run would share its bias.
fn unseeded_random() -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(std::hash::BuildHasher::hash_one(
        &std::hash::RandomState::new(),
        0,
    ))
}

/// A run with no results yet.
fn new_run(workload: WorkloadInfo, schedule: Schedule, schedule_reason: String) -> Run {
    let unoptimised = cfg!(debug_assertions) && schedule == Schedule::LockStep;
    Run {
        format: FORMAT,
        tool: TOOL.into(),
        command: String::new(),
        started: String::new(),
        machine: Machine {
            processor: machine::processor(),
            cores: machine::cores(),
            kernel: machine::kernel(),
        },
        schedule,
        schedule_reason,
        stopped: None,
        warnings: unoptimised
            .then(|| "this is a debug build of spgbench; measure with --release".into())
            .into_iter()
            .collect(),
        notes: Vec::new(),
        workload,
        variants: Vec::new(),
        comparisons: Vec::new(),
        steps: Vec::new(),
        diagnoses: Vec::new(),
        legs: Vec::new(),
        files: Vec::new(),
    }
}

fn describe_table(table: &Dataset) -> WorkloadInfo {
    WorkloadInfo {
        name: table.name.clone(),
        rows: table.rows.len() as u64,
        order: Some(table.order.map_or("as given", |order| order.name()).into()),
        seed: Some(table.seed),
        digest: hex_digest(table.rows.digest()),
        statement: table.statement(),
        sql: None,
    }
}

fn index_of_size(pages: usize) -> Index {
    Index {
        pages: pages as u64,
        bytes: (pages * PAGE_SIZE) as u64,
        ..Index::default()
    }
}

/// A class's own checks cost a search for each row, so they run only where a fault is known.
fn describe_spgist(pages: &[Page], class: Option<&OpClass>) -> Index {
    let found = check(pages, class.filter(|class| !class.known_fault.is_empty()));
    Index {
        depth: Some(found.shape.depth),
        digest: Some(hex_digest(digest(pages))),
        shape: Some(crate::bench::stored::shape(&found.shape)),
        problems: found.problems,
        ..index_of_size(pages.len())
    }
}
