//! A bench whose times and failures are written down beforehand, so that the driver and the
//! analysis can be tested without a clock.

use std::ops::Range;

use super::analyse::analyse;
use super::bench::{Bench, Profiled, TimingError};
use super::context::{RunContext, SilentUi};
use super::diagnose::Fix;
use super::driver::measure;
use super::outcome::*;
use super::plan::plan_whole_builds;
use crate::error::{Error, Result};
use crate::os::stop::Stop;
use crate::profile::{Recording, Stacks};
use crate::record::{Metadata, Quantity, Role, Run, ServerInfo, TriedFix, Workers};
use crate::spec::{Collect, Spec, Stopping, VariantSpec};

/// What the machine's speed does from round to round, to all variants alike.
const DRIFT: [f64; 5] = [1.0, 1.7, 0.6, 1.2, 0.9];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stage {
    Load,
    WarmupBuild,
    Round(usize),
    Profile,
}

#[derive(Clone)]
pub struct ScriptedVariant {
    pub name: &'static str,
    /// With a role it stands for a variant of the engine, and without one for a server.
    pub role: Option<Role>,
    pub seconds: f64,
    /// Its time is this share longer in even groups, and shorter in odd ones.
    pub swing: f64,
    pub busy_share: f64,
    pub stolen_share: f64,
    pub queued_share: f64,
    pub workers: Workers,
    pub is_own_server: bool,
    pub layouts: LayoutSupply,
    /// How many of its layouts really differ, if not all.
    pub distinct_layouts: Option<usize>,
    pub binary: u64,
    pub server: ServerInfo,
    pub instructions: u64,
    pub failure: Option<(Stage, Error)>,
}

/// A steady build that keeps one core busy.
pub fn taking(name: &'static str, seconds: f64) -> ScriptedVariant {
    ScriptedVariant {
        name,
        role: None,
        seconds,
        swing: 0.002,
        busy_share: 1.0,
        stolen_share: 0.0,
        queued_share: 0.0,
        workers: Workers::default(),
        is_own_server: true,
        layouts: LayoutSupply::One,
        distinct_layouts: None,
        binary: 1,
        server: ServerInfo::default(),
        instructions: 1_000_000,
        failure: None,
    }
}

impl ScriptedVariant {
    pub fn failing(self, step: Stage, error: Error) -> ScriptedVariant {
        ScriptedVariant {
            failure: Some((step, error)),
            ..self
        }
    }

    fn reach(&self, step: Stage) -> Result<()> {
        match &self.failure {
            Some((failing, error)) if *failing == step => Err(error.clone()),
            _ => Ok(()),
        }
    }

    fn timing(&self, factor: f64) -> Timing {
        let wall = self.seconds * factor;
        let usage = ServerUsage {
            workers: self.workers,
            stolen: wall * self.stolen_share,
            queued: wall * self.queued_share,
            ..ServerUsage::default()
        };
        Timing {
            wall,
            cpu: Some(wall * self.busy_share),
            server: Some(usage),
            ..Timing::default()
        }
    }

    /// Each server has a source of its own, and all have the same settings.
    fn spec(&self, at: usize) -> VariantSpec {
        let on_server = if at == 0 {
            Role::Baseline
        } else {
            Role::Server
        };
        VariantSpec {
            name: self.name.into(),
            role: self.role.unwrap_or(on_server),
            source: self.role.is_none().then_some(at),
            ..VariantSpec::default()
        }
    }
}

fn recording(function: &str) -> Recording {
    let mut stacks = Stacks::default();
    stacks.add_named(["statement", function], 1000.0);
    Recording {
        stacks,
        seconds: 1.0,
        ..Recording::default()
    }
}

pub struct ScriptedBench {
    pub spec: Spec,
    variants: Vec<ScriptedVariant>,
    groups: usize,
    pub spent_seconds: f64,
    pub has_finished: bool,
}

impl ScriptedBench {
    pub fn of(variants: impl Into<Vec<ScriptedVariant>>) -> ScriptedBench {
        let variants = variants.into();
        let spec = Spec {
            variants: (variants.iter().enumerate())
                .map(|(at, variant)| variant.spec(at))
                .collect(),
            rounds: None,
            layouts: None,
            schedule: None,
            collect: Collect {
                profiles: true,
                ..Collect::default()
            },
            stopping: Stopping::default(),
            awaited: vec![Quantity::BuildTime],
            loss_limits: Vec::new(),
            judged_together: 1,
            setting_names: Vec::new(),
        };
        ScriptedBench {
            spec,
            variants,
            groups: 1,
            spent_seconds: 0.0,
            has_finished: false,
        }
    }

