//! Where one variant works: a cluster or database of its own, loaded with the workload.

use std::collections::BTreeSet;

use super::cpu::ServerProcesses;
use super::load::SetUp;
use super::location::Location;
use super::messages;
use crate::error::{Result, bad_input};
use crate::os::process::Process;
use crate::os::stop::Stop;
use crate::postgres::catalog::{NotNullColumn, not_null_columns};
use crate::postgres::cluster::Cluster;
use crate::postgres::connect::{APPLICATION, OnStop, Session};
use crate::postgres::indexes::{self, IndexInfo};
use crate::postgres::settings::{self, Scope, Setting};
use crate::postgres::unprivileged;
use crate::workload::sql::literal;

/// What set-up left, which undoing a build must keep.
#[derive(Default)]
pub struct BeforeBuild {
    pub indexes: Vec<IndexInfo>,
    pub not_null: BTreeSet<NotNullColumn>,
}

pub struct TestDatabase {
    /// The one connection that can see the workload's temporary tables, if it has any. It is
    /// declared before `location`, so that it closes first.
    kept: Option<Session>,
    location: Location,
    pub holds_import: bool,
    pub has_temporary_tables: bool,
    /// The settings of `--set` that a connection can change. They win over the workload's own.
    overrides: Vec<Setting>,
    /// The settings that let us follow a build, as far as the server grants them.
    message_settings: Vec<Setting>,
    no_time_limits: Vec<Setting>,
    pub set_up: SetUp,
    pub before: BeforeBuild,
    stop: Stop,
}

impl TestDatabase {
    pub fn new(location: Location, settings: &[Setting], stop: Stop) -> Result<TestDatabase> {
        let mut database = TestDatabase::start(location, false, stop)?;
        database.take_settings(settings)?;
        Ok(database)
    }

    /// For a table from another server. Its rows stay out of all messages, and on a cluster of ours
    /// its functions run without privileges. Call `take_settings` next.
    pub fn for_import(location: Location, stop: Stop) -> Result<TestDatabase> {
        let database = TestDatabase::start(location, true, stop)?;
        if database.is_temporary() {
            unprivileged::create_role(&mut database.connect()?)?;
        }
        Ok(database)
    }

    fn start(location: Location, holds_import: bool, stop: Stop) -> Result<TestDatabase> {
        let mut database = TestDatabase {
            kept: None,
            location,
            holds_import,
            has_temporary_tables: false,
            overrides: Vec::new(),
            message_settings: Vec::new(),
            no_time_limits: Vec::new(),
            set_up: SetUp::default(),
            before: BeforeBuild::default(),
            stop,
        };
        database.restart()?;
        Ok(database)
    }

    /// A temporary cluster restarts with those that its building connections cannot change.
    pub fn take_settings(&mut self, settings: &[Setting]) -> Result<()> {
        let mut administrator = self.connect()?;
        let mut builder = self.connect_with(None, &[])?;
        let is_temporary = self.is_temporary();
        let mut for_the_postmaster = Vec::new();
        for setting in settings {
            if is_temporary && !setting.is_for_connections(&mut administrator)? {
                for_the_postmaster.push(setting.as_argument());
                continue;
            }
            check_for_connections(&mut administrator, setting)?;
            if setting.is_allowed(&mut builder)? {
                self.overrides.push(setting.clone());
            } else {
                for_the_postmaster.push(setting.as_argument());
            }
        }
        self.no_time_limits = settings::no_time_limits(builder.version);
        for setting in messages::optional_settings() {
            if setting.is_allowed(&mut builder)? {
                self.message_settings.push(setting);
            } else if is_temporary && setting.is_allowed(&mut administrator)? {
                for_the_postmaster.push(setting.as_argument());
            }
        }
        if let Some(cluster) = self.cluster().filter(|_| !for_the_postmaster.is_empty()) {
            cluster.settings.extend(for_the_postmaster);
            self.restart()?;
        }
        Ok(())
    }

    /// With the user's settings.
    pub fn loading_session(&self) -> Result<Session> {
        self.connect_with(None, &self.overrides)
    }

    pub fn fill(&mut self, load: impl FnOnce(&mut Session) -> Result<SetUp>) -> Result<()> {
        let mut session = self.loading_session()?;
        self.set_up = load(&mut session)?;
        session.execute("RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL")?;
        self.has_temporary_tables =
            session.has_rows("SELECT FROM pg_class WHERE relnamespace = pg_my_temp_schema()")?;
        self.before.not_null = not_null_columns(&mut session)?;
        self.before.indexes = indexes::list(&mut session)?;
        if self.has_temporary_tables {
            settings::apply(&mut session, &self.build_settings(), Scope::Session)?;
        }
        self.release(session);
        Ok(())
    }

    /// For later connections. It wins over the workload's and the user's.
    pub fn set(&mut self, setting: Setting) {
        self.overrides.retain(|other| other.name != setting.name);
        self.overrides.push(setting);
    }

    /// The workload's settings, and then the user's.
    pub fn chosen_settings(&self) -> Vec<Setting> {
        [
            &self.set_up.settings[..],
            &self.overrides,
            &self.no_time_limits,
        ]
        .concat()
    }

    fn build_settings(&self) -> Vec<Setting> {
        [self.chosen_settings(), self.message_settings.clone()].concat()
    }

    pub fn cluster(&mut self) -> Option<&mut Cluster> {
        match &mut self.location {
            Location::Temporary(cluster) => Some(cluster),
            Location::Borrowed(_) => None,
        }
    }

    pub fn is_temporary(&self) -> bool {
        matches!(self.location, Location::Temporary(_))
    }

