//! Where one variant works: a cluster, database or schema of its own, loaded with the workload.

use super::Target;
use super::catalog::{self, IndexInfo};
use super::cluster::Cluster;
use super::connect::Address;
use super::connect::{APPLICATION, OnStop, Session};
use super::load::{Loaded, load};
use super::scratch::{Kind, ScratchSpace};
use crate::error::{Result, bad_input};
use crate::os::process::Process;
use crate::os::stop::Stop;
use crate::workload::Workload;
use crate::workload::sql::literal;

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
    has_temporary_tables: bool,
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
    pub fn create(
        target: &Target,
        workload: &Workload,
        settings: &[Setting],
        stop: Stop,
    ) -> Result<Site> {
        let place = match (target, workload) {
            (Target::Binaries(installation), _) => {
                Place::Temporary(Cluster::create(installation, stop)?)
            }
            (Target::Running(address), Workload::LikeIndex(_)) => {
                Place::Borrowed(ScratchSpace::create(address, Kind::Schema)?)
            }
            (Target::Running(address), _) => {
                Place::Borrowed(ScratchSpace::create(address, Kind::Database)?)
            }
        };
        let mut site = Site {
            kept: None,
            place,
            has_temporary_tables: false,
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
        let Loaded {
            statement,
            preamble,
            notices,
        } = load(&mut session, workload, site.schema())?;
        overrides.iter().try_for_each(|set| session.execute(set))?;
        (site.statement, site.preamble, site.notices) =
            (statement, [preamble, overrides].concat(), notices);
        site.has_temporary_tables = !session
            .rows("SELECT 1 FROM pg_class WHERE relnamespace = pg_my_temp_schema()")?
            .is_empty();
        site.before = catalog::indexes(&mut session, site.schema())?;
        site.release(session);
        Ok(site)
    }

    /// Hands a temporary cluster the settings that need a restart, and returns SQL for the others.
    fn apply(&mut self, settings: &[Setting]) -> Result<Vec<String>> {
        let mut session = self.connect()?;
        let (mut statements, mut needs_restart) = (Vec::new(), false);
        for Setting { name, value } in settings {
            let context = session.rows(&format!(
                "SELECT context FROM pg_settings WHERE lower(name) = lower({})",
                literal(name)
            ))?;
            if context
                .first()
                .is_none_or(|row| ["user", "superuser"].contains(&row.text(0)))
            {
                let statement = format!(
                    "SELECT set_config({}, {}, false)",
                    literal(name),
                    literal(value)
                );
                session
                    .execute(&statement)
                    .map_err(|error| bad_input!("--set {name}: {error}"))?;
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
        let on_stop = if self.is_temporary() {
            OnStop::CancelThenKill(self.stop)
        } else {
            OnStop::Cancel(self.stop)
        };
        let mut session = Session::connect(&self.address(), APPLICATION, on_stop)?;
        if self.schema().is_some() {
            session.limit_lock_waits()?;
        }
        Ok(session)
    }

    /// A connection with the workload's settings. Hand it back with `release`.
    pub fn session(&mut self) -> Result<Session> {
        self.kept.take().map_or_else(
            || {
                let mut session = self.connect()?;
                self.preamble
                    .iter()
                    .try_for_each(|statement| session.execute(statement))?;
                Ok(session)
            },
            Ok,
        )
    }

    pub fn release(&mut self, session: Session) {
        self.kept = self.has_temporary_tables.then_some(session);
    }

    pub fn with_session<T>(
        &mut self,
        work: impl FnOnce(&mut Session, &mut Site) -> Result<T>,
    ) -> Result<T> {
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
        Ok((self.is_temporary()
            || (title.starts_with("postgres") && title.contains(database.text(0))))
        .then_some(process))
    }

    /// The indexes that the measured statement made or rebuilt, largest first.
    pub fn built_indexes(&self, session: &mut Session) -> Result<Vec<IndexInfo>> {
        let mut found = catalog::indexes(session, self.schema())?;
        found.retain(|index| {
            !self
                .before
                .iter()
                .any(|old| old.name == index.name && old.file == index.file)
        });
        Ok(found)
    }

    /// Drops what the measured statement created, valid or not.
    pub fn drop_built(&self, session: &mut Session) -> Result<()> {
        let mut created = catalog::indexes(session, self.schema())?;
        created.retain(|index| !self.before.iter().any(|old| old.name == index.name));
        // A partitioned index has no file, and takes its partitions with it.
        created.sort_by_key(|index| !index.file.is_empty());
        created
            .iter()
            .try_for_each(|index| session.execute(&format!("DROP INDEX IF EXISTS {}", index.name)))
    }
}
