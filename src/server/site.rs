//! Where one variant works: a cluster, database or schema of its own, loaded with the workload.

use std::io::{BufWriter, Write};

use super::Target;
use super::address::Address;
use super::catalog::{self, IndexInfo};
use super::cluster::Cluster;
use super::scratch::{Kind, ScratchSpace};
use super::session::{APPLICATION, OnStop, Session};
use crate::error::{Result, bad_input};
use crate::system::process::Process;
use crate::system::stop::Stop;
use crate::workload::script::Script;
use crate::workload::sql::literal;
use crate::workload::{Table, Workload};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

enum Place {
    Temporary(Cluster),
    Borrowed(ScratchSpace),
}

pub struct Site {
    /// The one connection that can see the workload's temporary tables, if it has any.
    /// Declared before `place`, so that it closes first.
    kept: Option<Session>,
    place: Place,
    /// What every new connection runs first.
    pub preamble: Vec<String>,
    /// What is measured.
    pub statement: String,
    /// The indexes that set-up left, which builds must not drop.
    before: Vec<IndexInfo>,
    pub notices: Vec<String>,
    stop: Stop,
}

impl Site {
    pub fn create(target: &Target, workload: &Workload, settings: &[Setting], stop: Stop) -> Result<Site> {
        let place = match (target, workload) {
            (Target::Binaries(installation), _) => Place::Temporary(Cluster::create(installation, stop)?),
            (Target::Running(address), Workload::LikeIndex(_)) => {
                Place::Borrowed(ScratchSpace::create(address, Kind::Schema)?)
            }
            (Target::Running(address), _) => Place::Borrowed(ScratchSpace::create(address, Kind::Database)?),
        };
        let mut site = Site {
            kept: None,
            place,
            preamble: Vec::new(),
            statement: String::new(),
            before: Vec::new(),
            notices: Vec::new(),
            stop,
        };
        site.refresh()?;
        let overrides = site.apply(settings)?;
        let mut session = site.connect()?;
        // The user's settings hold during set-up, and then win over the workload's own.
        overrides.iter().try_for_each(|set| session.execute(set))?;
        match workload {
            Workload::Table(table) => site.load_table(&mut session, table)?,
            Workload::Script(script) => site.run_setup(&mut session, script)?,
            Workload::LikeIndex(name) => site.copy_index(&mut session, name)?,
        }
        overrides.iter().try_for_each(|set| session.execute(set))?;
        site.preamble.extend(overrides);
        site.before = catalog::indexes(&mut session, site.schema())?;
        site.release(session);
        Ok(site)
    }

    /// Hands a temporary cluster the settings that need a restart, and returns SQL for the others.
    fn apply(&mut self, settings: &[Setting]) -> Result<Vec<String>> {
        let mut session = self.connect()?;
        let (mut statements, mut needs_restart) = (Vec::new(), false);
        for Setting { name, value } in settings {
            let context = session
                .rows(&format!("SELECT context FROM pg_settings WHERE lower(name) = lower({})", literal(name)))?;
            if context.first().is_none_or(|row| ["user", "superuser"].contains(&row.text(0))) {
                let statement = format!("SELECT set_config({}, {}, false)", literal(name), literal(value));
                session.execute(&statement).map_err(|error| bad_input!("--set {name}: {error}"))?;
                statements.push(statement);
            } else if let Place::Temporary(cluster) = &mut self.place {
                cluster.settings.push(format!("{name}={value}"));
                needs_restart = true;
            } else {
                return Err(bad_input!(
                    "--set {name}: a connection cannot change it, and we do not reconfigure a running server"
                ));
            }
        }
        if needs_restart {
            self.refresh()?;
        }
        Ok(statements)
    }

    fn load_table(&mut self, session: &mut Session, table: &Table) -> Result<()> {
        let rows = &table.rows;
        // Loaded in the creating transaction, rows get the TIDs that the engine gives them.
        session.execute(&format!(
            "BEGIN; CREATE TABLE t (v {}) WITH (autovacuum_enabled = off)",
            rows.value_type.name()
        ))?;
        session.copy_in("COPY t FROM STDIN", |writer| {
            let mut writer = BufWriter::with_capacity(1 << 16, writer);
            for value in rows.values().map(|value| rows.value_type.decode(value?)) {
                let escaped = |text: String| {
                    text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t")
                };
                writeln!(writer, "{}", value.map_or("\\N".into(), |value| escaped(value.to_string())))?;
            }
            writer.flush()
        })?;
        self.statement = table.statement();
        session.execute("COMMIT")
    }

    fn run_setup(&mut self, session: &mut Session, script: &Script) -> Result<()> {
        session.execute("SELECT setseed(0)")?;
        for statement in &script.setup {
            let done = match &statement.copy_data {
                Some(data) => session.copy_in(&statement.text, |writer| writer.write_all(data.as_bytes())),
                None => session.execute(&statement.text),
            };
            done.map_err(|error| error.at(format_args!("{}, line {}", script.file, statement.line)))?;
            if statement.sets_session() {
                // Each build is a transaction of its own, which SET LOCAL would not outlast.
                let is_local = statement.starts_with(&["SET", "LOCAL"]);
                self.preamble.push(if is_local {
                    format!("SET {}", statement.text[3..].trim_start().get(5..).unwrap_or(""))
                } else {
                    statement.text.clone()
                });
            }
        }
        self.notices =
            session.take_notices().into_iter().filter(|notice| notice.is_for_user).map(|notice| notice.text).collect();
        self.statement = script.build.text.clone();
        // The script may have opened a transaction around its build.
        session.execute("COMMIT")
    }

