//! What all databases of a server share. A workload's functions can change it in ways that no
//! reading of the SQL shows, so it is compared before and after.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::connect::Session;
use super::scratch::PREFIX;
use crate::error::Result;

/// Each gives the name of a thing and a text that changes when the thing does. A query that an
/// older server lacks, or that this user may not run, is passed over.
const QUERIES: &[&str] = &[
    "SELECT 'role ' || rolname, r::text FROM pg_roles r",
    "SELECT 'the password of role ' || rolname, md5(rolpassword) FROM pg_authid \
     WHERE rolpassword IS NOT NULL",
    "SELECT format('the membership of %s in %s', pg_get_userbyid(member), \
     pg_get_userbyid(roleid)), m::text FROM pg_auth_members m",
    "SELECT 'database ' || datname, \
     ROW(datdba, datacl, datconnlimit, datallowconn, datistemplate, dattablespace)::text \
     FROM pg_database",
    "SELECT 'tablespace ' || spcname, t::text FROM pg_tablespace t",
    "SELECT 'the comment on ' || pg_describe_object(classoid, objoid, 0), description \
     FROM pg_shdescription",
    "SELECT 'the security label on ' || pg_describe_object(classoid, objoid, 0), l::text \
     FROM pg_shseclabel l",
    "SELECT format('the settings for %s in %s', coalesce(rolname, 'all roles'), \
     coalesce(datname, 'all databases')), setconfig::text FROM pg_db_role_setting \
     LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase",
    "SELECT 'the privileges on parameter ' || parname, paracl::text FROM pg_parameter_acl",
    "SELECT 'the configured value of ' || name, md5(setting) FROM pg_file_settings",
    "SELECT 'replication slot ' || slot_name, slot_type FROM pg_replication_slots",
    "SELECT 'replication origin ' || roname, ''::text FROM pg_replication_origin",
    "SELECT 'subscription ' || subname, subenabled::text FROM pg_subscription",
];

#[derive(Deserialize)]
struct SharedObject {
    name: String,
    state: String,
}

pub struct SharedState(BTreeMap<String, BTreeSet<String>>);

impl SharedState {
    pub fn read(session: &mut Session) -> Result<SharedState> {
        let mut things: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for query in QUERIES {
            let named = format!("SELECT * FROM ({query}) objects (name, state)");
            let rows: Vec<SharedObject> = match session.rows(&named) {
                Err(error) if error.sqlstate().is_some_and(is_lack_or_denial) => continue,
                rows => rows?,
            };
            for row in rows.into_iter().filter(|row| !row.name.contains(PREFIX)) {
                things.entry(row.name).or_default().insert(row.state);
            }
        }
        Ok(SharedState(things))
    }

    /// Such as "role ann was added". No value is shown, since one may be a secret.
    pub fn changes_since(&self, before: &SharedState) -> Vec<String> {
        let names: BTreeSet<&String> = before.0.keys().chain(self.0.keys()).collect();
        let change = |name: &String| match (before.0.get(name), self.0.get(name)) {
            (None, _) => Some(format!("{name} was added")),
            (_, None) => Some(format!("{name} was removed")),
            (was, is) if was != is => Some(format!("{name} was changed")),
            _ => None,
        };
        names.into_iter().filter_map(change).collect()
    }
}

/// Class 42 holds undefined objects and missing privileges.
fn is_lack_or_denial(sqlstate: &str) -> bool {
    sqlstate.starts_with("42")
}
