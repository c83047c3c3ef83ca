//! The driver's steps, for the engine.

use std::ops::Range;

use super::build::{ROOT, Task, build_once};
use super::describe::{Describer, differences_from_servers};
use super::job::{Job, Launcher, ProfileReply, Stretch};
use super::legs::{self, BuiltLeg};
use super::parallel::in_parallel;
use super::plan::LegPlan;
use super::source;
use crate::bench::{callgrind, stored};
use crate::engine::toggle::Toggle;
use crate::error::Result;
use crate::measure::{
    Bench, COUNTING_SLOWDOWN, Facts, Halt, Host, Instructions, Plan, Remedy, Round, Trial,
    WorkloadFacts,
};
use crate::profile::Recording;
use crate::profile::sample::OwnLines;
use crate::record::TriedCure;
use crate::spec::{EngineVariant, Spec, VariantSpec, WorkloadSpec};
use crate::workload::{Dataset, Order, Overrides, arrange};

/// From this many rows on, only making them takes long enough to look at a sample first.
const LARGE_ROWS: usize = 5_000_000;
const SAMPLE_ROWS: usize = 200_000;

fn variants_of(spec: &Spec) -> Vec<&EngineVariant> {
    spec.variants
        .iter()
        .filter_map(VariantSpec::engine)
        .collect()
}

/// Refuses, from a sample of its rows, a run that is far too large.
pub fn refuse_oversized(spec: &Spec, host: &Host) -> Result<()> {
    let WorkloadSpec::Recipe(recipe) = &spec.workload else {
        return Ok(());
    };
    let total = spec.overrides.rows.unwrap_or(recipe.rows);
    if total >= LARGE_ROWS {
        let sample = recipe.table(Overrides {
            rows: Some(SAMPLE_ROWS),
            ..spec.overrides
        })?;
        LegPlan::new(spec, &variants_of(spec), &sample, total, host)?;
    }
    Ok(())
}

pub struct EngineBench<'a> {
    spec: &'a Spec,
    dataset: &'a Dataset,
    variants: Vec<&'a EngineVariant>,
    plan: LegPlan,
    /// Made by `prepare`.
    launcher: Option<Launcher>,
    legs: Vec<BuiltLeg>,
    describer: Describer<'a>,
}

impl<'a> EngineBench<'a> {
    pub fn new(spec: &'a Spec, dataset: &'a Dataset, host: &Host) -> Result<Self> {
        let variants = variants_of(spec);
        Ok(EngineBench {
            plan: LegPlan::new(spec, &variants, dataset, dataset.rows.len(), host)?,
            describer: Describer::new(dataset, spec.collect),
            spec,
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

    fn whole_table(&self) -> Stretch {
        Stretch::from_nothing(self.dataset.rows.all())
    }

    fn profile_one(&self, at: usize, host: &Host) -> Result<ProfileReply> {
        let toggles = self.variants[at].toggles;
        let mut stretches = legs::profiled_stretches(self.launcher(), &self.plan);
        if stretches.is_empty() || toggles.has(Toggle::Bulk) {
            stretches = vec![self.whole_table()];
        }
        let reply: ProfileReply = self
            .launcher()
            .run(Job::Profile { stretches, toggles }, &[])?;
        host.ui.advance(self.plan.profile_seconds);
        Ok(reply)
    }

    fn count_one(&self, at: usize, host: &Host) -> Result<Instructions> {
        let file = self.launcher().file(&format!("counts-{at:02}"));
        let pieces = self.plan.pieces.iter().cloned();
        let job = Job::Count {
            pieces: pieces.map(Stretch::from_nothing).collect(),
            toggles: self.variants[at].toggles,
        };
        let count = callgrind::count(&format!("*::{ROOT}"), &file, |wrapper| {
            self.launcher().run(job, wrapper)
        })?;
        host.ui.advance(self.plan.build_seconds * COUNTING_SLOWDOWN);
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
    fn prepare(&mut self, host: &Host) -> Result<()> {
        self.launcher = Some(Launcher::new(self.dataset, host.stop)?);
        Ok(())
    }

    /// All variants read the same rows.
    fn load(&mut self, _variant: usize, _host: &Host) -> Result<()> {
        Ok(())
    }

    /// The pilot build has forecast all variants.
    fn trial(&mut self, _variant: usize, _host: &Host) -> Result<Option<Trial>> {
        Ok(None)
    }

    fn plan(&mut self, _trials: &[&Trial], _host: &Host) -> Result<Plan> {
        Ok(self.plan.outline.clone())
    }

    /// The variants of a leg share a process, so none fails alone, and this is called only once.
    fn time(
        &mut self,
        _plan: &Plan,
        _rounds: Range<usize>,
        _variants: &[usize],
        host: &Host,
        keep: &mut dyn FnMut(Round),
    ) -> Result<(), Halt> {
        let launcher = self.launcher();
        let collect = self.spec.collect;
        let mut finished = legs::run(
            launcher,
            self.dataset,
            &self.variants,
            &self.plan,
            collect,
            host,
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
        finished.error.map_or(Ok(()), |error| Err(Halt::Run(error)))
    }

    fn describe(&mut self, variant: usize) -> Result<Facts> {
        let file = legs::index_file(self.launcher(), variant);
        self.describer
            .describe(variant, &self.legs, self.plan.legs.len(), &file)
    }

    fn profile(&mut self, variants: &[usize], host: &Host) -> Vec<Result<Recording>> {
        host.ui.doing("profiling");
        let processes = self.plan.profiles_at_once();
        let replies = for_each_variant(processes, variants, |at| self.profile_one(at, host));
        let mut lines = OwnLines::read();
        let recording = |reply: Result<_>| Ok(source::recording_of(reply?, &mut lines));
        replies.into_iter().map(recording).collect()
    }

    fn try_remedy(
        &mut self,
        variant: usize,
        remedy: &Remedy,
        seconds: f64,
    ) -> Result<Option<TriedCure>> {
        let Dataset {
            rows, order, seed, ..
        } = self.dataset;
        if *remedy != Remedy::ShuffledRows || *order == Some(Order::Shuffled) {
            return Ok(None);
        }
        let shuffled = arrange(rows.clone(), Order::Shuffled, *seed);
        let time = build_once(
            &Task::of(self.dataset),
            shuffled,
            self.variants[variant].toggles,
        )?;
        Ok(Some(TriedCure {
            seconds_before: seconds,
            seconds: time.cpu,
            ..TriedCure::default()
        }))
    }

    fn count(&mut self, variants: &[usize], host: &Host) -> Vec<Result<Instructions>> {
        host.ui.doing("counting instructions");
        for_each_variant(self.plan.processes, variants, |at| self.count_one(at, host))
    }

    fn finish(&mut self) -> WorkloadFacts {
        self.launcher = None;
        let mut remarks = differences_from_servers(self.dataset, self.spec.collect);
        if cfg!(debug_assertions) {
            let warning = "this is a debug build of spgbench; measure with --release";
            remarks.warnings.push(warning.into());
        }
        remarks.notes.splice(0..0, self.dataset.notes.clone());
        WorkloadFacts {
            info: stored::workload_info(self.dataset),
            remarks,
        }
    }
}
