//! What the driver asks of anything that can be measured. Variants are named by their position.

use std::ops::Range;

use super::context::RunContext;
use super::diagnose::Fix;
use super::outcome::{Facts, Instructions, Plan, Round, WarmupBuild, WorkloadFacts};
use crate::error::{Error, Result};
use crate::profile::Recording;
use crate::record::TriedFix;

/// Why the timing could not go on.
#[derive(Debug)]
pub enum TimingError {
    /// The others may go on without this one.
    Variant {
        at: usize,
        error: Error,
    },
    Run(Error),
}

pub struct Profiled<'a> {
    pub variant: usize,
    pub recording: &'a mut Recording,
}

/// The driver calls these in the order in which they stand, but `count` may come before `plan`.
/// `describe` and `finish` are called even after a stop, so they must not need a server that answers.
pub trait Bench {
    /// Refuses what cannot work or is not safe, and asks for consent. It writes nothing.
    fn prepare(&mut self, context: &RunContext) -> Result<()>;

    /// Gives a variant its code and its rows.
    fn load(&mut self, variant: usize, context: &RunContext) -> Result<()>;

    /// Builds once without timing. `None` from a bench that plans without whole builds.
    fn warmup(&mut self, variant: usize, context: &RunContext) -> Result<Option<WarmupBuild>>;

    /// `warmups` are those of the variants that have not failed.
    fn plan(&mut self, warmups: &[&WarmupBuild], context: &RunContext) -> Result<Plan>;

    /// Times these rounds of the plan, and hands each to `keep` once it is whole.
    fn time(
        &mut self,
        plan: &Plan,
        rounds: Range<usize>,
        variants: &[usize],
        context: &RunContext,
        keep: &mut dyn FnMut(Round),
    ) -> Result<(), TimingError>;

    /// The part of `describe` that the comparisons need. It may be asked after any round.
    fn facts_so_far(&self, variant: usize) -> Facts;

    /// The time that the run has taken so far, apart from compiling. It may be asked at any time.
    fn spent_seconds(&self) -> f64;

    /// Checks an index more thoroughly if the rounds have shown it to differ from another.
    fn recheck(&mut self, variant: usize, live: &[usize], context: &RunContext) -> Result<()>;

    fn describe(&mut self, variant: usize) -> Result<Facts>;

    /// One result for each variant, up to the first that was stopped.
    fn profile(&mut self, variants: &[usize], context: &RunContext) -> Vec<Result<Recording>>;

    /// Builds with the fix, and leaves nothing of it. Without it a build takes `seconds`. `None`
    /// where the fix cannot be tried.
    fn try_fix(&mut self, variant: usize, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>>;

    /// One result for each variant.
    fn count(&mut self, variants: &[usize], context: &RunContext) -> Vec<Result<Instructions>>;

    /// Adds exact work to each profile, or the reason why there is none. Nothing is built after it.
    fn count_work(&mut self, profiles: Vec<Profiled>, context: &RunContext) -> Vec<Result<()>>;

    /// Clears away what the run made, and says what the workload turned out to be.
    fn finish(&mut self) -> WorkloadFacts;
}