    fn copy_index(&mut self, session: &mut Session, name: &str) -> Result<()> {
        let index = catalog::user_index(session, name)?;
        let schema = self.schema().unwrap_or_default().to_string();
        let copy = format!("{schema}.{}", index.table_name);
        let unlogged = if index.is_permanent { "" } else { "UNLOGGED" };
        session.execute(&format!(
            "CREATE {unlogged} TABLE {copy} (LIKE {} INCLUDING STORAGE) WITH (autovacuum_enabled = off)",
            index.table
        ))?;
        session.execute(&format!("INSERT INTO {copy} SELECT * FROM {}", index.table))?;
        // Queries that name the table then find the copy.
        self.preamble
            .push(format!("SELECT set_config('search_path', '{schema}, ' || current_setting('search_path'), false)"));
        self.statement = index.definition_on("copied_index", &copy);
        Ok(())
    }

    pub fn cluster(&mut self) -> Option<&mut Cluster> {
        match &mut self.place {
            Place::Temporary(cluster) => Some(cluster),
            Place::Borrowed(_) => None,
        }
    }

    pub fn is_temporary(&self) -> bool {
        matches!(self.place, Place::Temporary(_))
    }

    /// The schema that we must keep to, where the database is the user's.
    pub fn schema(&self) -> Option<&str> {
        match &self.place {
            Place::Borrowed(space) if space.kind == Kind::Schema => Some(&space.name),
            _ => None,
        }
    }

    fn address(&self) -> Address {
        match &self.place {
            Place::Temporary(cluster) => cluster.address(),
            Place::Borrowed(space) => space.address(),
        }
    }

    /// A connection without the workload's settings.
    pub fn connect(&self) -> Result<Session> {
        let on_stop = if self.is_temporary() { OnStop::CancelThenKill(self.stop) } else { OnStop::Cancel(self.stop) };
        let mut session = Session::connect(&self.address(), APPLICATION, on_stop)?;
        if self.schema().is_some() {
            session.execute("SET lock_timeout = '5s'")?;
        }
        Ok(session)
    }

    /// A connection with the workload's settings. Hand it back with `release`.
    pub fn session(&mut self) -> Result<Session> {
        self.kept.take().map_or_else(
            || {
                let mut session = self.connect()?;
                self.preamble.iter().try_for_each(|statement| session.execute(statement))?;
                Ok(session)
            },
            Ok,
        )
    }

    pub fn release(&mut self, mut session: Session) {
        let holds_tables = session
            .rows("SELECT 1 FROM pg_class WHERE relnamespace = pg_my_temp_schema()")
            .is_ok_and(|rows| !rows.is_empty());
        self.kept = holds_tables.then_some(session);
    }

    pub fn with_session<T>(&mut self, work: impl FnOnce(&mut Session, &mut Site) -> Result<T>) -> Result<T> {
        let mut session = self.session()?;
        let result = work(&mut session, self);
        self.release(session);
        result
    }

    /// Restarts a temporary cluster: one postmaster's addresses would bias all its rounds alike.
    pub fn refresh(&mut self) -> Result<()> {
        match &mut self.place {
            Place::Temporary(cluster) if self.kept.is_none() => cluster.restart(),
            _ => Ok(()),
        }
    }

    /// The backend's process, if it runs on this machine where we can see it.
    pub fn backend(&self, session: &mut Session) -> Result<Option<Process>> {
        let process = Process(session.pid);
        // A remote or contained server's process number means something else here.
        let database = session.row("SELECT current_database()")?;
        let title = process.file("cmdline").unwrap_or_default();
        Ok((self.is_temporary() || (title.starts_with("postgres") && title.contains(database.text(0))))
            .then_some(process))
    }

    /// The indexes that the measured statement made or rebuilt, largest first.
    pub fn built_indexes(&self, session: &mut Session) -> Result<Vec<IndexInfo>> {
        let mut found = catalog::indexes(session, self.schema())?;
        found.retain(|index| !self.before.iter().any(|old| old.name == index.name && old.file == index.file));
        Ok(found)
    }

    /// Drops what the measured statement created, valid or not.
    pub fn drop_built(&self, session: &mut Session) -> Result<()> {
        let mut created = catalog::indexes(session, self.schema())?;
        created.retain(|index| !self.before.iter().any(|old| old.name == index.name));
        // A partitioned index has no file, and takes its partitions with it.
        created.sort_by_key(|index| !index.file.is_empty());
        created.iter().try_for_each(|index| session.execute(&format!("DROP INDEX IF EXISTS {}", index.name)))
    }
}