    /// A connection without the workload's settings, and with all the rights that we have. It must
    /// not read the workload's tables, since that may run their functions.
    pub fn connect(&self) -> Result<Session> {
        self.connect_as_administrator(None)
    }

    /// The same, to another database of our own cluster.
    pub fn connect_to(&self, dbname: &str) -> Result<Session> {
        self.connect_as_administrator(Some(dbname))
    }

    fn connect_as_administrator(&self, dbname: Option<&str>) -> Result<Session> {
        let mut session = self.open(dbname, None)?;
        if self.holds_import {
            // An imported function could otherwise take the place of a built-in one.
            session.execute("SET search_path = pg_catalog")?;
        }
        Ok(session)
    }

    fn connect_with(&self, dbname: Option<&str>, settings: &[Setting]) -> Result<Session> {
        let role = Some(unprivileged::ROLE).filter(|_| self.holds_import);
        let mut session = self.open(dbname, role)?;
        settings::apply(&mut session, settings, Scope::Session)?;
        Ok(session)
    }

    /// Only a cluster of ours has another `dbname` or `role` for us.
    fn open(&self, dbname: Option<&str>, role: Option<&str>) -> Result<Session> {
        let mut session = match &self.location {
            Location::Temporary(cluster) => {
                let mut address = cluster.address();
                if let Some(dbname) = dbname {
                    address = address.in_database(dbname);
                }
                if let Some(role) = role {
                    address = address.as_user(role);
                }
                Session::connect(&address, APPLICATION, OnStop::CancelThenKill(self.stop))?
            }
            Location::Borrowed(scratch) => scratch.connect(self.stop)?,
        };
        session.redacts_values = self.holds_import;
        Ok(session)
    }

    /// A connection as a build has it. Hand it back with `release`.
    pub fn session(&mut self) -> Result<Session> {
        if let Some(kept) = self.kept.take() {
            return Ok(kept);
        }
        self.connect_with_libraries(None, &self.build_settings())
    }

    /// A connection with the workload's settings, to another database of our own cluster.
    pub fn session_in(&self, dbname: &str) -> Result<Session> {
        self.connect_with_libraries(Some(dbname), &self.chosen_settings())
    }

    fn connect_with_libraries(
        &self,
        dbname: Option<&str>,
        settings: &[Setting],
    ) -> Result<Session> {
        if self.set_up.libraries.is_empty() {
            return self.connect_with(dbname, settings);
        }
        // A library's settings can be checked only once it is loaded, and a role may not load it.
        let mut session = self.connect_with(dbname, &[])?;
        for library in &self.set_up.libraries {
            session.execute(&format!("LOAD {}", literal(library)))?;
        }
        settings::apply(&mut session, settings, Scope::Session)?;
        Ok(session)
    }

    pub fn release(&mut self, session: Session) {
        if self.has_temporary_tables {
            self.kept = Some(session);
        }
    }

    pub fn with_session<T>(
        &mut self,
        work: impl FnOnce(&mut Session, &mut TestDatabase) -> Result<T>,
    ) -> Result<T> {
        let mut session = self.session()?;
        let result = work(&mut session, self);
        self.release(session);
        result
    }

    /// One postmaster's addresses would bias all its rounds alike.
    pub fn restart(&mut self) -> Result<()> {
        self.restartable().map_or(Ok(()), Cluster::restart)
    }

    /// A cluster that holds temporary tables must go on running.
    pub fn restartable(&mut self) -> Option<&mut Cluster> {
        match &mut self.location {
            Location::Temporary(cluster) if !self.has_temporary_tables => Some(cluster),
            _ => None,
        }
    }

    /// `None` unless the server runs on this machine, where we can see it.
    pub fn processes(
        &self,
        builder: &mut Session,
        poller: &Session,
    ) -> Result<Option<ServerProcesses>> {
        let backend = Process(builder.pid);
        if let Location::Temporary(cluster) = &self.location {
            let postmaster = cluster.postmaster();
            let mut helpers = postmaster.map(Process::children).unwrap_or_default();
            helpers.retain(|helper| ![builder.pid, poller.pid].contains(&helper.0));
            return Ok(Some(ServerProcesses {
                backend,
                postmaster,
                helpers,
            }));
        }
        // A remote or contained server's process number means something else here.
        let dbname: String = builder.row("SELECT current_database()")?;
        let title = backend.title().unwrap_or_default();
        if title.starts_with("postgres") && title.contains(&dbname) {
            return Ok(Some(ServerProcesses {
                backend,
                postmaster: None,
                helpers: Vec::new(),
            }));
        }
        Ok(None)
    }

    /// The indexes that the measured statement made or rebuilt, largest first.
    pub fn built_indexes(&self, session: &mut Session) -> Result<Vec<IndexInfo>> {
        let is_old = |index: &IndexInfo| {
            self.before
                .indexes
                .iter()
                .any(|old| old.name == index.name && old.file == index.file)
        };
        let mut found = indexes::list(session)?;
        found.retain(|index| !is_old(index));
        Ok(found)
    }
}

/// Fails unless a connection can take this setting of `--set`. It changes nothing.
pub fn check_for_connections(session: &mut Session, setting: &Setting) -> Result<()> {
    let name = &setting.name;
    if !setting.is_for_connections(session)? {
        return Err(bad_input!(
            "--set {name}: a connection cannot change it, and we do not reconfigure a \
             running server"
        ));
    }
    match session.without_redaction(|session| setting.check(session)) {
        Err(error) if error.sqlstate().is_some() => Err(bad_input!("--set {name}: {error}")),
        checked => checked,
    }
}
