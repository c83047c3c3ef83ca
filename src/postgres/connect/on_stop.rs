//! How long we wait for a server once the run has been stopped.

use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::os::stop::Stop;

/// How often a wait looks up to see whether the run was stopped.
pub const TICK: Duration = Duration::from_millis(50);
/// How long a backend gets to obey a cancel request. A patched one may never.
const CANCEL_GRACE: Duration = Duration::from_secs(3);
const CLEAN_UP_GRACE: Duration = Duration::from_secs(10);
/// A request that arrives before its statement has begun is lost, so it is repeated.
const BETWEEN_CANCELS: Duration = Duration::from_millis(250);

/// How a session ends a statement when the run is stopped.
#[derive(Debug, Clone, Copy)]
pub enum OnStop {
    /// For cleaning up. The statement is never cancelled, but we wait only so long for it.
    CarryOn,
    Cancel(Stop),
    /// For a backend that descends from a process we started.
    CancelThenKill(Stop),
}

impl OnStop {
    /// Whether new work may begin.
    pub(super) fn check(self) -> Result<()> {
        match self {
            OnStop::CarryOn => Ok(()),
            OnStop::Cancel(stop) | OnStop::CancelThenKill(stop) => stop.check(),
        }
    }
}

pub enum NextMove {
    Wait,
    Cancel,
    GiveUp(Error),
}

/// Follows one statement, or one attempt to connect.
pub struct Patience {
    pub on_stop: OnStop,
    stopped_at: Option<Instant>,
    cancelled_at: Option<Instant>,
}

impl Patience {
    pub fn new(on_stop: OnStop) -> Patience {
        Patience {
            on_stop,
            stopped_at: None,
            cancelled_at: None,
        }
    }

    pub fn step(&mut self) -> NextMove {
        let (stop, grace) = match self.on_stop {
            OnStop::CarryOn => (Stop::of_run(), CLEAN_UP_GRACE),
            OnStop::Cancel(stop) | OnStop::CancelThenKill(stop) => (stop, CANCEL_GRACE),
        };
        let Err(stopped) = stop.check() else {
            return NextMove::Wait;
        };
        if self.stopped_at.get_or_insert_with(Instant::now).elapsed() > grace {
            return NextMove::GiveUp(stopped.then("the server did not answer in time"));
        }
        let just_cancelled = self
            .cancelled_at
            .is_some_and(|at| at.elapsed() < BETWEEN_CANCELS);
        if just_cancelled || matches!(self.on_stop, OnStop::CarryOn) {
            return NextMove::Wait;
        }
        self.cancelled_at = Some(Instant::now());
        NextMove::Cancel
    }
}
