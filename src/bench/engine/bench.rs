//! The driver's steps, for the engine.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use super::build::{ROOT, Task, build_once};
use super::describe::{Describer, differences_from_servers};
use super::job::{Job, Launcher, ProfileJob, ProfileReply, RowRange};
use super::legs::{self, BuiltLeg};
use super::plan::LegPlan;
use super::source;
use crate::bench::parallel::each_in_parallel;
use crate::bench::{callgrind, stored};
use crate::config::{EngineVariant, RunConfig, VariantConfig, WorkloadConfig};
use crate::engine::toggle::Toggle;
use crate::error::Result;
use crate::measure::{
    Bench, COUNTING_SLOWDOWN, Facts, Fix, Instructions, Plan, Profiled, Round, RunContext,
    TimingError, WarmupBuild, WorkloadFacts,
};
use crate::profile::Recording;
use crate::profile::sample::{ENOUGH_SAMPLES, OwnLines};
use crate::record::{TriedFix, Warning};
use crate::workload::{Dataset, Experiment, Order, Overrides, arrange};

/// Counting takes several times as long as building. Where ranges stand for the table, a part of
/// each does too.
const COUNTED_PARTS: usize = 6;
/// From this many rows on, only making them takes long enough to look at a sample first.
const LARGE_ROWS: usize = 5_000_000;
const SAMPLE_ROWS: usize = 200_000;

fn variants_of(config: &RunConfig) -> Vec<&EngineVariant> {
    config
        .variants
        .iter()
        .filter_map(VariantConfig::engine)
        .collect()
}

/// Refuses, from a sample of its rows, a run that is far too large.
pub fn refuse_oversized(config: &RunConfig, context: &RunContext) -> Result<()> {
    let WorkloadConfig::Recipe(recipe) = &config.workload else {
        return Ok(());
    };
    let total = config.overrides.rows.unwrap_or(recipe.rows);
    if total >= LARGE_ROWS {
        let sample = recipe.table(Overrides {
            rows: Some(SAMPLE_ROWS),
            ..config.overrides
        })?;
        LegPlan::new(config, &variants_of(config), &sample, total, context)?;
    }
    Ok(())
}

pub struct EngineBench<'a> {
    config: &'a RunConfig,
    dataset: &'a Dataset,
    variants: Vec<&'a EngineVariant>,
    plan: LegPlan,
    /// Made by `prepare`.
    launcher: Option<Launcher>,
    legs: Vec<BuiltLeg>,
    describer: Describer<'a>,
    started: Instant,
}

impl<'a> EngineBench<'a> {
    pub fn new(config: &'a RunConfig, dataset: &'a Dataset, context: &RunContext) -> Result<Self> {
        let variants = variants_of(config);
        Ok(EngineBench {
            started: Instant::now(),
            plan: LegPlan::new(config, &variants, dataset, dataset.rows.len(), context)?,
            describer: Describer::new(dataset, config.collect),
            config,
            dataset,
            variants,
            launcher: None,
            legs: Vec::new(),
        })
    }

    fn launcher(&self) -> &Launcher {
        self.launcher
            .as_ref()
            .expect("the driver prepares a bench first")
    }

    fn whole_table(&self) -> RowRange {
        RowRange::from_nothing(self.dataset.rows.all())
    }

    fn profile_job(&self, at: usize) -> ProfileJob {
        let toggles = self.variants[at].toggles;
        let mut ranges = legs::profiled_ranges(self.launcher(), &self.plan);
        if ranges.is_empty() || toggles.has(Toggle::Bulk) {
            ranges = vec![self.whole_table()];
        }
        let is_whole = toggles.has(Toggle::Bulk)
            || matches!(
                self.dataset.experiment,
                Experiment::BtreeConcurrently { .. }
            );
        ProfileJob {
            slices: if is_whole {
                1
            } else {
                self.plan.profile_slices(ranges.len())
            },
            counted_parts: if is_whole || ranges.len() == 1 {
                1
            } else {
                COUNTED_PARTS
            },
            samples: self.config.collect.samples.unwrap_or(ENOUGH_SAMPLES),
            ranges,
            toggles,
        }
    }

    fn counts_file(&self, at: usize) -> PathBuf {
        self.launcher().file(&format!("counts-{at:02}"))
    }

    fn count_one(&self, at: usize, context: &RunContext) -> Result<Instructions> {
        let file = self.counts_file(at);
        let pieces = self.plan.pieces.iter().cloned();
        let job = Job::Count {
            pieces: pieces.map(RowRange::from_nothing).collect(),
            toggles: self.variants[at].toggles,
        };
        // The name is mangled, and has its length before it.
        let root = format!("*spgbench*{}{ROOT}*", ROOT.len());
        let counted = callgrind::count(&root, &file, |wrapper| self.launcher().run(job, wrapper))?;
        let seconds = self.plan.build_seconds * COUNTING_SLOWDOWN;
        context.ui.advance(seconds / self.plan.processes as f64);
        Ok(Instructions {
            count: counted.costs.total(),
            spread: 0.0,
        })
    }
}

