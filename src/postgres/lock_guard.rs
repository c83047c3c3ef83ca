//! Cancels a statement of ours as soon as it holds up the user's own work.
//!
//! Reading a table keeps `ALTER TABLE` waiting, and every later query of the application would
//! queue behind that. A second connection looks for such a waiter. Whenever it cannot look, as in a
//! pool with no connection to spare, the statement is cancelled too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::connect::Session;
use crate::error::{Error, Result, bad_input, failure};
use crate::workload::sql::literal;

const POLL_EVERY: Duration = Duration::from_millis(200);
const LONGEST_ANSWER: Duration = Duration::from_secs(1);
const LONGEST_TEST: Duration = Duration::from_secs(3);
const WAY_OUT: &str = "give --from the address of the server itself, or of a pool with two free \
                       connections";

pub struct LockGuard {
    /// A second connection of the same user.
    monitor: Session,
    /// The query for the reader's backends. Through a pooler, each transaction may have another.
    backends: String,
}

impl LockGuard {
    /// `application` is the reader's `application_name`, which no other connection has.
    pub fn new(monitor: Session, application: &str) -> LockGuard {
        LockGuard {
            monitor,
            backends: format!(
                "SELECT pid FROM pg_stat_activity WHERE application_name = {}",
                literal(application)
            ),
        }
    }

    pub fn refusal() -> Error {
        bad_input!(
            "--from: a second connection cannot run beside the one that reads, so spgbench \
                 could not see that it holds up a lock on the table; nothing was read; {WAY_OUT}"
        )
    }

    /// Fails unless the monitor can see `reader` while that runs a statement. It takes no lock.
    pub fn test(&mut self, reader: &mut Session) -> Result<()> {
        let is_over = AtomicBool::new(false);
        let is_seen = std::thread::scope(|scope| {
            // Short statements leave a full pool's connection to its application in between.
            let sleeping = scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    reader.execute("SELECT pg_sleep(0.02)")?;
                }
                Ok::<(), Error>(())
            });
            let is_seen = self.sees_reader();
            is_over.store(true, Ordering::Relaxed);
            sleeping.join().expect("the reader does not panic")?;
            is_seen
        })?;
        if !is_seen {
            return Err(LockGuard::refusal());
        }
        Ok(())
    }

    fn sees_reader(&mut self) -> Result<bool> {
        let started = Instant::now();
        let active = format!("{} AND state = 'active'", self.backends);
        while started.elapsed() < LONGEST_TEST {
            if self.monitor.has_rows(&active)? {
                return Ok(true);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(false)
    }

    pub fn run<T>(
        mut self,
        reader: &mut Session,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let mut cancel = reader
            .cancel_request()
            .ok_or_else(|| failure!("libpq ran out of memory"))?;
        std::thread::scope(|scope| {
            let (hangs_up_when_done, done) = mpsc::channel::<()>();
            let monitoring = scope.spawn(move || {
                let mut reason = None;
                while done.recv_timeout(POLL_EVERY) == Err(RecvTimeoutError::Timeout) {
                    reason = reason.or_else(|| self.reason_to_cancel());
                    if reason.is_some() {
                        cancel.send();
                    }
                }
                reason
            });
            let result = work(reader);
            drop(hangs_up_when_done);
            let reason = monitoring.join().expect("the monitor does not panic");
            match (result, reason) {
                (Err(error), Some(reason)) if !error.ends_run() => Err(reason),
                (result, _) => result,
            }
        })
    }

    fn reason_to_cancel(&mut self) -> Option<Error> {
        let waited_for = format!(
            "SELECT relation::regclass FROM pg_locks held JOIN pg_locks wanted \
             USING (database, relation) \
             WHERE held.pid IN ({}) AND held.granted \
             AND NOT wanted.granted AND wanted.mode = 'AccessExclusiveLock'",
            self.backends
        );
        match self
            .monitor
            .rows_within::<String>(&waited_for, LONGEST_ANSWER)
        {
            Ok(tables) => Some(failure!(
                "another connection asked to lock {}, so spgbench stopped reading it and let that \
                 one go first; run again when it has finished",
                tables.first()?
            )),
            Err(error) => Some(failure!(
                "the connection that looks for waiting locks got no answer ({error}), so spgbench \
                 stopped reading; {WAY_OUT}"
            )),
        }
    }
}
