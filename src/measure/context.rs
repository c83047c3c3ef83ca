//! What a measurement may ask of its surroundings: whether to stop, and the user's attention.

use super::outcome::Plan;
use crate::error::{Result, bad_input};
use crate::os::stop::Stop;
use crate::{limits, units};

/// A run that is forecast to take longer than this is announced.
const ANNOUNCED_SECONDS: f64 = 180.0;

/// Progress and consent.
pub trait Ui: Sync {
    /// Starts the progress bar over, for this many forecast seconds of work.
    fn expect(&self, seconds: f64);
    fn advance(&self, seconds: f64);
    /// Shows the answer so far in place of the bar, for work whose end is not known.
    fn so_far(&self, answer: &str);
    fn doing(&self, what: &str);
    /// For what cannot wait until the report.
    fn say(&self, note: &str);
    /// As `say`, but only the first forecast of a command is said.
    fn forecast(&self, note: &str);
    /// Whether the user has agreed to everything beforehand.
    fn has_consent(&self) -> bool;
    /// Fails unless the user agrees to `plan`.
    fn confirm(&self, plan: &str, stop: Stop) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub stop: Stop,
    pub ui: &'a dyn Ui,
}

fn duration_note(plan: &Plan, remark: &str) -> String {
    let longest = units::seconds(plan.longest_seconds());
    if plan.looks.are_several() {
        format!("this run ends once its answer is clear, or after about {longest}{remark}")
    } else {
        format!("this run would take about {longest}{remark}")
    }
}

impl RunContext<'_> {
    pub fn announce_if_long(&self, plan: &Plan, remark: &str) {
        if plan.longest_seconds() > ANNOUNCED_SECONDS {
            self.ui.forecast(&duration_note(plan, remark));
        }
    }

    /// Refuses a run of hours unless the user has agreed, and announces one of minutes.
    pub fn refuse_if_too_long(&self, plan: &Plan, remark: &str) -> Result<()> {
        if plan.longest_seconds() > limits::UNASKED_SECONDS && !self.ui.has_consent() {
            let note = duration_note(plan, remark);
            return Err(bad_input!(
                "{note}; lower --rows or --runs, or pass --yes to run it anyway"
            ));
        }
        self.announce_if_long(plan, remark);
        Ok(())
    }
}

/// For tests: it shows nothing, and agrees to everything.
pub struct SilentUi;

impl Ui for SilentUi {
    fn expect(&self, _seconds: f64) {}
    fn advance(&self, _seconds: f64) {}
    fn so_far(&self, _answer: &str) {}
    fn doing(&self, _what: &str) {}
    fn say(&self, _note: &str) {}
    fn forecast(&self, _note: &str) {}

    fn has_consent(&self) -> bool {
        true
    }

    fn confirm(&self, _plan: &str, _stop: Stop) -> Result<()> {
        Ok(())
    }
}
