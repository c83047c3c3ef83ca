//! Takes back the privileges that defaults give to others on what we create.

use super::connect::Session;
use crate::error::Result;
use crate::workload::sql::literal;

/// A name is SQL, quoted where it must be.
#[derive(Clone, Copy)]
pub enum Object<'a> {
    Schema(&'a str),
    Table(&'a str),
}

/// Call it in the transaction that creates the object, so that nobody ever sees it with them.
pub fn revoke_from_others(session: &mut Session, object: Object) -> Result<()> {
    let (target, entry) = match object {
        Object::Schema(name) => (
            format!("SCHEMA {name}"),
            format!(
                "SELECT nspacl, nspowner FROM pg_namespace WHERE oid = {}::regnamespace",
                literal(name)
            ),
        ),
        Object::Table(name) => (
            format!("TABLE {name}"),
            format!(
                "SELECT relacl, relowner FROM pg_class WHERE oid = {}::regclass",
                literal(name)
            ),
        ),
    };
    let grantees = session.rows(&format!(
        "SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' \
                         ELSE quote_ident(pg_get_userbyid(grantee)) END \
         FROM ({entry}) entry (acl, owner), aclexplode(acl) WHERE grantee <> owner"
    ))?;
    for grantee in grantees {
        session.execute(&format!(
            "REVOKE ALL ON {target} FROM {} CASCADE",
            grantee.text(0)
        ))?;
    }
    Ok(())
}
