//! Ends a statement of ours as soon as it holds up the user's own work.
//!
//! Reading a table keeps `ALTER TABLE` waiting, and every later query of the application would
//! queue behind that.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::connect::Session;
use crate::error::{Result, failure};

const CHECK_EVERY: Duration = Duration::from_millis(200);

/// `watcher` is a second connection of the same user.
pub fn while_running<T>(
    session: &mut Session,
    mut watcher: Session,
    work: impl FnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    let backend = session.pid;
    std::thread::scope(|scope| {
        let (hangs_up_when_done, done) = mpsc::channel::<()>();
        let watching = scope.spawn(move || {
            let mut wanted_table = None;
            while done.recv_timeout(CHECK_EVERY) == Err(RecvTimeoutError::Timeout) {
                // If the server is in trouble, the work's own error says more than ours would.
                if let Ok(Some(table)) = cancel_if_in_the_way(&mut watcher, backend) {
                    wanted_table = Some(table);
                }
            }
            wanted_table
        });
        let result = work(session);
        drop(hangs_up_when_done);
        match watching.join().expect("the watcher does not panic") {
            Some(table) => Err(failure!(
                "another connection asked to lock {table}, so spgbench stopped reading it and let \
                 that one go first; run again when it has finished"
            )),
            None => result,
        }
    })
}

/// Returns the table that another connection was waiting for.
fn cancel_if_in_the_way(watcher: &mut Session, backend: i32) -> Result<Option<String>> {
    let wanted = watcher.rows(&format!(
        "SELECT relation::regclass FROM pg_locks held JOIN pg_locks wanted \
         USING (database, relation) \
         WHERE held.pid = {backend} AND held.granted \
         AND NOT wanted.granted AND wanted.mode = 'AccessExclusiveLock'"
    ))?;
    let Some(table) = wanted.first() else {
        return Ok(None);
    };
    watcher.execute(&format!("SELECT pg_catalog.pg_cancel_backend({backend})"))?;
    Ok(Some(table.text(0).into()))
}