    pub fn try_run(&mut self) -> Result<Run> {
        let spec = self.spec.clone();
        let outcome = measure(self, &spec, &silent_context())?;
        Ok(analyse(&spec, &outcome, Metadata::default()))
    }

    pub fn run(&mut self) -> Run {
        self.try_run().unwrap()
    }
}

impl Bench for ScriptedBench {
    fn prepare(&mut self, _context: &RunContext) -> Result<()> {
        Ok(())
    }

    fn load(&mut self, variant: usize, _context: &RunContext) -> Result<()> {
        self.variants[variant].reach(Stage::Load)
    }

    fn warmup(&mut self, variant: usize, _context: &RunContext) -> Result<Option<WarmupBuild>> {
        let variant = &self.variants[variant];
        variant.reach(Stage::WarmupBuild)?;
        let ScriptedVariant {
            is_own_server,
            layouts,
            ..
        } = *variant;
        Ok(Some(WarmupBuild {
            timing: variant.timing(1.0),
            is_own_server,
            layouts,
        }))
    }

    fn plan(&mut self, warmups: &[&WarmupBuild], _context: &RunContext) -> Result<Plan> {
        let plan = plan_whole_builds(&self.spec, warmups, 0.0)?;
        if let Grouping::Layouts(layouts) = plan.grouping {
            self.groups = layouts;
        }
        Ok(plan)
    }

    fn time(
        &mut self,
        plan: &Plan,
        rounds: Range<usize>,
        variants: &[usize],
        _context: &RunContext,
        keep: &mut dyn FnMut(Round),
    ) -> Result<(), TimingError> {
        for round in rounds {
            let group = plan.grouping.group_of(round);
            let mut timings = vec![None; self.variants.len()];
            for &at in variants {
                let variant = &self.variants[at];
                variant
                    .reach(Stage::Round(round))
                    .map_err(|error| TimingError::Variant { at, error })?;
                let swing = if (group + at).is_multiple_of(2) {
                    variant.swing
                } else {
                    -variant.swing
                };
                let timing = variant.timing(DRIFT[round % DRIFT.len()] * (1.0 + swing));
                self.spent_seconds += timing.wall;
                timings[at] = Some(timing);
            }
            keep(Round {
                legs: vec![TimedLeg {
                    group,
                    rows: None,
                    timings,
                }],
            });
        }
        Ok(())
    }

    fn facts_so_far(&self, variant: usize) -> Facts {
        let variant = &self.variants[variant];
        let all_layouts = if variant.layouts == LayoutSupply::One {
            1
        } else {
            self.groups
        };
        let layouts = variant.distinct_layouts.unwrap_or(all_layouts);
        let digest = Some(variant.binary);
        Facts {
            server: Some(variant.server.clone()),
            code: CodeIdentity {
                binary: digest,
                code: digest,
                layouts,
            },
            ..Facts::default()
        }
    }

    fn spent_seconds(&self) -> f64 {
        self.spent_seconds
    }

    fn recheck(&mut self, _: usize, _: &[usize], _: &RunContext) -> Result<()> {
        Ok(())
    }

    fn describe(&mut self, variant: usize) -> Result<Facts> {
        Ok(Facts {
            first_build: Some(recording("in_the_first_build")),
            ..self.facts_so_far(variant)
        })
    }

    fn profile(&mut self, variants: &[usize], _context: &RunContext) -> Vec<Result<Recording>> {
        let profile = |at: &usize| {
            self.variants[*at]
                .reach(Stage::Profile)
                .map(|()| recording("profiled"))
        };
        variants.iter().map(profile).collect()
    }

    fn try_fix(&mut self, _: usize, _: &Fix, _: f64) -> Result<Option<TriedFix>> {
        Ok(None)
    }

    fn count(&mut self, variants: &[usize], _context: &RunContext) -> Vec<Result<Instructions>> {
        let count = |at: &usize| {
            Ok(Instructions {
                count: self.variants[*at].instructions,
                spread: 0.0,
            })
        };
        variants.iter().map(count).collect()
    }

    fn count_work(&mut self, profiles: Vec<Profiled>, _: &RunContext) -> Vec<Result<()>> {
        profiles.iter().map(|_| Ok(())).collect()
    }

    fn finish(&mut self) -> WorkloadFacts {
        self.has_finished = true;
        WorkloadFacts::default()
    }
}

pub fn silent_context() -> RunContext<'static> {
    RunContext {
        stop: Stop::default(),
        ui: &SilentUi,
    }
}
