//! The driver's steps, for the engine.

use std::ops::Range;

use super::build::{ROOT, Task, build_once};
use super::describe::{Describer, differences_from_servers};
use super::job::{Job, Launcher, ProfileReply, RowRange};
use super::legs::{self, BuiltLeg};
use super::parallel::in_parallel;
use super::plan::LegPlan;
use super::source;
use crate::bench::{callgrind, stored};
use crate::config::{EngineVariant, RunConfig, VariantConfig, WorkloadConfig};
use crate::engine::toggle::Toggle;
use crate::error::Result;
use crate::measure::{
    Bench, COUNTING_SLOWDOWN, Facts, Fix, Instructions, Plan, Round, RunContext, TimingError,
    WarmupBuild, WorkloadFacts,
};
use crate::profile::Recording;
use crate::profile::sample::OwnLines;
use crate::record::{TriedFix, Warning};
use crate::workload::{Dataset, Order, Overrides, arrange};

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
}

impl<'a> EngineBench<'a> {
    pub fn new(config: &'a RunConfig, dataset: &'a Dataset, context: &RunContext) -> Result<Self> {
        let variants = variants_of(config);
        Ok(EngineBench {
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

    fn profile_one(&self, at: usize, context: &RunContext) -> Result<ProfileReply> {
        let toggles = self.variants[at].toggles;
        let mut ranges = legs::profiled_ranges(self.launcher(), &self.plan);
        if ranges.is_empty() || toggles.has(Toggle::Bulk) {
            ranges = vec![self.whole_table()];
        }
        let reply: ProfileReply = self.launcher().run(Job::Profile { ranges, toggles }, &[])?;
        context.ui.advance(self.plan.profile_seconds);
        Ok(reply)
    }

    fn count_one(&self, at: usize, context: &RunContext) -> Result<Instructions> {
        let file = self.launcher().file(&format!("counts-{at:02}"));
        let pieces = self.plan.pieces.iter().cloned();
        let job = Job::Count {
            pieces: pieces.map(RowRange::from_nothing).collect(),
            toggles: self.variants[at].toggles,
        };
        let count = callgrind::count(&format!("*::{ROOT}"), &file, |wrapper| {
            self.launcher().run(job, wrapper)
        })?;
        context
            .ui
            .advance(self.plan.build_seconds * COUNTING_SLOWDOWN);
        Ok(Instructions { count, spread: 0.0 })
    }
}

/// One variant's failure does not hold the others back.
fn for_each_variant<T: Send>(
    processes: usize,
    variants: &[usize],
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let jobs = variants.iter().copied().map(Ok);
    in_parallel(processes, jobs, |at| Ok(work(at))).done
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

    /// The variants of a leg share a process, so none fails alone, and this is called only once.
    fn time(
        &mut self,
        _plan: &Plan,
        _rounds: Range<usize>,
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
        self.legs = finished.done;
        finished
            .error
            .map_or(Ok(()), |error| Err(TimingError::Run(error)))
    }

    fn describe(&mut self, variant: usize) -> Result<Facts> {
        let file = legs::index_file(self.launcher(), variant);
        self.describer
            .describe(variant, &self.legs, self.plan.legs.len(), &file)
    }

    fn profile(&mut self, variants: &[usize], context: &RunContext) -> Vec<Result<Recording>> {
        context.ui.doing("profiling");
        let processes = self.plan.profiles_at_once();
        let replies = for_each_variant(processes, variants, |at| self.profile_one(at, context));
        let mut lines = OwnLines::read();
        let recording = |reply: Result<_>| Ok(source::recording_of(reply?, &mut lines));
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
        for_each_variant(self.plan.processes, variants, |at| {
            self.count_one(at, context)
        })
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
