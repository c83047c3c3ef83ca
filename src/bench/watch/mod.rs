//! Follows the builds that others run. It only reads the server's views, each time in a short
//! transaction of its own, and keeps no lock on a table.

mod job;
mod monitor;
mod partitions;
mod progress_rate;
mod status;
mod subject;

pub use job::JobMonitor;

use crate::error::Result;

/// A refusal leaves a gap in what we know, and is no reason to stop watching.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.sqlstate().is_some() => Ok(None),
        result => result.map(Some),
    }
}
