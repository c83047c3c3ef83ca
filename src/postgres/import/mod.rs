//! `--from`: a server that is only read. Every statement is a read-only transaction that carries its
//! own settings, so a standby or a shared connection will do.

mod columns;
mod dependencies;
mod extent;
mod table_definition;
mod wal;

use std::hash::{BuildHasher, RandomState};

pub use dependencies::Dependency;
pub use table_definition::{BUILD_SETTINGS, PlannedTable, TableDefinition, Wanted, table_named};

use super::connect::{APPLICATION, Address, OnStop, Session};
use super::lock_guard::LockGuard;
use super::locks::{self, short_lock_waits};
use super::settings::{self, Scope, Setting};
use crate::error::Result;
use crate::os::stop::Stop;

const READING: [(&str, &str); 7] = [
    ("transaction_read_only", "on"),
    // A policy that would hide rows is then an error.
    ("row_security", "off"),
    // Rows keep their physical order.
    ("synchronize_seqscans", "off"),
    // Values are written so that any server reads them back unchanged.
    ("extra_float_digits", "3"),
    ("datestyle", "ISO"),
    ("intervalstyle", "postgres"),
    ("lc_monetary", "C"),
];

pub struct SourceServer {
    pub address: Address,
    pub stop: Stop,
}

/// A connection that cannot write, and leaves no setting behind.
pub fn read_only(address: &Address, also: &[Setting], stop: Stop) -> Result<Session> {
    let mut session = Session::connect(address, APPLICATION, OnStop::Cancel(stop))?;
    let mut all = Vec::from(READING.map(|(name, value)| Setting::new(name, value)));
    all.push(short_lock_waits());
    all.extend(settings::no_time_limits(session.version));
    if session.version >= 90600 {
        all.push(Setting::new("max_parallel_workers_per_gather", "0"));
    }
    all.extend_from_slice(also);
    settings::apply(&mut session, &all, Scope::Transaction)?;
    Ok(session)
}

impl SourceServer {
    fn connect(&self) -> Result<(Session, LockGuard)> {
        let name = format!(
            "spgbench reading {:08x}",
            RandomState::new().hash_one(0) as u32
        );
        let named = [Setting::new("application_name", &name)];
        let reader = read_only(&self.address, &named, self.stop)?;
        let monitor = match read_only(&self.address, &[], self.stop) {
            Err(error) if !error.ends_run() => {
                return Err(LockGuard::refusal().then(&error.to_string()));
            }
            connected => connected?,
        };
        Ok((reader, LockGuard::new(monitor, &name)))
    }

    /// Refuses an address through which reading could not be cancelled for a waiting lock.
    fn test_lock_guard(&self) -> Result<()> {
        let (mut reader, mut guard) = self.connect()?;
        guard.test(&mut reader)
    }

    /// Cancels `work` for whoever wants to lock the `relation` that it reads.
    fn read<T>(&self, relation: &str, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let (mut reader, guard) = self.connect()?;
        guard
            .run(&mut reader, work)
            .map_err(|error| locks::explain_timeout(error, &mut reader, relation))
    }
}
