//! The rules for a server that someone depends on: what is refused before the first write, what the
//! user must agree to, and what is checked afterwards.

use super::consent;
use super::workspace::check_for_connections;
use crate::error::{Result, bad_input};
use crate::measure::{Host, Remarks};
use crate::postgres::connect::{APPLICATION, Address, OnStop, Session};
use crate::postgres::locks::short_lock_waits;
use crate::postgres::pooler::refuse_shared_connections;
use crate::postgres::restart::ServerLifetime;
use crate::postgres::settings::{self, Scope};
use crate::postgres::shared_state::SharedState;
use crate::spec::{ServerSource, ServerVariant, Spec};
use crate::workload::Workload;
use crate::workload::script::Script;

pub struct RunningServer {
    address: Address,
    lifetime: ServerLifetime,
    /// For a `.sql` workload, whose functions may do anything.
    shared_before: Option<SharedState>,
    /// For `--from`, where the carrier asks for consent.
    gets_carried_table: bool,
}

/// Each running server of the spec, once. Nothing is written to any of them.
pub fn admit(spec: &Spec, workload: &Workload, host: &Host) -> Result<Vec<RunningServer>> {
    let variants = spec.servers();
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
    if spec.collect.instructions {
        return Err(bad_input!(
            "--count-instructions starts the server under Valgrind, \
             so it needs --server BINDIR, not a URL"
        ));
    }
    if spec.writes.is_some() {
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
    if let Some(queries) = &spec.queries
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
        let server = RunningServer::inspect(address, &own, workload, host)?;
        // The user wrote the workload and chose its size, so this is said and not asked.
        if !server.gets_carried_table {
            host.ui.say(&consent::describe_workload(spec, own.len()));
        }
        servers.push(server);
    }
    Ok(servers)
}

fn refuse_what_reaches_outside(script: &Script) -> Result<()> {
    for statement in script.setup.iter().chain([&script.build]) {
        if let Some(words) = statement.reaches_outside_database() {
            return Err(bad_input!(
                "{}, line {}: {words} would reach outside the scratch database of a running \
                 server; remove it, or use --server BINDIR",
                script.file,
                statement.line
            ));
        }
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
        host: &Host,
    ) -> Result<RunningServer> {
        refuse_shared_connections(address, host.stop)?;
        let mut session = connect(address, OnStop::Cancel(host.stop))?;
        if session.row("SELECT pg_is_in_recovery()")?.text(0) == "t" {
            return Err(bad_input!(
                "{address:?} is a standby, where no index can be built; nothing was written. \
                 --from can read it, to build elsewhere"
            ));
        }
        let role = session.row(
            "SELECT rolsuper OR rolcreatedb, rolname FROM pg_roles WHERE rolname = current_user",
        )?;
        if !role.is_true(0) {
            return Err(bad_input!(
                "the role {:?} lacks CREATEDB on {address:?}, and spgbench builds only in a scratch \
                 database of its own; nothing was written. Build on this machine with --server \
                 BINDIR{}",
                role.text(1),
                match workload {
                    Workload::Carried(_) => ", and read the table with --from URL",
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
            gets_carried_table: matches!(workload, Workload::Carried(_)),
        };
        match workload {
            Workload::Script(_) | Workload::Carried(_) => {
                server.shared_before = Some(SharedState::read(&mut session)?)
            }
            Workload::Table(_) => {}
        }
        Ok(server)
    }

    /// Call it once the scratch space is gone.
    pub fn review(&self, remarks: &mut Remarks) {
        if !self.gets_carried_table {
            remarks.notes.push(
                "the scratch database has the C locale and none of your database's own settings; \
                 name a COLLATE in the workload, and settings with --set"
                    .into(),
            );
        }
        match self.changes() {
            Ok(changes) => remarks.warnings.extend(changes),
            Err(error) => remarks.warnings.push(format!(
                "after the run, it could not be checked that {:?} is as it was; it may be \
                 restarting after a crash: {error}",
                self.address
            )),
        }
    }

    fn changes(&self) -> Result<Vec<String>> {
        let address = &self.address;
        let mut session = connect(address, OnStop::CarryOn)?;
        let mut warnings = Vec::new();
        if ServerLifetime::read(&mut session)?.has_restarted_since(&self.lifetime) {
            warnings.push(format!(
                "{address:?} restarted during the run, which ended all its connections; its log \
                 says whether a backend of ours crashed"
            ));
        }
        if let Some(before) = &self.shared_before {
            let changes = SharedState::read(&mut session)?.changes_since(before);
            if !changes.is_empty() {
                warnings.push(format!(
                    "during the run, the workload or another connection changed what all \
                     databases of {address:?} share, and spgbench has not undone it: {}",
                    changes.join("; ")
                ));
            }
        }
        Ok(warnings)
    }
}
