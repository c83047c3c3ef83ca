//! A second connection that follows a build: its phases, its workers and who holds it up.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::bench::blockers::BlockerLog;
use crate::bench::phases::Timeline;
use crate::error::Result;
use crate::measure::Ui;
use crate::os::process::Process;
use crate::postgres::activity::{self, BuildProgress};
use crate::postgres::connect::Session;
use crate::postgres::locks;

pub struct Watcher {
    pub session: Session,
    variant: String,
    backend: i32,
    pub timeline: Timeline,
    pub progress: Option<BuildProgress>,
    pub workers: BTreeSet<Process>,
    pub blockers: BlockerLog,
}

impl Watcher {
    pub fn new(session: Session, variant: &str, backend: i32) -> Watcher {
        Watcher {
            session,
            variant: variant.into(),
            backend,
            timeline: Timeline::default(),
            progress: None,
            workers: BTreeSet::new(),
            blockers: BlockerLog::default(),
        }
    }

    /// Returns the workers that are running now.
    pub fn poll(&mut self, ui: &dyn Ui) -> Result<Vec<Process>> {
        let name = &self.variant;
        if let Some(progress) = activity::progress(&mut self.session, self.backend)? {
            self.timeline.enter(Instant::now(), &progress.phase);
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
        let running = activity::workers(&mut self.session, self.backend)?;
        let running: Vec<Process> = running.into_iter().map(Process).collect();
        self.workers.extend(&running);
        Ok(running)
    }
}
