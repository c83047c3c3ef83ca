//! A database of our own on the user's server. It is dropped when we are done, or by the next run
//! if this one is killed.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::time::{Duration, Instant};

use super::connect::{APPLICATION, Address, OnStop, Session};
use super::locale::Locale;
use crate::error::{Error, Result, bad_input};
use crate::os::stop::Stop;
use crate::text::printable;

pub const PREFIX: &str = "spgbench_scratch_";
/// Only what has our name, this comment, our owner and no living run is ever swept.
const MARK: &str = "spgbench scratch space, safe to drop";
/// A server whose backend was killed needs a while to take connections again.
const DROP_PATIENCE: Duration = Duration::from_secs(20);

pub struct ScratchDatabase {
    name: String,
    server: Address,
    /// Its application name tells other runs that the database is in use.
    keeper: Session,
}

fn drop_statement(name: &str) -> String {
    format!("DROP DATABASE IF EXISTS {name}")
}

/// Drops the databases of runs that were killed.
fn drop_leftovers(session: &mut Session) -> Result<()> {
    let leftovers: Vec<String> = session.rows(&format!(
        "SELECT datname FROM pg_database d \
         WHERE datname ~ '^{PREFIX}[0-9a-f]{{16}}$' \
         AND shobj_description(d.oid, 'pg_database') = '{MARK}' \
         AND pg_get_userbyid(datdba) = current_user \
         AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = d.datname)"
    ))?;
    for leftover in leftovers {
        // One that is still busy is left for a later run.
        let _ = session.execute(&drop_statement(&leftover));
    }
    Ok(())
}

impl ScratchDatabase {
    pub fn create(server: &Address, locale: &Locale, stop: Stop) -> Result<ScratchDatabase> {
        let name = format!("{PREFIX}{:016x}", RandomState::new().hash_one(0));
        let keeper = Session::connect(server, &name, OnStop::Cancel(stop));
        let mut keeper = keeper.map_err(Error::of_unavailable_server)?;
        drop_leftovers(&mut keeper)?;
        // From here on, a failure or a stop drops whatever was created.
        let mut scratch = ScratchDatabase {
            name,
            server: server.clone(),
            keeper,
        };
        let ScratchDatabase { name, keeper, .. } = &mut scratch;
        let options = locale.options(keeper.version);
        let created = keeper.execute(&format!("CREATE DATABASE {name} {options}"));
        created.map_err(|error| error.at("cannot create a scratch database"))?;
        keeper.execute(&format!(
            "COMMENT ON DATABASE {name} IS '{MARK}'; REVOKE ALL ON DATABASE {name} FROM PUBLIC"
        ))?;
        Ok(scratch)
    }

    /// The only way in. A pooler may lead any name to any database, so each connection is asked
    /// where it has arrived.
    pub fn connect(&self, stop: Stop) -> Result<Session> {
        let address = self.server.in_database(&self.name);
        let mut session = match Session::connect(&address, APPLICATION, OnStop::Cancel(stop)) {
            Err(error) if !error.is_stop() => {
                let advice = "the server needs a free connection, and pg_hba.conf and any pooler must let you into a new database";
                return Err(error.then(advice).of_unavailable_server());
            }
            connected => connected?,
        };
        let arrived: String = session.row("SELECT pg_catalog.current_database()")?;
        if arrived != self.name {
            return Err(bad_input!(
                "{:?} leads the name of our scratch database to the database {:?}, as a pooler \
                 with a fixed dbname does; nothing was written there. Give the address of the \
                 server itself, or --server BINDIR",
                self.server,
                arrived
            ));
        }
        Ok(session)
    }

    /// `busy` gets the backends that were still in the database.
    fn remove(&self, busy: &mut Vec<String>) -> Result<()> {
        let name = &self.name;
        let mut session = Session::connect(&self.server, APPLICATION, OnStop::CarryOn)?;
        if !session.has_rows(&format!("SELECT FROM pg_database WHERE datname = '{name}'"))? {
            return Ok(());
        }
        // A backend can outlive its connection, and nobody else has cause to be in our database.
        *busy = session.rows(&format!(
            "SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity \
             WHERE datname = '{name}' AND usename = current_user"
        ))?;

        session.execute(&drop_statement(name))
    }
}

impl Drop for ScratchDatabase {
    fn drop(&mut self) {
        let started = Instant::now();
        let mut busy = Vec::new();
        while let Err(error) = self.remove(&mut busy) {
            if started.elapsed() > DROP_PATIENCE {
                let cause = match &busy[..] {
                    [] => error.to_string(),
                    busy => format!(
                        "our backends there were told to end, but still run (process {})",
                        busy.join(", ")
                    ),
                };
                let warning = format!(
                    "{} is left on the server: {cause}; the next run on this server drops it, \
                     and so does `{}`",
                    self.name,
                    drop_statement(&self.name)
                );
                let _ = writeln!(std::io::stderr(), "warning: {}", printable(&warning));
                return;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
