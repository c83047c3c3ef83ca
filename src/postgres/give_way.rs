//! Ends a statement of ours as soon as it holds up the user's own work.
//!
//! Reading a table keeps `ALTER TABLE` waiting, and every later query of the application would
//! queue behind that.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::connect::Session;
use crate::error::{Result, failure};
use crate::workload::sql::literal;

const CHECK_EVERY: Duration = Duration::from_millis(200);

/// `watcher` is a second connection of the same user. It knows `session` by its `application` name,
/// since through a pooler each transaction may run in another backend.
pub fn while_running<T>(
    session: &mut Session,
    application: &str,
    mut watcher: Session,
    work: impl FnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    let backends = format!(
        "SELECT pid FROM pg_stat_activity WHERE application_name = {}",
        literal(application)
    );
    let mut cancel = session
        .cancel_request()
        .ok_or_else(|| failure!("libpq ran out of memory"))?;
    std::thread::scope(|scope| {
        let (hangs_up_when_done, done) = mpsc::channel::<()>();
        let watching = scope.spawn(move || {
            let mut wanted_table = None;
            while done.recv_timeout(CHECK_EVERY) == Err(RecvTimeoutError::Timeout) {
                // If the server is in trouble, the work's own error says more than ours would.
                if let Ok(Some(table)) = table_waited_for(&mut watcher, &backends) {
                    cancel.send();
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

fn table_waited_for(watcher: &mut Session, backends: &str) -> Result<Option<String>> {
    let wanted = watcher.rows(&format!(
        "SELECT relation::regclass FROM pg_locks held JOIN pg_locks wanted \
         USING (database, relation) \
         WHERE held.pid IN ({backends}) AND held.granted \
         AND NOT wanted.granted AND wanted.mode = 'AccessExclusiveLock'"
    ))?;
    Ok(wanted.first().map(|table| table.text(0).into()))
}
