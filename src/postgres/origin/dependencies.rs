//! The types, functions, collations and extensions that an index needs.
//!
//! The server records nothing for an index that does not exist yet, nor for what a function's body
//! uses. So they are found by the names in the SQL, and then by the names in their own definitions.

use std::collections::BTreeSet;

use crate::error::{Result, failure};
use crate::postgres::connect::{Row, Session};
use crate::workload::sql::{Names, literal, quoted_identifier, text_array};

#[derive(Debug, Clone)]
pub struct Dependency {
    name: String,
    /// As SQL.
    schema: Option<String>,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    Extension {
        version: String,
    },
    Collation {
        statement: String,
    },
    Function(ImportedFunction),
    Other {
        noun: String,
        statement: Option<String>,
    },
}

/// A function that a user of the source server wrote.
#[derive(Debug, Clone)]
pub struct ImportedFunction {
    statement: String,
    /// As `ALTER FUNCTION` takes it.
    signature: String,
    /// Its language, if code in that can do all that the server's account can.
    pub untrusted_language: Option<String>,
    pub owner: String,
    /// Whether, on the source server, the owner has all the rights of the role that reads there.
    pub owner_has_our_rights: bool,
}

impl Dependency {
    pub(super) fn all_in(session: &mut Session, sql: &str) -> Result<Vec<Dependency>> {
        let path = session.rows("SELECT pg_catalog.unnest(pg_catalog.current_schemas(true))")?;
        let schemas = path.iter().map(|row| row.text(0).into()).collect();
        let mut names = Names::everywhere(sql);
        loop {
            let found = Dependency::named(session, &names, &schemas)?;
            let known = names.clone();
            for statement in found.iter().filter_map(Dependency::statement) {
                names.add(statement);
            }
            if names == known {
                return Ok(found);
            }
        }
    }

    fn named(
        session: &mut Session,
        names: &Names,
        schemas: &BTreeSet<String>,
    ) -> Result<Vec<Dependency>> {
        let given = [&names.all, &names.called, &names.collations, schemas].map(text_array);
        // A superuser runs some of these statements, so no function of a user may help to write them.
        let rows = session.rows(&format!(
            "SET LOCAL search_path = pg_catalog;
             WITH given (names, called, collations, schemas) AS (VALUES ({})),
             collated (id, clause) AS (
                 SELECT oid, format('COLLATE %s.%I', collnamespace::regnamespace, collname)
                 FROM pg_collation), \n{}",
            given.join(", "),
            include_str!("dependencies.sql")
        ))?;
        let dependency = |row: &Row| Dependency {
            name: row.text(1).into(),
            schema: row.optional(2),
            kind: match row.text(0) {
                "extension" => Kind::Extension {
                    version: row.text(4).into(),
                },
                "collation" => Kind::Collation {
                    statement: row.text(3).into(),
                },
                "function" if let Some(statement) = row.optional(3) => {
                    Kind::Function(ImportedFunction {
                        statement,
                        signature: row.text(5).into(),
                        untrusted_language: row.optional(6),
                        owner: row.text(7).into(),
                        owner_has_our_rights: row.is_true(8),
                    })
                }
                noun => Kind::Other {
                    noun: noun.into(),
                    statement: row.optional(3),
                },
            },
        };
        Ok(rows.iter().map(dependency).collect())
    }

    /// SQL that the origin's users wrote.
    pub fn statement(&self) -> Option<&str> {
        match &self.kind {
            Kind::Extension { .. } => None,
            Kind::Collation { statement } => Some(statement),
            Kind::Function(function) => Some(&function.statement),
            Kind::Other { statement, .. } => statement.as_deref(),
        }
    }

    /// `the extension "pg_trgm"`.
    pub fn title(&self) -> String {
        let noun = match &self.kind {
            Kind::Extension { .. } => "extension",
            Kind::Collation { .. } => "collation",
            Kind::Function(_) => "function",
            Kind::Other { noun, .. } => noun,
        };
        format!("the {noun} {:?}", self.name)
    }

    pub fn as_function(&self) -> Option<&ImportedFunction> {
        match &self.kind {
            Kind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// Extensions and collations hold no code of the source's users, and need nothing of theirs.
    pub fn is_installed_software(&self) -> bool {
        matches!(self.kind, Kind::Extension { .. } | Kind::Collation { .. })
    }

    /// `owner` is the role that gets the imported objects. `administrator` creates what that role
    /// may not, and hands it over.
    pub fn create(&self, owner: &mut Session, administrator: &mut Session) -> Result<()> {
        let schema = self.schema.as_deref().unwrap_or("public");
        create_schema(owner, schema)?;
        let name = quoted_identifier(&self.name);
        match &self.kind {
            Kind::Extension { .. } => {
                let with_required = if owner.version >= 90600 {
                    "CASCADE"
                } else {
                    ""
                };
                administrator.execute(&format!(
                    "CREATE EXTENSION IF NOT EXISTS {name} SCHEMA {schema} {with_required}"
                ))
            }
            Kind::Collation { statement } => administrator
                .execute(&format!("SELECT '' COLLATE {schema}.{name}"))
                .or_else(|_| administrator.execute(statement)),
            Kind::Function(function) if function.untrusted_language.is_some() => {
                let role = owner.row("SELECT session_user")?;
                administrator.execute(&format!(
                    "SET LOCAL check_function_bodies = off; {}; ALTER FUNCTION {} OWNER TO {}",
                    function.statement,
                    function.signature,
                    quoted_identifier(role.text(0))
                ))
            }
            Kind::Function(function) => owner.execute(&function.statement),
            Kind::Other {
                statement: Some(statement),
                ..
            } => owner.execute(statement),
            Kind::Other { .. } => Err(failure!("it belongs to no extension")),
        }
    }

    /// How the one that was created differs from the origin's.
    pub fn difference(&self, session: &mut Session) -> Result<Option<String>> {
        let Kind::Extension { version } = &self.kind else {
            return Ok(None);
        };
        let other = session.rows(&format!(
            "SELECT extversion FROM pg_extension WHERE extname = {} AND extversion <> {}",
            literal(&self.name),
            literal(version)
        ))?;
        let difference = |row: &Row| {
            let (title, here) = (self.title(), row.text(0));
            format!("{title} has version {version} at --from, and {here} where the index is built")
        };
        Ok(other.first().map(difference))
    }
}

/// `schema` is SQL.
pub(super) fn create_schema(session: &mut Session, schema: &str) -> Result<()> {
    if schema == "pg_catalog" {
        return Ok(());
    }
    session.execute(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"))
}
