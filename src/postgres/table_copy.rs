//! A copy of the user's table in a scratch schema: stored like the table, as private as the table,
//! and never sent to a subscriber.

use super::Version;
use super::connect::Session;
use super::original::Original;
use super::privacy::{Object, revoke_from_others};
use super::settings::Setting;
use super::table_tree::OriginalTable;
use crate::error::Result;
use crate::workload::sql::{identifier, literal, redirect_table};

#[derive(Debug, Clone)]
pub struct TableCopy {
    original: Original,
    schema: String,
    /// As SQL, in the order of the original's tables.
    names: Vec<String>,
}

impl TableCopy {
    /// The rows come from `earlier` if it is given, so that a table that is in use gives every
    /// variant the same ones.
    pub fn create(
        session: &mut Session,
        original: &Original,
        schema: &str,
        earlier: Option<&TableCopy>,
    ) -> Result<TableCopy> {
        let copy = TableCopy {
            names: names_in(schema, original),
            original: original.clone(),
            schema: schema.into(),
        };
        // Creating holds locks on the user's table only for a moment.
        session.in_one_transaction(|session| {
            for at in 0..copy.names.len() {
                copy.create_table(session, at)?;
            }
            Ok(())
        })?;
        let only = if original.tables[0].partition_key.is_some() {
            ""
        } else {
            "ONLY"
        };
        let source = earlier.map_or(&original.index.table, |earlier| &earlier.names[0]);
        session.in_one_transaction(|session| {
            // A policy that would hide rows is then an error, and rows keep their physical order.
            session
                .execute("SET LOCAL row_security = off; SET LOCAL synchronize_seqscans = off")?;
            session.execute(&format!(
                "INSERT INTO {} SELECT * FROM {only} {source}",
                copy.names[0]
            ))
        })?;
        Ok(copy)
    }

    fn create_table(&self, session: &mut Session, at: usize) -> Result<()> {
        let table = &self.original.tables[at];
        let name = &self.names[at];
        let tablespace = literal(table.tablespace.for_the_copy());
        session.execute(&format!(
            "SELECT set_config('default_tablespace', {tablespace}, true)"
        ))?;
        session.execute(&self.definition(table, name, session.version))?;
        if table.parent.is_none() {
            for column in &self.original.unchecked_not_null {
                session.execute(&format!("ALTER TABLE {name} ALTER {column} DROP NOT NULL"))?;
            }
        }
        revoke_from_others(session, Object::Table(name))?;
        // With no policy, this keeps out the roles that may read all data without any grant.
        session.execute(&format!("ALTER TABLE {name} ENABLE ROW LEVEL SECURITY"))?;
        // The functions of an index run with the rights of its table's owner, and must not get
        // ours.
        if let Some(owner) = &self.original.owner {
            session.execute(&format!("ALTER TABLE {name} OWNER TO {owner}"))?;
        }
        Ok(())
    }

    fn definition(&self, table: &OriginalTable, name: &str, version: Version) -> String {
        // From 18 on, a table that only holds partitions cannot be unlogged. It has no rows itself.
        let must_be_logged = table.partition_key.is_some() && version >= 180_000;
        let is_logged = must_be_logged || self.original.is_copy_logged(table);
        let mut sql = format!(
            "CREATE {} TABLE {name}",
            if is_logged { "" } else { "UNLOGGED" }
        );
        match table.parent {
            Some(parent) => sql += &format!(" PARTITION OF {} {}", self.names[parent], table.bound),
            None => {
                let compression = if version >= 140_000 {
                    "INCLUDING COMPRESSION"
                } else {
                    ""
                };
                sql += &format!(
                    " (LIKE {} INCLUDING STORAGE {compression})",
                    self.original.index.table
                );
            }
        }
        if let Some(key) = &table.partition_key {
            return format!("{sql} PARTITION BY {key}");
        }
        if let Some(method) = &table.access_method {
            sql += &format!(" USING {method}");
        }
        let options = ["autovacuum_enabled = off"]
            .into_iter()
            .chain(table.options.as_deref());
        format!("{sql} WITH ({})", options.collect::<Vec<_>>().join(", "))
    }

    /// Builds the user's index on the copy.
    pub fn statement(&self) -> String {
        self.original
            .index
            .statement_on("copied_index", &self.names[0])
    }

    pub fn original(&self) -> &Original {
        &self.original
    }

    /// What the build needs to go where the user's index is.
    pub fn build_settings(&self) -> Vec<Setting> {
        vec![Setting::new(
            "default_tablespace",
            self.original.index_tablespace.for_the_copy(),
        )]
    }

    /// Makes a query that names the table with its schema read the copy.
    pub fn redirect(&self, query: &str) -> String {
        let mut query = query.to_string();
        for (table, copy) in self.original.tables.iter().zip(&self.names) {
            query = redirect_table(&query, &table.schema, &table.name, copy);
        }
        query
    }

    /// Makes a bare name find the copy, until the transaction ends. The copy has the table's name,
    /// so this must never outlast a transaction, nor be run in one that can write.
    pub fn local_search_path(&self) -> String {
        format!(
            "SELECT set_config('search_path', '{}, ' || current_setting('search_path'), true)",
            self.schema
        )
    }
}

/// Each copy keeps its table's name, unless partitions in different schemas share one.
fn names_in(schema: &str, original: &Original) -> Vec<String> {
    let mut names = Vec::new();
    for (at, table) in original.tables.iter().enumerate() {
        let is_taken = original.tables[..at]
            .iter()
            .any(|other| other.name == table.name);
        let name = if is_taken {
            format!("spgbench_partition_{at}")
        } else {
            table.name.clone()
        };
        names.push(format!("{schema}.{}", identifier(&name)));
    }
    names
}
