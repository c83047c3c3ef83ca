//! A database or schema of our own on the user's server. It is dropped when we are done, or by the
//! next run if this one is killed.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::time::{Duration, Instant};

use super::connect::{APPLICATION, Address, OnStop, Session};
use super::locale::Locale;
use super::privacy::{Object, revoke_from_others};
use super::settings::Setting;
use crate::error::Result;
use crate::os::stop::Stop;
use crate::text::printable;

pub const PREFIX: &str = "spgbench_scratch_";
/// Only what has our name, this comment, our owner and no living run is ever swept.
const MARK: &str = "spgbench scratch space, safe to drop";
/// A server whose backend was killed needs a while to take connections again.
const DROP_PATIENCE: Duration = Duration::from_secs(20);
const LOCK_TIMEOUT: &str = "5s";

/// In the user's own database, a statement of ours that waits for a lock holds up others.
pub fn short_lock_waits() -> Setting {
    Setting::new("lock_timeout", LOCK_TIMEOUT)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScratchKind {
    Database,
    Schema,
}

impl ScratchKind {
    fn create(self, session: &mut Session, name: &str, locale: &Locale) -> Result<()> {
        match self {
            ScratchKind::Database => {
                let options = locale.options(session.version);
                let created = session.execute(&format!("CREATE DATABASE {name} {options}"));
                created.map_err(|error| error.at("cannot create a scratch database"))?;
                session.execute(&format!(
                    "COMMENT ON DATABASE {name} IS '{MARK}'; REVOKE ALL ON DATABASE \
                     {name} FROM PUBLIC"
                ))
            }
            ScratchKind::Schema => session.in_one_transaction(|session| {
                let created = session.execute(&format!("CREATE SCHEMA {name}"));
                created.map_err(|error| error.at("cannot create a scratch schema"))?;
                session.execute(&format!("COMMENT ON SCHEMA {name} IS '{MARK}'"))?;
                revoke_from_others(session, Object::Schema(name))
            }),
        }
    }

    fn drop_statement(self, name: &str) -> String {
        match self {
            ScratchKind::Database => format!("DROP DATABASE IF EXISTS {name}"),
            ScratchKind::Schema => format!("DROP SCHEMA IF EXISTS {name} CASCADE"),
        }
    }

    fn remove(self, session: &mut Session, name: &str) -> Result<()> {
        let statement = self.drop_statement(name);
        match self {
            ScratchKind::Database => session.execute(&statement),
            ScratchKind::Schema => session.execute(&format!(
                "SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'; {statement}"
            )),
        }
    }

    fn sweep(self, session: &mut Session) -> Result<()> {
        let all = match self {
            ScratchKind::Database => {
                "SELECT datname, datdba, shobj_description(oid, 'pg_database') FROM pg_database"
            }
            ScratchKind::Schema => {
                "SELECT nspname, nspowner, obj_description(oid, 'pg_namespace') FROM pg_namespace"
            }
        };
        let leftovers = session.rows(&format!(
            "SELECT name FROM ({all}) found (name, owner, mark) \
             WHERE name ~ '^{PREFIX}[0-9a-f]{{16}}$' AND mark = '{MARK}' \
             AND pg_get_userbyid(owner) = current_user \
             AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = name)"
        ))?;
        for leftover in leftovers {
            // One that is still busy is left for a later run.
            let _ = self.remove(session, leftover.text(0));
        }
        Ok(())
    }
}

pub struct ScratchSpace {
    pub name: String,
    pub kind: ScratchKind,
    server: Address,
    /// Its application name tells other runs that the space is in use.
    keeper: Session,
}

impl ScratchSpace {
    /// `locale` is for a database.
    pub fn create(
        server: &Address,
        kind: ScratchKind,
        locale: &Locale,
        stop: Stop,
    ) -> Result<ScratchSpace> {
        let name = format!("{PREFIX}{:016x}", RandomState::new().hash_one(0));
        let mut keeper = Session::connect(server, &name, OnStop::Cancel(stop))?;
        ScratchKind::Database.sweep(&mut keeper)?;
        ScratchKind::Schema.sweep(&mut keeper)?;
        // From here on, a failure or a stop drops whatever was created.
        let mut space = ScratchSpace {
            name,
            kind,
            server: server.clone(),
            keeper,
        };
        kind.create(&mut space.keeper, &space.name, locale)?;
        if kind == ScratchKind::Database
            && let Err(error) =
                Session::connect(&space.address(), APPLICATION, OnStop::Cancel(stop))
        {
            return Err(error.then("pg_hba.conf, and any pooler, must let you into a new database"));
        }
        Ok(space)
    }

    pub fn address(&self) -> Address {
        match self.kind {
            ScratchKind::Database => self.server.in_database(&self.name),
            ScratchKind::Schema => self.server.clone(),
        }
    }

    fn remove(&self) -> Result<()> {
        let mut session = Session::connect(&self.server, APPLICATION, OnStop::CarryOn)?;
        let exists = session.rows(&format!(
            "SELECT 1 FROM pg_database WHERE datname = '{0}' \
             UNION ALL SELECT 1 FROM pg_namespace WHERE nspname = '{0}'",
            self.name
        ))?;
        if exists.is_empty() {
            return Ok(());
        }
        // A backend can outlive its connection, and nobody else has cause to be in our database.
        session.execute(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
             WHERE datname = '{}' AND usename = current_user",
            self.name
        ))?;
        self.kind.remove(&mut session, &self.name)
    }
}

impl Drop for ScratchSpace {
    fn drop(&mut self) {
        let started = Instant::now();
        while let Err(error) = self.remove() {
            if started.elapsed() > DROP_PATIENCE {
                let warning = format!(
                    "{} is left on the server: {error}; the next run in this database drops it, \
                     and so does `{}`",
                    self.name,
                    self.kind.drop_statement(&self.name)
                );
                let _ = writeln!(std::io::stderr(), "warning: {}", printable(&warning));
                return;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
