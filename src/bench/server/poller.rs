//! A second connection that follows a build: its phases, its workers and who holds it up.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::bench::blockers::BlockerLog;
use crate::bench::phases::PhaseLog;
use crate::error::Result;
use crate::measure::Ui;
use crate::os::process::Process;
use crate::postgres::activity::{self, Activity, BuildProgress};
use crate::postgres::connect::Session;
use crate::postgres::locks;

pub struct ProgressPoller {
    pub session: Session,
    variant: String,
    backend: i32,
    pub phases: PhaseLog,
    pub progress: Option<BuildProgress>,
    pub workers: BTreeSet<Process>,
    pub blockers: BlockerLog,
}

impl ProgressPoller {
    pub fn new(session: Session, variant: &str, backend: i32) -> ProgressPoller {
        ProgressPoller {
            session,
            variant: variant.into(),
            backend,
            phases: PhaseLog::default(),
            progress: None,
            workers: BTreeSet::new(),
            blockers: BlockerLog::default(),
        }
    }

    /// Returns what the backend, its workers and these `helpers` are doing now.
    pub fn poll(&mut self, helpers: &[Process], ui: &dyn Ui) -> Result<Vec<Activity>> {
        let name = &self.variant;
        if let Some(progress) = activity::progress(&mut self.session, self.backend)? {
            self.phases.enter(Instant::now(), &progress.phase);
            match progress.percent {
                Some(percent) => ui.doing(&format!("{name}: {}, {percent}%", progress.phase)),
                None => ui.doing(&format!("{name}: {}", progress.phase)),
            }
            self.progress = Some(progress);
        }
        for blocker in self
            .blockers
            .see(locks::blockers(&mut self.session, self.backend)?)
        {
            ui.say(&format!(
                "the build of {name} is waiting for {}",
                blocker.who()
            ));
        }
        let members = activity::of_build(&mut self.session, self.backend, helpers)?;
        self.workers.extend(activity::workers_among(&members));
        Ok(members)
    }
}
