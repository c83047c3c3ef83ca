//! A database or schema of our own on the user's server. It is dropped when we are done, or by the
//! next run if this one is killed.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::time::Duration;

use super::connect::Address;
use super::connect::{APPLICATION, OnStop, Session};
use crate::error::Result;

pub const PREFIX: &str = "spgbench_scratch_";
/// Only what has our name, this comment, our owner and no living run is ever swept.
const MARK: &str = "spgbench scratch space, safe to drop";
/// A server whose backend was killed needs a while to take connections again.
const DROP_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Database,
    Schema,
}

impl Kind {
    fn remove(self, session: &mut Session, name: &str) -> Result<()> {
        match self {
            Kind::Database => session.execute(&format!("DROP DATABASE IF EXISTS {name}")),
            Kind::Schema => {
                session.limit_lock_waits()?;
                session.execute(&format!("DROP SCHEMA IF EXISTS {name} CASCADE"))
            }
        }
    }

    fn leftovers_query(self) -> String {
        let ours = match self {
            Kind::Database => {
                "SELECT datname AS name, datdba AS owner, shobj_description(oid, 'pg_database') AS mark FROM pg_database"
            }
            Kind::Schema => {
                "SELECT nspname AS name, nspowner AS owner, obj_description(oid, 'pg_namespace') AS mark FROM pg_namespace"
            }
        };
        format!(
            "SELECT name FROM ({ours}) found WHERE name ~ '^{PREFIX}[0-9a-f]{{16}}$' AND mark = '{MARK}' \
             AND pg_get_userbyid(owner) = current_user AND name NOT IN (SELECT application_name FROM pg_stat_activity WHERE application_name <> '')"
        )
    }
}

pub struct ScratchSpace {
    pub name: String,
    pub kind: Kind,
    server: Address,
    /// Its application name tells other runs that the space is in use.
    _keeper: Session,
}

impl ScratchSpace {
    pub fn create(server: &Address, kind: Kind) -> Result<ScratchSpace> {
        let name = format!("{PREFIX}{:016x}", RandomState::new().hash_one(0));
        let mut keeper = Session::connect(server, &name, OnStop::CarryOn)?;
        for leftover in keeper.rows(&kind.leftovers_query())? {
            // One that is still busy is left for a later run.
            let _ = kind.remove(&mut keeper, leftover.text(0));
        }
        let (noun, options) = match kind {
            Kind::Database => (
                "DATABASE",
                " TEMPLATE template0 ENCODING 'UTF8' LC_COLLATE 'C' LC_CTYPE 'C'",
            ),
            Kind::Schema => ("SCHEMA", ""),
        };
        let created = keeper.execute(&format!("CREATE {noun} {name}{options}"));
        created.map_err(|error| {
            error.at(format_args!(
                "cannot create a scratch {}",
                noun.to_lowercase()
            ))
        })?;
        let marked = keeper.execute(&format!("COMMENT ON {noun} {name} IS '{MARK}'"));
        let space = ScratchSpace {
            name,
            kind,
            server: server.clone(),
            _keeper: keeper,
        };
        marked.map(|()| space)
    }

    pub fn address(&self) -> Address {
        if self.kind == Kind::Database {
            self.server.in_database(&self.name)
        } else {
            self.server.clone()
        }
    }

    fn remove(&self) -> Result<()> {
        let mut session = Session::connect(&self.server, APPLICATION, OnStop::CarryOn)?;
        // A backend can outlive its connection, and nobody else has cause to be in our database.
        session.execute(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{}' AND usename = current_user",
            self.name
        ))?;
        self.kind.remove(&mut session, &self.name)
    }
}

impl Drop for ScratchSpace {
    fn drop(&mut self) {
        let started = std::time::Instant::now();
        while let Err(error) = self.remove() {
            if started.elapsed() > DROP_PATIENCE {
                let _ = writeln!(
                    std::io::stderr(),
                    "warning: {} is left on the server until the next run: {error}",
                    self.name
                );
                return;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
