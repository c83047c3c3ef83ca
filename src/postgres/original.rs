//! The user's index and table that `--like-index` copies, and whether a copy can be made safely.
//! Everything here only reads.

use super::connect::{Row, Session};
use super::indexes::{self, IndexInfo};
use crate::error::{Result, bad_input};
use crate::workload::sql::literal;

/// Where the server has never counted a table's rows, they are taken to be this short.
const SHORTEST_ROW_BYTES: u64 = 40;

/// The table itself, or one of its partitions.
#[derive(Debug, Clone)]
pub struct OriginalTable {
    /// As they are spelled, without quotes.
    pub schema: String,
    pub name: String,
    /// The position of the table that it is a partition of.
    pub parent: Option<usize>,
    /// `FOR VALUES …`, for a partition.
    pub bound: String,
    /// What follows `PARTITION BY`, for a table that has partitions.
    pub partition_key: Option<String>,
    pub access_method: Option<String>,
    /// Its storage parameters, as SQL.
    pub options: Option<String>,
    pub tablespace: Tablespace,
    pub is_permanent: bool,
    pub bytes: u64,
    /// An estimate.
    pub rows: u64,
    /// The defaults of columns that were added later. The table stores them once, and a copy in
    /// every row.
    pub default_bytes_a_row: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tablespace {
    OfTheDatabase,
    Named(String),
    /// This user may create nothing in it.
    Denied(String),
}

impl Tablespace {
    /// From the two columns that `TABLESPACE_COLUMNS` gives.
    fn read(row: &Row, first_column: usize) -> Tablespace {
        match (row.text(first_column), row.text(first_column + 1)) {
            ("", _) => Tablespace::OfTheDatabase,
            (name, "t") => Tablespace::Named(name.into()),
            (name, _) => Tablespace::Denied(name.into()),
        }
    }

    /// As a value of `default_tablespace`.
    pub fn for_the_copy(&self) -> &str {
        match self {
            Tablespace::Named(name) => name,
            Tablespace::OfTheDatabase | Tablespace::Denied(_) => "",
        }
    }
}

/// Of `pg_tablespace s`.
const TABLESPACE_COLUMNS: &str = "s.spcname, has_tablespace_privilege(s.oid, 'CREATE')";

#[derive(Debug, Clone)]
pub struct Original {
    pub index: IndexInfo,
    /// Not after a failed `CREATE INDEX CONCURRENTLY`, which may have left it empty.
    pub is_valid: bool,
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
        let storage = session.row(&format!(
            "{} SELECT (SELECT sum(pg_relation_size(oid)) FROM tree), {TABLESPACE_COLUMNS}, \
                       (SELECT indisvalid FROM pg_index WHERE indexrelid = c.oid), \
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
        let is_valid = storage.text(3) == "t";
        let mut index_bytes: u64 = storage.number(0);
        if !is_valid {
            index_bytes = index_bytes.max(tables.iter().map(|table| table.bytes).sum());
        }
        Ok(Original {
            unchecked_not_null: unchecked_not_null(session, &index.table)?,
            partitions_differ: storage.text(4) == "t",
            index,
            is_valid,
            index_bytes,
            index_tablespace: Tablespace::read(&storage, 1),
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

/// Defines `tree`: a table or an index with its partitions at all levels.
fn partition_tree(root: &str) -> String {
    format!(
        "WITH RECURSIVE tree (oid, parent, level) AS (
             SELECT {}::regclass::oid, 0::oid, 0
             UNION ALL
             SELECT inhrelid, inhparent, level + 1 FROM tree
             JOIN pg_class p ON p.oid = tree.oid AND p.relkind IN ('p', 'I')
             JOIN pg_inherits ON inhparent = tree.oid)",
        literal(root)
    )
}

fn tables(session: &mut Session, root: &str) -> Result<Vec<OriginalTable>> {
    let partitioning = if session.version >= 100_000 {
        "pg_get_expr(c.relpartbound, c.oid), pg_get_partkeydef(c.oid)"
    } else {
        "NULL, NULL"
    };
    let default_bytes = if session.version >= 110_000 {
        "(SELECT coalesce(sum(octet_length(attmissingval::text)), 0) \
         FROM pg_attribute WHERE attrelid = c.oid AND atthasmissing)"
    } else {
        "0"
    };
    // Autovacuum is kept off the copy, and a catalog table's rows would reach logical decoding.
    let rows = session.rows(&format!(
        "{} SELECT c.oid, parent, c.relkind = 'f', n.nspname, c.relname, {partitioning},
                quote_ident(am.amname),
                (SELECT string_agg(format('%I = %L', option_name, option_value), ', ')
                 FROM pg_options_to_table(c.reloptions)
                 WHERE option_name NOT IN ('autovacuum_enabled', 'user_catalog_table')),
                {TABLESPACE_COLUMNS}, c.relpersistence = 'p', pg_table_size(c.oid),
                greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid)), {default_bytes}
         FROM tree JOIN pg_class c ON c.oid = tree.oid
         JOIN pg_namespace n ON n.oid = c.relnamespace
         LEFT JOIN pg_am am ON am.oid = c.relam
         LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
         ORDER BY level, c.relname, n.nspname",
        partition_tree(root)
    ))?;
    if let Some(foreign) = rows.iter().find(|row| row.text(2) == "t") {
        return Err(bad_input!(
            "--like-index: the partition {:?} is a foreign table, which has no index; \
             nothing was written. Name the index of one partition",
            foreign.text(4)
        ));
    }
    let unless_null = |text: &str| Some(text.to_string()).filter(|text| !text.is_empty());
    let table = |row: &Row| OriginalTable {
        parent: rows.iter().position(|other| other.text(0) == row.text(1)),
        schema: row.text(3).into(),
        name: row.text(4).into(),
        bound: row.text(5).into(),
        partition_key: unless_null(row.text(6)),
        access_method: unless_null(row.text(7)),
        options: unless_null(row.text(8)),
        tablespace: Tablespace::read(row, 9),
        is_permanent: row.text(11) == "t",
        bytes: row.number(12),
        rows: match row.number(13) {
            0 => row.number::<u64>(12) / SHORTEST_ROW_BYTES,
            counted => counted,
        },
        default_bytes_a_row: row.number(14),
    };
    Ok(rows.iter().map(table).collect())
}
