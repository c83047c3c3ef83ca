//! The types, functions, collations and extensions that an index needs.
//!
//! The server records nothing for an index that does not exist yet, nor for what a function's body
//! uses. So they are found by the names in the SQL, and then by the names in their own definitions.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::error::{Result, failure};
use crate::postgres::connect::{Session, redact};
use crate::record::Warning;
use crate::workload::sql::{Names, Statement, literal, quoted_identifier, text_array};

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
        version: Option<String>,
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

/// A row of `dependencies.sql`.
#[derive(Deserialize)]
struct FoundObject {
    kind: String,
    name: String,
    schema: Option<String>,
    statement: Option<String>,
    version: String,
    signature: String,
    untrusted_language: Option<String>,
    owner: String,
    owner_has_our_rights: Option<bool>,
}

impl From<FoundObject> for Dependency {
    fn from(found: FoundObject) -> Dependency {
        let kind = match (found.kind.as_str(), found.statement) {
            ("extension", _) => Kind::Extension {
                version: Some(found.version),
            },
            ("collation", statement) => Kind::Collation {
                statement: statement.unwrap_or_default(),
            },
            ("function", Some(statement)) => Kind::Function(ImportedFunction {
                statement,
                signature: found.signature,
                untrusted_language: found.untrusted_language,
                owner: found.owner,
                owner_has_our_rights: found.owner_has_our_rights == Some(true),
            }),
            (_, statement) => Kind::Other {
                noun: found.kind,
                statement,
            },
        };
        Dependency {
            name: found.name,
            schema: found.schema,
            kind,
        }
    }
}

impl Dependency {
    /// One that a migration creates, in whichever version is at hand.
    pub(super) fn extension(name: &str) -> Dependency {
        Dependency {
            name: name.into(),
            schema: None,
            kind: Kind::Extension { version: None },
        }
    }

    /// What a statement of a migration creates.
    pub(super) fn addition(statement: &Statement) -> Dependency {
        let first_line = statement.text.lines().next().unwrap_or_default();
        Dependency {
            name: redact(first_line),
            schema: None,
            kind: Kind::Other {
                noun: "statement".into(),
                statement: Some(statement.text.clone()),
            },
        }
    }

    pub(super) fn all_in(session: &mut Session, sql: &str) -> Result<Vec<Dependency>> {
        let path: Vec<String> =
            session.rows("SELECT pg_catalog.unnest(pg_catalog.current_schemas(true))")?;
        let schemas = path.into_iter().collect();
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
        let rows: Vec<FoundObject> = session.rows(&format!(
            "SET LOCAL search_path = pg_catalog;
             WITH given (names, called, collations, schemas) AS (VALUES ({})),
             collated (id, clause) AS (
                 SELECT oid, format('COLLATE %s.%I', collnamespace::regnamespace, collname)
                 FROM pg_collation), \n{}",
            given.join(", "),
            include_str!("dependencies.sql")
        ))?;
        Ok(rows.into_iter().map(Dependency::from).collect())
    }

    /// SQL that the source server's users wrote.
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
                let role: String = owner.row("SELECT session_user")?;
                administrator.execute(&format!(
                    "SET LOCAL check_function_bodies = off; {}; ALTER FUNCTION {} OWNER TO {}",
                    function.statement,
                    function.signature,
                    quoted_identifier(&role)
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

    /// How the one that was created differs from the source server's.
    pub fn difference(&self, session: &mut Session) -> Result<Option<Warning>> {
        let Kind::Extension {
            version: Some(version),
        } = &self.kind
        else {
            return Ok(None);
        };
        let mut other: Vec<String> = session.rows(&format!(
            "SELECT extversion FROM pg_extension WHERE extname = {} AND extversion <> {}",
            literal(&self.name),
            literal(version)
        ))?;
        Ok(other.pop().map(|here| Warning::OtherExtensionVersion {
            extension: self.title(),
            at_source: version.clone(),
            here,
        }))
    }
}

/// `schema` is SQL.
pub(super) fn create_schema(session: &mut Session, schema: &str) -> Result<()> {
    if schema == "pg_catalog" {
        return Ok(());
    }
    session.execute(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"))
}
