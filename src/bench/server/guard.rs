//! The rules for a server that someone depends on: what is refused before the first write, what the
//! user must agree to, and what is checked afterwards.

use super::consent;
use super::database::check_for_connections;
use super::script_run::refuse_reaching_outside;
use crate::config::{RunConfig, ServerSource, ServerVariant};
use crate::error::{Result, bad_input};
use crate::measure::{Remarks, RunContext};
use crate::postgres::connect::{APPLICATION, Address, OnStop, Session};
use crate::postgres::locks::short_lock_waits;
use crate::postgres::pooler::refuse_shared_connections;
use crate::postgres::restart::ServerLifetime;
use crate::postgres::settings::{self, Scope};
use crate::postgres::shared_state::SharedState;
use crate::record::Warning;
use crate::workload::Workload;
use crate::workload::script::Script;

pub struct RunningServer {
    address: Address,
    lifetime: ServerLifetime,
    /// For a `.sql` workload, whose functions may do anything.
    shared_before: Option<SharedState>,
    /// For `--from`, where the importer asks for consent.
    gets_imported_table: bool,
}

/// Each running server of the config, once. Nothing is written to any of them.
pub fn admit(
    config: &RunConfig,
    workload: &Workload,
    context: &RunContext,
) -> Result<Vec<RunningServer>> {
    let variants = config.servers();
    let mut addresses: Vec<&Address> = Vec::new();
    for variant in &variants {
        match &variant.source {
            ServerSource::Running(address) if addresses.contains(&address) => {}
            ServerSource::Running(address) => addresses.push(address),
            _ => {}
        }
    }
    if addresses.is_empty() {
        return Ok(Vec::new());
    }
    if config.collect.instructions {
        return Err(bad_input!(
            "--count-instructions starts the server under Valgrind, \
             so it needs --server BINDIR, not a URL"
        ));
    }
    if config.writes.is_some() {
        return Err(bad_input!(
            "--writes copies the database and forces checkpoints in every round, \
             so it needs --server BINDIR, not a URL"
        ));
    }
    for index in variants.iter().flat_map(|variant| &variant.index) {
        if let Some(words) = index.reaches_outside_database() {
            return Err(bad_input!(
                "--index: {words} would reach outside the scratch database of a running server"
            ));
        }
    }
    if let Workload::Script(script) = workload {
        refuse_what_reaches_outside(script)?;
    }
    if let Some(queries) = &config.queries
        && let Some(found) = &queries.reaching_outside
    {
        return Err(bad_input!(
            "{found} would act on the running server even in a read-only transaction; remove it"
        ));
    }
    let mut servers = Vec::new();
    for address in addresses {
        let source = ServerSource::Running(address.clone());
        let own: Vec<&ServerVariant> = variants
            .iter()
            .copied()
            .filter(|variant| variant.source == source)
            .collect();
        let server = RunningServer::inspect(address, &own, workload, context)?;
        // The user wrote the workload and chose its size, so this is said and not asked.
        if !server.gets_imported_table {
            context
                .ui
                .say(&consent::describe_workload(config, own.len()));
        }
        servers.push(server);
    }
    Ok(servers)
}

/// As far as the text shows it. Each statement is looked at again before it is sent.
fn refuse_what_reaches_outside(script: &Script) -> Result<()> {
    let count = script.last_plain_build().map_or(usize::MAX, |at| at + 1);
    for statement in script.statements.iter().take(count) {
        let place = || statement.place(&script.file);
        refuse_reaching_outside(statement).map_err(|error| error.at(place()))?;
    }
    Ok(())
}

pub(super) fn connect(address: &Address, on_stop: OnStop) -> Result<Session> {
    let mut session = Session::connect(address, APPLICATION, on_stop)?;
    settings::apply(&mut session, &[short_lock_waits()], Scope::Transaction)?;
    Ok(session)
}

impl RunningServer {
    fn inspect(
        address: &Address,
        variants: &[&ServerVariant],
        workload: &Workload,
        context: &RunContext,
    ) -> Result<RunningServer> {
        refuse_shared_connections(address, context.stop)?;
        let mut session = connect(address, OnStop::Cancel(context.stop))?;
        if session.row("SELECT pg_is_in_recovery()")? {
            return Err(bad_input!(
                "{address:?} is a standby, where no index can be built; nothing was written. \
                 --from can read it, to build elsewhere"
            ));
        }
        let may_create =
            "SELECT rolsuper OR rolcreatedb FROM pg_roles WHERE rolname = current_user";
        if !session.row::<bool>(may_create)? {
            return Err(bad_input!(
                "the role {:?} lacks CREATEDB on {address:?}, and spgbench builds only in a scratch \
                 database of its own; nothing was written. Build on this machine with --server \
                 BINDIR{}",
                session.row::<String>("SELECT current_user")?,
                match workload {
                    Workload::Imported(_) => ", and read the table with --from URL",
                    _ => "",
                }
            ));
        }
        for setting in variants.iter().flat_map(|variant| &variant.settings) {
            check_for_connections(&mut session, setting)?;
        }
        let mut server = RunningServer {
            address: address.clone(),
            lifetime: ServerLifetime::read(&mut session)?,
            shared_before: None,
            gets_imported_table: matches!(workload, Workload::Imported(_)),
        };
        match workload {
            Workload::Script(_) | Workload::Imported(_) => {
                server.shared_before = Some(SharedState::read(&mut session)?)
            }
            Workload::Table(_) => {}
        }
        Ok(server)
    }

    /// Call it once the scratch space is gone.
    pub fn review(&self, remarks: &mut Remarks) {
        if !self.gets_imported_table {
            remarks.notes.push(
                "the scratch database has the C locale and none of your database's own settings; \
                 name a COLLATE in the workload, and settings with --set"
                    .into(),
            );
        }
        match self.changes() {
            Ok(changes) => remarks.warnings.extend(changes),
            Err(error) => remarks.warnings.push(Warning::ServerUnchecked {
                server: format!("{:?}", self.address),
                why: error.to_string(),
            }),
        }
    }

    fn changes(&self) -> Result<Vec<Warning>> {
        let address = &self.address;
        let mut session = connect(address, OnStop::CarryOn)?;
        let mut warnings = Vec::new();
        if ServerLifetime::read(&mut session)?.has_restarted_since(&self.lifetime) {
            warnings.push(Warning::ServerRestarted {
                server: format!("{address:?}"),
            });
        }
        if let Some(before) = &self.shared_before {
            let changes = SharedState::read(&mut session)?.changes_since(before);
            if !changes.is_empty() {
                warnings.push(Warning::SharedObjectsChanged {
                    server: format!("{address:?}"),
                    changes,
                });
            }
        }
        Ok(warnings)
    }
}