impl Bench for EngineBench<'_> {
    fn prepare(&mut self, context: &RunContext) -> Result<()> {
        self.launcher = Some(Launcher::new(self.dataset, context.stop)?);
        Ok(())
    }

    /// All variants read the same rows.
    fn load(&mut self, _variant: usize, _context: &RunContext) -> Result<()> {
        Ok(())
    }

    /// The warm-up build has forecast all variants.
    fn warmup(&mut self, _variant: usize, _context: &RunContext) -> Result<Option<WarmupBuild>> {
        Ok(None)
    }

    fn plan(&mut self, _warmups: &[&WarmupBuild], _context: &RunContext) -> Result<Plan> {
        Ok(self.plan.outline.clone())
    }

    /// The variants of a leg share a process, so none fails alone.
    fn time(
        &mut self,
        _plan: &Plan,
        rounds: Range<usize>,
        _variants: &[usize],
        context: &RunContext,
        keep: &mut dyn FnMut(Round),
    ) -> Result<(), TimingError> {
        let launcher = self.launcher();
        let collect = self.config.collect;
        let mut finished = legs::run(
            launcher,
            self.dataset,
            &self.variants,
            &self.plan,
            rounds,
            collect,
            context,
        );
        let per_round = self.plan.legs.len();
        finished
            .done
            .truncate(finished.done.len() / per_round * per_round);
        for round in finished.done.chunks(per_round) {
            keep(Round {
                legs: round.iter().map(BuiltLeg::timed).collect(),
            });
        }
        self.legs.extend(finished.done);
        finished
            .error
            .map_or(Ok(()), |error| Err(TimingError::Run(error)))
    }

    /// All variants run the same copies, and no further round would change an index.
    fn facts_so_far(&self, _variant: usize) -> Facts {
        Facts::default()
    }

    fn spent_seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// The pages were compared after every leg.
    fn recheck(&mut self, _variant: usize, _live: &[usize], _: &RunContext) -> Result<()> {
        Ok(())
    }

    fn describe(&mut self, variant: usize) -> Result<Facts> {
        let file = legs::index_file(self.launcher(), variant);
        self.describer
            .describe(variant, &self.legs, self.plan.legs.len(), &file)
    }

    fn profile(&mut self, variants: &[usize], context: &RunContext) -> Vec<Result<Recording>> {
        context.ui.doing("profiling");
        let processes = self.plan.profiles_at_once();
        let replies = each_in_parallel(processes, variants.iter().copied(), |at| {
            let job = self.profile_job(at);
            let counted = job
                .ranges
                .iter()
                .map(|it| it.rows.len() / job.counted_parts);
            let rows: usize = counted.sum();
            let reply: ProfileReply = self.launcher().run(Job::Profile(job), &[])?;
            let all = self.plan.outline.after_timing.profiles;
            context.ui.advance(all / variants.len() as f64);
            Ok((reply, rows as u64))
        });
        let mut lines = OwnLines::read();
        let recording = |reply: Result<_>| {
            let (reply, rows) = reply?;
            Ok(source::recording_of(reply, rows, &mut lines))
        };
        replies.into_iter().map(recording).collect()
    }

    fn try_fix(&mut self, variant: usize, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>> {
        let Dataset {
            rows, order, seed, ..
        } = self.dataset;
        if *fix != Fix::ShuffledRows || *order == Some(Order::Shuffled) {
            return Ok(None);
        }
        let shuffled = arrange(rows.clone(), Order::Shuffled, *seed);
        let time = build_once(
            &Task::of(self.dataset),
            shuffled,
            self.variants[variant].toggles,
        )?;
        Ok(Some(TriedFix {
            seconds_before: seconds,
            seconds: time.cpu,
            ..TriedFix::default()
        }))
    }

    fn count(&mut self, variants: &[usize], context: &RunContext) -> Vec<Result<Instructions>> {
        context.ui.doing("counting instructions");
        each_in_parallel(self.plan.processes, variants.iter().copied(), |at| {
            self.count_one(at, context)
        })
    }

    /// The profile has the calls already, and a whole count has the instructions too.
    fn count_work(&mut self, profiles: Vec<Profiled>, _: &RunContext) -> Vec<Result<()>> {
        let add = |Profiled { variant, recording }| {
            if self.config.collect.instructions {
                let costs = callgrind::read_counts(&self.counts_file(variant))?.costs;
                source::add_instructions(&costs, self.dataset.rows.len() as u64, recording);
            }
            Ok(())
        };
        profiles.into_iter().map(add).collect()
    }

    fn finish(&mut self) -> WorkloadFacts {
        self.launcher = None;
        let mut remarks = differences_from_servers(self.dataset, self.config.collect);
        if cfg!(debug_assertions) {
            remarks.warnings.push(Warning::DebugBuild);
        }
        remarks.notes.splice(0..0, self.dataset.notes.clone());
        WorkloadFacts {
            info: stored::workload_info(self.dataset),
            remarks,
        }
    }
}
