//! What the driver asks of anything that can be measured. Variants are named by their position.

use std::ops::Range;

use super::diagnose::Remedy;
use super::host::Host;
use super::outcome::{Facts, Instructions, Plan, Round, Trial, WorkloadFacts};
use crate::error::{Error, Result};
use crate::profile::Recording;
use crate::record::TriedCure;

/// Why the timing could not go on.
#[derive(Debug)]
pub enum Halt {
    /// The others may go on without this one.
    Variant {
        at: usize,
        error: Error,
    },
    Run(Error),
}

/// The driver calls these in the order in which they stand. `describe` and `finish` are called
/// even after a stop, so they must not need a server that answers.
pub trait Bench {
    /// Refuses what cannot work or is not safe, and asks for consent. It writes nothing.
    fn prepare(&mut self, host: &Host) -> Result<()>;

    /// Gives a variant its code and its rows.
    fn load(&mut self, variant: usize, host: &Host) -> Result<()>;

    /// Builds once without timing. `None` from a bench that plans without whole builds.
    fn trial(&mut self, variant: usize, host: &Host) -> Result<Option<Trial>>;

    /// `trials` are those of the variants that have not failed.
    fn plan(&mut self, trials: &[&Trial], host: &Host) -> Result<Plan>;

    /// Times these rounds of the plan, and hands each to `keep` once it is whole.
    fn time(
        &mut self,
        plan: &Plan,
        rounds: Range<usize>,
        variants: &[usize],
        host: &Host,
        keep: &mut dyn FnMut(Round),
    ) -> Result<(), Halt>;

    fn describe(&mut self, variant: usize) -> Result<Facts>;

    /// One result for each variant, up to the first that was stopped.
    fn profile(&mut self, variants: &[usize], host: &Host) -> Vec<Result<Recording>>;

    /// Builds with the remedy, and leaves nothing of it. Without it a build takes `seconds`. `None`
    /// where the remedy cannot be tried.
    fn try_remedy(
        &mut self,
        variant: usize,
        remedy: &Remedy,
        seconds: f64,
    ) -> Result<Option<TriedCure>>;

    /// One result for each variant, up to the first that was stopped.
    fn count(&mut self, variants: &[usize], host: &Host) -> Vec<Result<Instructions>>;

    /// Clears away what the run made, and says what the workload turned out to be.
    fn finish(&mut self) -> WorkloadFacts;
}
