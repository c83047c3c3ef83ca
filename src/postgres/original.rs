//! The user's index and table that `--like-index` copies, and whether a copy can be made safely.
//! Everything here only reads.

use super::connect::Session;
use super::indexes::{self, IndexInfo};
use super::table_tree::{OriginalTable, TABLESPACE_COLUMNS, Tablespace, partition_tree, tables};
use crate::error::{Result, bad_input};
use crate::workload::sql::literal;

#[derive(Debug, Clone)]
pub struct Original {
    pub index: IndexInfo,
    /// With all its partitions. An invalid index is taken to be as large as its table.
    pub index_bytes: u64,
    pub index_tablespace: Tablespace,
    /// The table comes first, and every partition after its parent. Tables that merely inherit are
    /// left out, as the index does not cover them.
    pub tables: Vec<OriginalTable>,
    /// Whether a partition's index has other options than the index above it.
    pub partitions_differ: bool,
    /// Columns that are `NOT NULL NOT VALID`, and so may hold nulls. They are quoted for SQL.
    pub unchecked_not_null: Vec<String>,
    /// Whether a subscriber or another reader of the WAL would be sent a logged table's rows.
    pub is_decoded: bool,
    /// Whether the first reading of a new page writes all of it to the WAL again.
    pub logs_hints: bool,
    /// The table's owner, where we may hand the copy to that role.
    pub owner: Option<String>,
    /// Those that will fire for our statements.
    pub event_triggers: Vec<String>,
}

impl Original {
    /// Refuses an index whose table cannot be copied whole, or without harm.
    pub fn inspect(session: &mut Session, index_name: &str) -> Result<Original> {
        let index = indexes::named(session, index_name)?;
        if index.uses_whole_row() {
            return Err(bad_input!(
                "--like-index: the index is on whole rows of {}, whose type a copy cannot have; \
                 nothing was written. Measure a pg_dump of the table as a workload",
                index.table
            ));
        }
        refuse_hidden_rows(session, &index.table)?;
        let tables = tables(session, &index.table)?;
        if let Some(foreign) = tables.iter().find(|table| table.is_foreign) {
            return Err(bad_input!(
                "--like-index: the partition {:?} is a foreign table, which has no index; \
                 nothing was written. Name the index of one partition",
                foreign.name
            ));
        }
        let storage = session.row(&format!(
            "{} SELECT {TABLESPACE_COLUMNS}, \
                       EXISTS (SELECT FROM tree JOIN pg_class part ON part.oid = tree.oid \
                               WHERE part.reloptions IS DISTINCT FROM c.reloptions) \
             FROM pg_class c LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace \
             WHERE c.oid = {}::regclass",
            partition_tree(&index.name),
            literal(&index.name)
        ))?;
        let server = session.row(&format!(
            "SELECT current_setting('wal_level') = 'logical', \
                    'on' IN (current_setting('data_checksums'), current_setting('wal_log_hints')), \
                    current_setting('is_superuser')::bool, quote_ident(pg_get_userbyid(relowner)) \
             FROM pg_class WHERE oid = {}::regclass",
            literal(&index.table)
        ))?;
        let is_partitioned = tables[0].partition_key.is_some();
        let is_published = publishes_all_tables(session, is_partitioned)?;
        let triggers =
            session.rows("SELECT evtname FROM pg_event_trigger WHERE evtenabled IN ('O', 'A')")?;
        let mut index_bytes = indexes::bytes_in_all(session, &index)?;
        if !index.is_valid {
            index_bytes = index_bytes.max(tables.iter().map(|table| table.bytes).sum());
        }
        Ok(Original {
            unchecked_not_null: unchecked_not_null(session, &index.table)?,
            partitions_differ: storage.is_true(2),
            index,
            index_bytes,
            index_tablespace: Tablespace::read(&storage, 0),
            tables,
            is_decoded: is_published || server.text(0) == "t",
            logs_hints: server.text(1) == "t",
            owner: Some(server.text(3).to_string()).filter(|_| server.text(2) == "t"),
            event_triggers: triggers.iter().map(|row| row.text(0).into()).collect(),
        })
    }

    pub fn table_bytes(&self) -> u64 {
        self.tables.iter().map(|table| table.bytes).sum()
    }

    /// At most this much more than the table is in a copy.
    pub fn default_bytes(&self) -> u64 {
        let in_table = |table: &OriginalTable| table.rows * table.default_bytes_a_row;
        self.tables.iter().map(in_table).sum()
    }

    /// Only an unlogged table is kept from every reader of the WAL.
    pub fn is_copy_logged(&self, table: &OriginalTable) -> bool {
        table.is_permanent && !self.is_decoded
    }
}

fn refuse_hidden_rows(session: &mut Session, table: &str) -> Result<()> {
    let name = literal(table);
    let rights = session.row(&format!(
        "SELECT row_security_active({name}), has_table_privilege({name}, 'SELECT')"
    ))?;
    if rights.text(0) == "t" {
        return Err(bad_input!(
            "--like-index: row security hides rows of {table} from this user, but the index holds \
             them all; nothing was written. Connect as a superuser or a role with BYPASSRLS"
        ));
    }
    if rights.text(1) != "t" {
        return Err(bad_input!(
            "--like-index: this user may not read {table}; nothing was written"
        ));
    }
    Ok(())
}

fn unchecked_not_null(session: &mut Session, table: &str) -> Result<Vec<String>> {
    let columns = session.rows(&format!(
        "SELECT quote_ident(attname) FROM pg_constraint \
         JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1] \
         WHERE conrelid = {}::regclass AND contype = 'n' AND NOT convalidated",
        literal(table)
    ))?;
    Ok(columns.iter().map(|row| row.text(0).into()).collect())
}

fn publishes_all_tables(session: &mut Session, is_partitioned: bool) -> Result<bool> {
    if session.version < 100_000 {
        return Ok(false);
    }
    let for_all = "SELECT pubname FROM pg_publication WHERE puballtables";
    // From 18 on a partitioned table cannot be unlogged, so such a publication would list the copy.
    if is_partitioned && session.version >= 180_000 {
        let by_root = session.rows(&format!("{for_all} AND pubviaroot"))?;
        if let Some(publication) = by_root.first() {
            return Err(bad_input!(
                "--like-index: the publication {:?} would offer a partitioned copy to its \
                 subscribers; nothing was written. Name the index of one partition",
                publication.text(0)
            ));
        }
    }
    Ok(!session.rows(for_all)?.is_empty())
}
