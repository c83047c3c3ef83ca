//! The types, functions, collations and extensions that an index needs.
//!
//! The server records nothing for an index that does not exist yet, nor for what a function's body
//! uses. So they are found by the names in the SQL, and then by the names in their own definitions.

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
    Other {
        noun: String,
        statement: Option<String>,
    },
}

impl Dependency {
    pub(super) fn all_in(session: &mut Session, sql: &str) -> Result<Vec<Dependency>> {
        let mut names = Names::everywhere(sql);
        loop {
            let found = Dependency::named(session, &names)?;
            let known = names.clone();
            for statement in found.iter().filter_map(Dependency::statement) {
                names.add(statement);
            }
            if names == known {
                return Ok(found);
            }
        }
    }

    fn named(session: &mut Session, names: &Names) -> Result<Vec<Dependency>> {
        let given = [&names.all, &names.called, &names.collations].map(text_array);
        let rows = session.rows(&format!(
            "WITH given (names, called, collations) AS (VALUES ({})),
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
            Kind::Other { statement, .. } => statement.as_deref(),
        }
    }

    /// `the extension "pg_trgm"`.
    pub fn title(&self) -> String {
        let noun = match &self.kind {
            Kind::Extension { .. } => "extension",
            Kind::Collation { .. } => "collation",
            Kind::Other { noun, .. } => noun,
        };
        format!("the {noun} {:?}", self.name)
    }

    pub fn create(&self, session: &mut Session) -> Result<()> {
        let schema = self.schema.as_deref().unwrap_or("public");
        create_schema(session, schema)?;
        let name = quoted_identifier(&self.name);
        match &self.kind {
            Kind::Extension { .. } => {
                let with_required = if session.version >= 90600 {
                    "CASCADE"
                } else {
                    ""
                };
                session.execute(&format!(
                    "CREATE EXTENSION IF NOT EXISTS {name} SCHEMA {schema} {with_required}"
                ))
            }
            Kind::Collation { statement } => session
                .execute(&format!("SELECT '' COLLATE {schema}.{name}"))
                .or_else(|_| session.execute(statement)),
            Kind::Other {
                statement: Some(statement),
                ..
            } => session.execute(statement),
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
