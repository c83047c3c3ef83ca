//! Who has held a build up, and for how long, from asking again and again.

use std::time::Instant;

use crate::record::Blocker;

struct Blockage {
    /// As it was last seen.
    blocker: Blocker,
    first_seen: Instant,
    /// What the server said of the wait by then.
    waited_before: f64,
    is_current: bool,
}

#[derive(Default)]
pub struct BlockerLog(Vec<Blockage>);

impl BlockerLog {
    /// Takes all that hold the build up now, and returns those that are new.
    pub fn see(&mut self, now: Vec<Blocker>) -> Vec<Blocker> {
        for known in &mut self.0 {
            known.is_current &= now.iter().any(|blocker| blocker.pid == known.blocker.pid);
        }
        let mut new = Vec::new();
        for blocker in now {
            match self
                .0
                .iter_mut()
                .find(|known| known.is_current && known.blocker.pid == blocker.pid)
            {
                Some(known) => {
                    known.blocker = Blocker {
                        waited_seconds: known.waited_before
                            + known.first_seen.elapsed().as_secs_f64(),
                        ..blocker
                    };
                }
                None => {
                    new.push(blocker.clone());
                    self.0.push(Blockage {
                        first_seen: Instant::now(),
                        waited_before: blocker.waited_seconds,
                        blocker,
                        is_current: true,
                    });
                }
            }
        }
        new
    }

    /// In the order in which they were met.
    pub fn all(&self) -> Vec<Blocker> {
        self.0.iter().map(|known| known.blocker.clone()).collect()
    }

    pub fn current(&self) -> Vec<Blocker> {
        let current = self.0.iter().filter(|known| known.is_current);
        current.map(|known| known.blocker.clone()).collect()
    }
}
