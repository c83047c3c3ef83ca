//! The role that owns an imported table on a cluster of ours, so that the table's functions cannot
//! reach this machine. Connections log in as that role, since a function could undo a `SET ROLE`.

use super::amcheck::AMCHECK;
use super::connect::Session;
use super::scratch;
use crate::error::Result;

pub const ROLE: &str = "spgbench_owner";

/// Call it before any imported code exists.
pub fn create_role(superuser: &mut Session) -> Result<()> {
    superuser.execute(&format!(
        "CREATE ROLE {ROLE} LOGIN; GRANT ALL ON DATABASE postgres TO {ROLE};
         ALTER SCHEMA public OWNER TO {ROLE}"
    ))?;
    let installed = superuser.execute(&format!(
        "CREATE SCHEMA spgbench_checks AUTHORIZATION {ROLE};
         CREATE EXTENSION {AMCHECK} SCHEMA spgbench_checks;
         GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA spgbench_checks TO {ROLE}"
    ));
    match installed {
        // The check of the index will say that this server lacks the extension.
        Err(error) if error.sqlstate().is_some() => Ok(()),
        installed => installed,
    }
}

/// Whether the role that has logged in can do nothing on its server but create databases.
pub fn has_only_createdb(session: &mut Session) -> Result<bool> {
    session.row(&format!(
        "SELECT NOT (rolsuper OR rolcreaterole OR rolreplication OR rolbypassrls)
            AND NOT EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid)
            AND NOT EXISTS (
                SELECT FROM pg_shdepend WHERE refobjid = r.oid AND NOT EXISTS (
                    SELECT FROM pg_database d WHERE d.oid IN (dbid, objid) AND datname ~ '^{}'))
         FROM pg_roles r WHERE rolname = session_user",
        scratch::PREFIX
    ))
}
