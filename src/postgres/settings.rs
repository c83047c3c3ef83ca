//! Settings: giving them to a connection, and asking which ones it has.

use serde::{Deserialize, Serialize};

use super::Version;
use super::connect::Session;
use crate::error::Result;
use crate::workload::sql::literal;

/// These decide who the connection is, and so which other settings it may change.
const IDENTITY: [&str; 2] = ["session_authorization", "role"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

/// How long a setting lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Session,
    /// For the user's own database. If a pooler hands our connection to an application next, that
    /// application must find nothing of ours on it.
    Transaction,
}

impl Setting {
    pub fn new(name: &str, value: &str) -> Setting {
        Setting {
            name: name.into(),
            value: value.into(),
        }
    }

    pub fn is_identity(&self) -> bool {
        IDENTITY.contains(&self.name.as_str())
    }

    /// As `postgres -c` takes it.
    pub fn as_argument(&self) -> String {
        format!("{}={}", self.name, self.value)
    }

    pub fn as_sql(&self, scope: Scope) -> String {
        let is_local = scope == Scope::Transaction;
        let [name, value] = [&self.name, &self.value].map(|text| literal(text));
        format!("SELECT pg_catalog.set_config({name}, {value}, {is_local})")
    }

    /// Fails if the server would refuse it. It changes nothing.
    pub fn check(&self, session: &mut Session) -> Result<()> {
        session.execute(&self.as_sql(Scope::Transaction))
    }

    /// Whether the server knows it, and lets this connection have it.
    pub fn is_allowed(&self, session: &mut Session) -> Result<bool> {
        match self.check(session) {
            Err(error) if error.sqlstate().is_some() => Ok(false),
            checked => checked.map(|()| true),
        }
    }

    /// Whether a connection can change it, as against only a restart or a reload.
    pub fn is_for_connections(&self, session: &mut Session) -> Result<bool> {
        let name = literal(&self.name);
        let found: Vec<String> = session.rows(&format!(
            "SELECT context FROM pg_settings WHERE lower(name) = lower({name})"
        ))?;
        Ok(found
            .first()
            .is_none_or(|context| ["user", "superuser"].contains(&context.as_str())))
    }
}

/// For a message.
pub fn listed(settings: &[Setting]) -> String {
    let arguments: Vec<String> = settings.iter().map(Setting::as_argument).collect();
    arguments.join(", ")
}

/// Lifts the limits that a role or a database may have on the time of our work.
pub fn no_time_limits(version: Version) -> Vec<Setting> {
    let mut lifted = vec![Setting::new("statement_timeout", "0")];
    if version >= 170_000 {
        lifted.push(Setting::new("transaction_timeout", "0"));
    }
    lifted
}

/// A later setting wins over an earlier one. In the scope of a transaction, these replace all that
/// were applied before.
pub fn apply(session: &mut Session, settings: &[Setting], scope: Scope) -> Result<()> {
    let mut ordered: Vec<&Setting> = settings.iter().collect();
    ordered.sort_by_key(|setting| setting.is_identity());
    let statements: Vec<String> = ordered
        .iter()
        .map(|setting| setting.as_sql(scope))
        .collect();
    match scope {
        Scope::Transaction => {
            // A serializable read would leave locks that abort the application's transactions.
            let isolation = "SET LOCAL TRANSACTION ISOLATION LEVEL READ COMMITTED";
            session.begin_each_transaction_with(format!("{isolation}; {}", statements.join("; ")));
        }
        Scope::Session if statements.is_empty() => {}
        Scope::Session => session.execute(&statements.join("; "))?,
    }
    Ok(())
}

/// The settings that statements on this connection have changed and that hold at this moment. The
/// server lists no setting of a module that is not loaded, so those are asked for by name.
pub fn in_force(
    session: &mut Session,
    custom_names: &[String],
    login: &str,
) -> Result<Vec<Setting>> {
    // The settings of the transaction itself end with it.
    let mut settings: Vec<Setting> = session.rows(
        "SELECT name, setting AS value FROM pg_catalog.pg_settings WHERE source = 'session' \
         AND name NOT IN ('transaction_isolation', 'transaction_read_only', \
                          'transaction_deferrable', 'client_encoding')",
    )?;
    for name in custom_names {
        let is_listed = settings
            .iter()
            .any(|setting| setting.name.eq_ignore_ascii_case(name));
        let value = session.try_statement(|session| current(session, name));
        if let (false, Ok(value)) = (is_listed, value)
            && !value.is_empty()
        {
            settings.push(Setting::new(name, &value));
        }
    }
    for (name, unchanged) in IDENTITY.into_iter().zip([login, "none"]) {
        let value = current(session, name)?;
        if value != unchanged {
            settings.push(Setting::new(name, &value));
        }
    }
    Ok(settings)
}

pub fn current(session: &mut Session, name: &str) -> Result<String> {
    session.row(&format!(
        "SELECT pg_catalog.current_setting({})",
        literal(name)
    ))
}

pub fn shared_buffer_bytes(session: &mut Session) -> Result<u64> {
    session.row(
        "SELECT setting::bigint * current_setting('block_size')::int FROM pg_settings
         WHERE name = 'shared_buffers'",
    )
}
