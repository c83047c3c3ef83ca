//! Where one variant works: a cluster or database of its own, loaded with the workload.

use std::collections::BTreeSet;

use super::cpu::ServerProcesses;
use super::ground::Ground;
use super::load::Loaded;
use super::messages;
use crate::error::{Result, bad_input};
use crate::os::process::Process;
use crate::os::stop::Stop;
use crate::postgres::catalog::{NotNullColumn, not_null_columns};
use crate::postgres::cluster::Cluster;
use crate::postgres::connect::{APPLICATION, OnStop, Session};
use crate::postgres::indexes::{self, IndexInfo};
use crate::postgres::settings::{self, Scope, Setting};
use crate::workload::sql::literal;

/// What set-up left, which undoing a build must keep.
#[derive(Default)]
pub struct BeforeBuild {
    pub indexes: Vec<IndexInfo>,
    pub not_null: BTreeSet<NotNullColumn>,
}

pub struct Workspace {
    /// The one connection that can see the workload's temporary tables, if it has any. It is
    /// declared before `ground`, so that it closes first.
    kept: Option<Session>,
    ground: Ground,
    pub has_temporary_tables: bool,
    /// Those of `--set` that a connection can change. They win over the workload's own.
    overrides: Vec<Setting>,
    /// Those of our own that the server grants.
    optional_settings: Vec<Setting>,
    pub loaded: Loaded,
    pub before: BeforeBuild,
    stop: Stop,
}

impl Workspace {
    pub fn new(ground: Ground, settings: &[Setting], stop: Stop) -> Result<Workspace> {
        let mut workspace = Workspace {
            kept: None,
            ground,
            has_temporary_tables: false,
            overrides: Vec::new(),
            optional_settings: Vec::new(),
            loaded: Loaded::default(),
            before: BeforeBuild::default(),
            stop,
        };
        workspace.restart()?;
        workspace.take_settings(settings)?;
        Ok(workspace)
    }

    /// Gives a temporary cluster the settings that need a restart, and keeps the others.
    fn take_settings(&mut self, settings: &[Setting]) -> Result<()> {
        let mut session = self.connect()?;
        let mut needs_restart = false;
        for setting in settings {
            match self.cluster() {
                Some(cluster) if !setting.is_for_connections(&mut session)? => {
                    cluster.settings.push(setting.as_argument());
                    needs_restart = true;
                }
                _ => {
                    check_for_connections(&mut session, setting)?;
                    self.overrides.push(setting.clone());
                }
            }
        }
        for setting in messages::optional_settings() {
            if setting.check(&mut session).is_ok() {
                self.optional_settings.push(setting);
            }
        }
        if needs_restart {
            self.restart()?;
        }
        Ok(())
    }

    /// `load` runs with the user's settings.
    pub fn fill(&mut self, load: impl FnOnce(&mut Session) -> Result<Loaded>) -> Result<()> {
        let mut session = self.connect_with(None, &self.overrides)?;
        self.loaded = load(&mut session)?;
        session.execute("RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL")?;
        let temporary =
            session.rows("SELECT 1 FROM pg_class WHERE relnamespace = pg_my_temp_schema()")?;
        self.has_temporary_tables = !temporary.is_empty();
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
        let mut settings = [&self.loaded.settings[..], &self.overrides].concat();
        settings.push(no_statement_timeout());
        settings
    }

    fn build_settings(&self) -> Vec<Setting> {
        [self.chosen_settings(), self.optional_settings.clone()].concat()
    }

    pub fn cluster(&mut self) -> Option<&mut Cluster> {
        match &mut self.ground {
            Ground::Temporary(cluster) => Some(cluster),
            Ground::Borrowed(_) => None,
        }
    }

    pub fn is_temporary(&self) -> bool {
        matches!(self.ground, Ground::Temporary(_))
    }

    /// A connection without the workload's settings.
    pub fn connect(&self) -> Result<Session> {
        self.connect_with(None, &[])
    }

    /// The same, to another database of our own cluster.
    pub fn connect_to(&self, database: &str) -> Result<Session> {
        self.connect_with(Some(database), &[])
    }

    fn connect_with(&self, database: Option<&str>, settings: &[Setting]) -> Result<Session> {
        let mut session = match &self.ground {
            Ground::Temporary(cluster) => {
                let mut address = cluster.address();
                if let Some(database) = database {
                    address = address.in_database(database);
                }
                Session::connect(&address, APPLICATION, OnStop::CancelThenKill(self.stop))?
            }
            Ground::Borrowed(scratch) => scratch.connect(self.stop)?,
        };
        settings::apply(&mut session, settings, Scope::Session)?;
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
    pub fn session_in(&self, database: &str) -> Result<Session> {
        self.connect_with_libraries(Some(database), &self.chosen_settings())
    }

    fn connect_with_libraries(
        &self,
        database: Option<&str>,
        settings: &[Setting],
    ) -> Result<Session> {
        if self.loaded.libraries.is_empty() {
            return self.connect_with(database, settings);
        }
        // A library's settings can be checked only once it is loaded, and a role may not load it.
        let mut session = self.connect_with(database, &[])?;
        for library in &self.loaded.libraries {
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
        work: impl FnOnce(&mut Session, &mut Workspace) -> Result<T>,
    ) -> Result<T> {
        let mut session = self.session()?;
        let result = work(&mut session, self);
        self.release(session);
        result
    }

    /// One postmaster's addresses would bias all its rounds alike. A cluster that holds temporary
    /// tables must go on running.
    pub fn restart(&mut self) -> Result<()> {
        match &mut self.ground {
            Ground::Temporary(cluster) if !self.has_temporary_tables => cluster.restart(),
            _ => Ok(()),
        }
    }

    /// `None` unless the server runs on this machine, where we can see it.
    pub fn processes(
        &self,
        builder: &mut Session,
        watcher: &Session,
    ) -> Result<Option<ServerProcesses>> {
        let backend = Process(builder.pid);
        if let Ground::Temporary(cluster) = &self.ground {
            let postmaster = cluster.postmaster();
            let mut helpers = postmaster.map(Process::children).unwrap_or_default();
            helpers.retain(|helper| ![builder.pid, watcher.pid].contains(&helper.0));
            return Ok(Some(ServerProcesses {
                backend,
                postmaster,
                helpers,
            }));
        }
        // A remote or contained server's process number means something else here.
        let database = builder.row("SELECT current_database()")?;
        let title = backend.title().unwrap_or_default();
        if title.starts_with("postgres") && title.contains(database.text(0)) {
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

fn no_statement_timeout() -> Setting {
    Setting::new("statement_timeout", "0")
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
    match setting.check(session) {
        Err(error) if error.sqlstate().is_some() => Err(bad_input!("--set {name}: {error}")),
        checked => checked,
    }
}
