//! The names of indexes and the primary keys, as the statements so far will have left them.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::postgres::connect::Session;
use crate::workload::sql::literal;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TakenName {
    /// As SQL.
    schema: String,
    name: String,
}

#[derive(Default)]
pub struct IndexNames {
    /// Of those that the server has now.
    freed: BTreeSet<String>,
    dropped: BTreeSet<String>,
    taken: BTreeSet<TakenName>,
    /// The tables that get a primary key.
    keyed: BTreeSet<String>,
}

impl IndexNames {
    pub fn free(&mut self, name: String, is_dropped: bool) {
        self.taken.retain(|taken| taken.name != name);
        if is_dropped {
            self.dropped.insert(name.clone());
            self.keyed.clear();
        }
        self.freed.insert(name);
    }

    pub fn is_dropped(&self, name: &str) -> bool {
        self.dropped.contains(name)
    }

    /// Whether the name of an index of the server will then be that of none.
    pub fn is_gone(&self, name: &str) -> bool {
        self.freed.contains(name) && self.taken.iter().all(|taken| taken.name != name)
    }

    /// Says why, if the table's schema has the name already.
    pub fn take(
        &mut self,
        session: &mut Session,
        table: &str,
        name: Option<&str>,
    ) -> Result<Option<String>> {
        let Some(name) = name else { return Ok(None) };
        let schema: String = session.row(&format!(
            "SELECT relnamespace::regnamespace FROM pg_class WHERE oid = {}::regclass",
            literal(table)
        ))?;
        let exists = session.has_rows(&format!(
            "SELECT FROM pg_class WHERE relnamespace = {}::regnamespace AND relname = {}::name",
            literal(&schema),
            literal(name)
        ))?;
        let why = format!("the name {name:?} is taken in the schema {schema}");
        let is_in_use = exists && !self.freed.contains(name);
        let name = name.into();
        let is_new = self.taken.insert(TakenName { schema, name });
        Ok((is_in_use || !is_new).then_some(why))
    }

    /// Says why, if the table has a primary key already.
    pub fn take_primary_key(
        &mut self,
        session: &mut Session,
        table: &str,
    ) -> Result<Option<String>> {
        let present: Vec<String> = session.rows(&format!(
            "SELECT conname FROM pg_constraint WHERE conrelid = {}::regclass AND contype = 'p'",
            literal(table)
        ))?;
        let has_one =
            !self.keyed.insert(table.into()) || present.iter().any(|it| !self.is_dropped(it));
        Ok(has_one.then(|| format!("{table} has a primary key already")))
    }
}
